"""LFS, with the real git-lfs."""

import hashlib
import os

from tests.support.git import LFS_CONFIG, Repo, basic, git, needs_lfs, repo  # noqa: F401
from tests.support.posts import topic

# ruff: noqa: F811

DATA = os.urandom(300_000)
OID = hashlib.sha256(DATA).hexdigest()


async def batch(agent, path, operation, **changes):
    asked = {"operation": operation, "objects": [{"oid": OID, "size": len(DATA)} | changes]}
    url = f"{path}/info/lfs/objects/batch"
    async with agent.server.http.post(url, json=asked, headers=basic(agent)) as response:
        return response.status, await response.json()


async def send(agent, method, path, headers=(), **options):
    url, headers = f"{path}/info/lfs/objects/{OID}", basic(agent) | dict(headers)
    async with agent.server.http.request(method, url, headers=headers, **options) as response:
        return response.status, await response.read()


@needs_lfs
async def test_large_files_go_up_and_come_down(git, space, bob, tmp_path):
    with (tmp_path / "gitconfig").open("a") as config:
        config.write(LFS_CONFIG)
    owner = await space.agent("olga", role="owner")
    news = await topic(owner, "news", visibility="public")
    repo = await Repo.create(owner, parent=news)
    git.token = owner.token
    await git.commit(".gitattributes", b"*.bin filter=lfs -text\n")
    await git.commit("model.bin", DATA)
    await git("remote", "add", "origin", repo.url)
    assert repo.push_url in await git.refused("lfs", "push", "origin", "main")
    await git("remote", "set-url", "--push", "origin", repo.push_url)
    await git("push", "origin", "main")
    found = await owner.call("git.get", id=repo.id)
    assert (found["lfs_size"], found["size"] < 1000) == (len(DATA), True)

    assert ((await git.clone(repo.url, "anyone")).folder / "model.bin").read_bytes() == DATA
    await owner.call("content.visibility_set", id=news, visibility="members")
    assert ((await git.clone(repo.url, "member", bob)).folder / "model.bin").read_bytes() == DATA


async def test_the_server_hashes_what_it_is_sent(repo, alice):
    status, said = await send(alice, "PUT", repo.push_path, data=DATA[:-1] + b"?")
    assert (status, b"digest_mismatch" in said) == (400, True)
    assert (await batch(alice, repo.path, "download"))[1]["objects"][0]["error"]["code"] == 404
    assert (await send(alice, "PUT", repo.path, data=DATA))[0] == 405
    for _ in range(2):
        assert (await send(alice, "PUT", repo.push_path, data=DATA))[0] == 200
    assert (await alice.call("git.get", id=repo.id))["lfs_size"] == len(DATA)
    assert "actions" not in (await batch(alice, repo.push_path, "upload"))[1]["objects"][0]
    assert await send(alice, "GET", repo.path, {"Range": "bytes=7-"}) == (206, DATA[7:])


async def test_an_object_is_its_repositorys_alone(repo, alice, bob):
    await send(alice, "PUT", repo.push_path, data=DATA)
    other = await Repo.create(bob)
    assert (await send(bob, "GET", other.path))[0] == 404
    assert "actions" in (await batch(bob, other.push_path, "upload"))[1]["objects"][0]
    await repo.share(bob, "read")
    assert await send(bob, "GET", repo.path) == (200, DATA)
    assert (await batch(bob, repo.push_path, "upload"))[0] == 403
    assert (await send(bob, "PUT", repo.push_path, data=b""))[0] == 403
    await repo.share(bob, "none")
    assert (await send(bob, "GET", repo.path))[0] == 404


async def test_bad_batches_get_a_reason(repo, alice):
    for changes in {"oid": "../x"}, {"size": -1}, {"size": "1"}:
        status, said = await batch(alice, repo.push_path, "upload", **changes)
        assert (status, "objects.0" in said["message"]) == (400, True)
    _, said = await batch(alice, repo.push_path, "upload", size=2**40)
    assert said["objects"][0]["error"]["code"] == 422
