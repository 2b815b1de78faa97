import os
import random
import subprocess
from codecs import BOM_UTF8

import pytest

from restante.app.client.sync.ignore import Ignores
from restante.schema.core.errors import RestanteError


def folder_with(root, files):
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data if isinstance(data, bytes) else data.encode())
    return Ignores(root)


def ignored(ignores, paths):
    return [path for path in paths if ignores.reason(path.rstrip("/"), path.endswith("/"))]


def test_gitignore_files_mean_what_they_mean_to_git(tmp_path):
    rng = random.Random(1)
    folders = ["", "a/", "b/", "a/a/", "a/b/", "a/b/a/", "[x] !/", "[x] !/a/"]
    names = ["c", "c.md", "C.md", "#d", "!e", "f ", " g"]
    parts = ["a", "b", "c", "*", "**", "*.md", "?", "[a-b]", "[!a]", "c*", "a**", "[z-a]x"]
    odd = ["", "#d", r"\#d", r"\!e", "f ", r"f\ ", " g", "c  ", "a/ ", "/", "!", "c\\", "a//b", "["]

    def line():
        if rng.random() < 0.15:
            return rng.choice(odd)
        glob = "/".join(rng.choices(parts, k=rng.choice([1, 1, 2, 3])))
        glob = glob.replace("a**/", "a*/")  # which Git reads otherwise than its manual says
        return rng.choice(["", "", "!"]) + rng.choice(["", "", "/"]) + glob + rng.choice(["", "/"])

    ours, paths = set(), []
    for case in map(str, range(150)):
        for folder in folders:
            (tmp_path / case / folder).mkdir(parents=True)
        rules = {
            f"{folder}.gitignore": "\n".join(line() for _ in range(rng.randint(1, 4)))
            for folder in ["", *rng.sample(folders[1:], 2)]
        }
        inside = folders[1:] + [folder + name for folder in folders for name in names]
        found = ignored(folder_with(tmp_path / case, rules), inside)
        ours |= {f"{case}/{path}".rstrip("/") for path in found}
        paths += [f"{case}/{path}".rstrip("/") for path in inside]
    git = ["git", "-C", tmp_path, "-c", f"core.excludesFile={os.devnull}"]
    subprocess.run([*git, "init", "-q"], check=True)
    listed = subprocess.check_output(
        [*git, "check-ignore", "-z", "--stdin"], input="\0".join(paths), text=True
    )
    assert ours == set(listed.split("\0")[:-1])
    assert 0.1 < len(ours) / len(paths) < 0.9


def test_litter_and_credentials_are_ignored_by_default(tmp_path):
    skipped = """
        .DS_Store a/._note.md THUMBS.DB .note.md.swp note.md~ .#note.md #note.md# ~$plan.docx
        .~lock.plan.odt# note.md.bak .trash/old.md .obsidian/workspace.json v/.idea/workspace.xml
        .env app/.env.local prod.env id_ed25519 tls/server.key server.PEM .ssh/config .netrc
    """.split()  # noqa: SIM905
    kept = """
        MEMORY.md .gitignore .restanteignore .env.example id_ed25519.pub environment.md keys.md
        .obsidian/app.json workspace.json trash/plan.md uv.lock credentials.md #inbox.md
    """.split()  # noqa: SIM905
    assert ignored(Ignores(tmp_path), skipped + kept) == skipped


def test_only_restanteignore_includes_again_what_others_ignore(tmp_path):
    ignores = folder_with(
        tmp_path,
        {
            ".gitignore": "!.env\n*.log\nbuild/\n.env.example\n",
            ".restanteignore": "!talk.key\n!run.log\n!/build/\ndrafts/\n!drafts/one.md\n",
            "a/.gitignore": "run.log\n",
            "b/.restanteignore": "run.log\n",
        },
    )
    assert not ignored(ignores, ["talk.key", "run.log", "a/run.log", "build/x.md"])
    assert ignores.reason(".env", False) == "is named like a credential"
    assert ignores.reason(".env.example", False) == "is listed in .gitignore"
    assert ignores.reason("build/x.log", False) == "is listed in .gitignore"
    assert ignores.reason("b/run.log", False) == "is listed in b/.restanteignore"
    assert ignores.reason("drafts/one.md", False) == "is listed in .restanteignore"


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("mark", [b"", BOM_UTF8])
def test_however_the_file_was_saved(tmp_path, mark, end):
    data = mark + end.join([b"secret", b"", b"# caf\xe9", b"out/", b"last"])
    paths = ["secret", "out/x", "last"]
    assert ignored(folder_with(tmp_path, {".gitignore": data}), [*paths, "out"]) == paths


def test_rules_that_cannot_be_read_stop_the_sync(tmp_path):
    with pytest.raises(RestanteError, match="save it as UTF-8"):
        folder_with(tmp_path, {".gitignore": "secret\r\n".encode("utf-16")})


def test_names_match_in_either_unicode_form(tmp_path):
    ignores = folder_with(tmp_path, {"e\u0301/.gitignore": "u\u0308\n\xf6\n"})
    paths = ["\xe9/\xfc", "e\u0301/u\u0308", "\xe9/o\u0308"]
    assert ignored(ignores, [*paths, "\xe9/u"]) == paths
