"""What keeps state on the user's side too, through each release's own `msg` and through Git."""

import json
from base64 import b64encode

from restante.schema.codec import digest
from tests.upgrade.stories.content import DECOMPOSED, fetch


def repository(space):
    [yan] = space.agents("yan")
    installation, token = space.installation, yan("identity.token_create")["token"]
    repo = yan("git.create", name="code", description=space.name)
    yan("git.create", name="empty")
    push_url, large = installation.url + repo["push_url"], space.name.encode()
    basic = f"Basic {b64encode(f'yan:{token}'.encode()).decode()}"
    work, clone = (installation.folder / f"{space.name}-{name}" for name in ("work", "clone"))
    lfs_path = f"{repo['push_url']}/info/lfs/objects/{digest(large)[7:]}"

    def git(folder, *arguments):
        settings = ("user.name=Yan", "user.email=yan@example.invalid")
        settings += (f"http.extraHeader=Authorization: {basic}",)
        folder.mkdir(exist_ok=True)
        options = (word for setting in settings for word in ("-c", setting))
        return installation.execute("git", "-C", folder, *options, *arguments)

    def push(folder, text):
        (folder / "a.txt").write_text(text)
        git(folder, "add", "a.txt")
        git(folder, "commit", "-m", text)
        git(folder, "push", "--tags", push_url, "main")

    git(work, "init", "--initial-branch", "main")
    push(work, "first")
    git(work, "tag", "-m", "Annotated", "v1")
    push(work, space.name)
    with yan.client.http("PUT", lfs_path, body=large) as response:
        assert response.status == 200
    yan.remember_pages("git.list")
    yan.remember_pages("git.refs", id=repo["id"])
    yan.remember_pages("git.history", id=repo["id"])
    yield
    git(clone, "clone", installation.url + repo["path"], ".")
    assert (clone / "a.txt").read_text() == space.name
    assert git(clone, "show", "v1:a.txt") == "first"
    assert fetch(yan, lfs_path) == large
    push(clone, "after the upgrade")
    git(work, "pull", push_url, "main")
    assert (work / "a.txt").read_text() == "after the upgrade"


def synced_folder(space):
    [zoe] = space.agents("zoe")
    installation, token = space.installation, zoe("identity.token_create")["token"]
    folder = installation.folder / "notes"
    files = {"a.md": b"one\ntwo\nthree\n", f"d/{DECOMPOSED}.md": b"soup\n", "b.bin": b"\xff\0"}

    def sync():
        installation.execute(installation.msg, "memory", "sync", folder, "notes", MSG_TOKEN=token)

    def on_disk():
        found = (path for path in folder.rglob("*") if ".restante" not in path.parts)
        return {str(p.relative_to(folder)): p.read_bytes() for p in found if p.is_file()}

    def on_server():
        items = zoe("memory.read", collection="notes")["items"]
        return {item["path"]: item["digest"] for item in items}

    (folder / "d").mkdir(parents=True)
    for path, data in files.items():
        (folder / path).write_bytes(data)
    sync()
    yield
    sync()
    assert (zoe("memory.get", collection="notes")["revision"], on_disk()) == (1, files)
    # Only the state that the first release kept tells a merge and a deletion from a conflict.
    zoe("memory.write", collection="notes", items=[{"path": "a.md", "append": "four\n"}])
    (folder / "a.md").write_text("ONE\ntwo\nthree\n")
    (folder / "b.bin").unlink()
    sync()
    files = {"a.md": b"ONE\ntwo\nthree\nfour\n", f"d/{DECOMPOSED}.md": b"soup\n"}
    assert on_disk() == files
    assert on_server() == {path: digest(data) for path, data in files.items()}


def listener(space):
    [clerk] = space.agents("clerk")
    installation, token = space.installation, clerk("identity.token_create")["token"]

    def listen():
        command = ("listen", "--once", "--body", "--exec", "tee -a handled | grep -qv bad")
        installation.execute(installation.msg, *command, status=1, MSG_TOKEN=token)

    for body in ("good\n", "bad\n"):
        space.owner.send(clerk, body)
    listen()
    yield
    space.owner.send(clerk, "new\n")
    listen()
    assert (installation.folder / "handled").read_text() == "good\nbad\nnew\n"
    assert clerk.bodies(pending=True) == ["bad\n"]


def profile(space):
    """The one that the first start saved."""
    yield
    assert space.installation.run("--as", "owner", "whoami")["role"] == "owner"


def purge(space):
    """The first release kept these three copies' origin only in its stored results."""
    leaker, reader = space.agents("leaker", "reader")
    installation = space.installation
    secrets = [f"the {place} password" for place in ("source", "manifest", "claimed", "early")]
    topic = leaker("content.topic_create", name="leaks")["id"]
    source = leaker.upload("source.md", secrets[0])
    post = leaker("content.post_create", parent=topic, source={"id": source["id"]})
    items = [{"path": ".env", "text": secrets[1]}, {"path": "kept.md", "text": "kept"}]
    manifest = leaker.upload("manifest.json", json.dumps({"items": items}))
    collection = leaker("memory.create", name="leaks")["id"]
    change = {"expected_revision": 0, "mode": "snapshot", "manifest": manifest["id"]}
    leaker("memory.publish", collection=collection, **change)
    message = leaker.send(reader, secrets[2])
    reader("inbox.claim", seconds=3600)
    claim = space.last_write
    early = leaker.send(reader, secrets[3])
    installation.run("admin", "purge", early["id"], "--yes", "--no-rewrite")
    reader.remember("inbox.read")
    yield

    def stored(name):
        """Which secrets a backup holds, as text or as COPY's hexadecimal."""
        installation.run("admin", "backup", folder := installation.folder / name)
        data = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
        return [s for s in secrets if s.encode() in data or s.encode().hex().encode() in data]

    assert stored("before the purge") == secrets[:3]
    for target in ([post["id"]], [collection, "--item", ".env"], [message["id"]]):
        installation.run("admin", "purge", *target, "--yes", "--no-rewrite")
    assert stored("after the purge") == []
    item = reader.replay(claim, "inbox.claim")["items"][0]["item"]
    assert (item["message"]["id"], item["message"]["body"]) == (message["id"], "")
    assert [item["text"] for item in leaker("memory.read", collection=collection)["items"]] == [
        "kept"
    ]
