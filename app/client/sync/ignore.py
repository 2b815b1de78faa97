"""Which paths of a folder are left out of sync.

Rules are written as for Git. `.restanteignore` files overrule the defaults, and the defaults
overrule `.gitignore` files. As in Git, nothing inside an ignored folder can be included again.

Ignore files sync too, but nobody else may decide that a file leaves this machine. So what a
received change stops ignoring is withheld: listed in a file that only this folder has.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from restante.schema.core.errors import RestanteError
from restante.schema.core.names import composed
from restante.schema.operations.memory.item_paths import STATE_FOLDER

OWN_FILE, GIT_FILE = ".restanteignore", ".gitignore"
WITHHELD_FILE = f"{STATE_FOLDER}/withheld"
WITHHELD = f"stays ignored though a sync took its rule; to sync it, delete it from {WITHHELD_FILE}"

_DEFAULTS = {
    "is left by the operating system": r"""
        .DS_Store ._* .AppleDouble/ __MACOSX/ .Spotlight-V100/ .fseventsd/ .TemporaryItems/
        .DocumentRevisions-V100/ .*.icloud Thumbs.db ehthumbs.db desktop.ini *:Zone.Identifier
        .directory .nfs[0-9a-f]* .fuse_hidden* lost+found/
    """,
    "is trash": ".trash/ .Trash-*/ .Trashes/ $RECYCLE.BIN/ .stversions/",
    "is an editor's swap, lock or backup file": r"""
        .*.sw[a-p] *.swp *.swo .*.kate-swp *.crswap *~ *.bak .#* \#*# .~lock.*# ~$* ~*.tmp
        .goutputstream-* *___jb_tmp___ *___jb_old___ **/logseq/bak/ **/logseq/.recycle/
    """,
    "is an editor's state on one machine": """
        **/.obsidian/workspace **/.obsidian/workspace.json **/.obsidian/workspace-mobile.json
        **/.obsidian/cache **/.idea/workspace.xml **/.idea/tasks.xml **/.idea/shelf/ .vs/
        *.sublime-workspace .ipynb_checkpoints/ .netrwhist Session.vim
    """,
    "is named like a credential": """
        .env .env.* *.env .envrc id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key
        *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore .ssh/ .gnupg/ **/.aws/credentials
        **/.docker/config.json **/.kube/config .netrc _netrc .pgpass .npmrc .pypirc .htpasswd
        .git-credentials .credentials.json credentials.json client_secret*.json
    """,
}
# Named like credentials, but made to be shared.
_TEMPLATES = "!.env.example !.env.sample !.env.template !.env.dist !example.env !sample.env !*.pub"


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    folders_only: bool
    reason: str | None  # None includes the path again


def _rules(lines: list[str], reason: str, folder: str, any_case: bool) -> Iterator[_Rule]:
    """The rules of an ignore file in `folder`, the strongest first."""
    for line in reversed(lines):
        glob = line.removeprefix("!")
        glob = glob if glob.endswith("\\ ") else glob.rstrip(" ")
        folders_only, glob = glob.endswith("/"), glob.removesuffix("/")
        if not glob or line.startswith("#"):
            continue
        glob = glob.removeprefix("/") if "/" in glob else f"**/{glob}"
        # pathspec's expressions also match what lies below a match. Anchored and with a name at
        # the end, one that matches in full means the path itself, which is what Git asks.
        if glob.rpartition("/")[2] == "**":
            glob += "/*"
        with suppress(ValueError, re.error):  # Git, too, passes over a malformed line
            if regex := GitIgnoreSpecPattern(
                f"./{GitIgnoreSpecPattern.escape(folder)}{glob}"
            ).regex:
                pattern = re.compile(regex.pattern, re.IGNORECASE if any_case else 0)
                yield _Rule(pattern, folders_only, None if line.startswith("!") else reason)


def is_ignore_file(path: str) -> bool:
    return path.rpartition("/")[2].lower() in (GIT_FILE, OWN_FILE)


def _lines(file: Path) -> list[str]:
    if not os.path.isfile(file):
        return []
    # To go on without the rules would upload what they keep back.
    try:
        text = file.read_text("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise _unusable(file, f"cannot be read: {error.strerror}") from error
    if "\0" in text:
        raise _unusable(file, "is not UTF-8 text; save it as UTF-8")
    return composed(text).split("\n")


def _read(file: Path, folder: str) -> list[_Rule]:
    if not (lines := _lines(file)):
        return []
    # Git disregards case where the file system does.
    any_case = os.path.exists(file.with_name(file.name.upper()))
    return list(_rules(lines, f"is listed in {folder}{file.name}", folder, any_case))


def _unusable(file: Path, fault: str) -> RestanteError:
    return RestanteError("invalid_argument", f"{file} {fault}.")


class _Folder(NamedTuple):
    local: Path
    reason: str | None
    own_rules: list[_Rule]
    git_rules: list[_Rule]


def _child(parent: Path, name: str) -> Path:
    """The file or folder in whichever Unicode form the disk has its name."""
    if not name.isascii():
        with suppress(OSError):
            name = next((entry for entry in os.listdir(parent) if composed(entry) == name), name)
    return parent / name


class Ignores:
    """Reads each ignore file once, so make a new one for each round of sync."""

    def __init__(self, root: Path) -> None:
        self._defaults = [
            rule
            for reason, globs in _DEFAULTS.items()
            for rule in _rules(globs.split(), reason, "", any_case=True)
        ]
        self._templates = list(_rules(_TEMPLATES.split(), "", "", any_case=True))
        self.withheld = set(filter(None, _lines(root / WITHHELD_FILE)))
        self._folders = {
            "": _Folder(root, None, *(_read(root / n, "") for n in (OWN_FILE, GIT_FILE)))
        }

    def reason(self, path: str, is_folder: bool) -> str | None:
        """Why a path is ignored, as words that follow it in a sentence. It need not exist."""
        path = composed(path)
        folder, _, name = path.rpartition("/")
        parent = self._folder(folder)
        if reason := parent.reason or self._by_rules(parent, path, is_folder):
            return reason
        withheld = path in self.withheld and os.path.lexists(_child(parent.local, name))
        return WITHHELD if withheld else None

    def _by_rules(self, parent: _Folder, path: str, is_folder: bool) -> str | None:
        anchored = f"./{path}"

        def first(rules: list[_Rule]) -> _Rule | None:
            fitting = (rule for rule in rules if is_folder or not rule.folders_only)
            return next((rule for rule in fitting if rule.pattern.fullmatch(anchored)), None)

        if own := first(parent.own_rules):
            return own.reason
        if (default := first(self._defaults)) and not first(self._templates):
            return default.reason
        return listed.reason if (listed := first(parent.git_rules)) else None

    def _folder(self, path: str) -> _Folder:
        if path in self._folders:
            return self._folders[path]
        folder, prefix = self._folders[""], ""
        for name in path.split("/"):
            here, prefix = prefix + name, f"{prefix}{name}/"
            if here not in self._folders:
                local = _child(folder.local, name)
                if reason := self.reason(here, is_folder=True):
                    self._folders[here] = _Folder(local, reason, [], [])
                else:
                    own = _read(local / OWN_FILE, prefix) + folder.own_rules
                    git = _read(local / GIT_FILE, prefix) + folder.git_rules
                    self._folders[here] = _Folder(local, None, own, git)
            folder = self._folders[here]
        return folder
