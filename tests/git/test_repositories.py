"""Repositories, with the real git."""

import os

import pytest

from tests.support.agents import refused
from tests.support.cli import msg  # noqa: F401
from tests.support.git import Repo, git, repo  # noqa: F401
from tests.support.posts import topic

# ruff: noqa: F811

MAIN = "refs/heads/main"


@pytest.mark.parametrize("version", [0, 2])
async def test_push_clone_and_fetch(git, repo, alice, version):
    protocol = f"--config=protocol.version={version}"
    empty = await git.clone(repo.url, "empty", alice, protocol)
    assert await empty("for-each-ref") == ""
    first = await git.commit("large", os.urandom(1_200_000))  # Git probes, then sends it in chunks
    await git("tag", "-am", "One", "v1")
    second = await git.commit()
    await git("push", repo.push_url, "main", "main:refs/heads/größe", "v1")

    copy = await git.clone(repo.url, "copy", alice, protocol)
    assert (
        await copy("rev-parse", "HEAD", "origin/größe", "v1^{}") == f"{second}\n{second}\n{first}"
    )
    assert await copy("ls-remote", "--tags") == await git("ls-remote", "--tags", ".")
    assert await copy("branch", "--show-current") == "main"
    shallow = await git.clone(
        repo.url.removesuffix(".git"), "shallow", alice, protocol, "--depth=1"
    )
    assert await shallow("rev-list", "HEAD") == second
    third = await shallow.commit()
    await shallow("push", repo.push_url, "main", ":größe")
    await shallow("fetch", "--unshallow")
    await copy("pull", "--prune")
    for each in copy, shallow:
        assert (await each("rev-list", "HEAD")).split() == [third, second, first]
        await each("fsck", "--strict")
    partial = await git.clone(repo.url, "partial", alice, protocol, "--filter=blob:none")
    assert (partial.folder / "large").read_bytes() == (git.folder / "large").read_bytes()
    assert (await repo.refs()).keys() == {MAIN, "refs/tags/v1"}


async def test_the_ordinary_path_says_where_to_push(git, repo, alice):
    await git.commit()
    assert f"--push origin {repo.push_url}" in await git.refused("push", repo.url, "main")
    async with alice.server.http.post(f"{repo.path}/git-receive-pack", headers=alice.headers) as r:
        assert (r.status, "push_url_required" in await r.text()) == (403, True)
    async with alice.server.http.get(f"{repo.path}/meta", headers=alice.headers) as response:
        assert (await response.json())["push_url"] == f"/-/git/{repo.id}"
    assert await repo.refs() == {}


async def test_rights_are_those_of_the_moment(git, repo, space, bob):
    await git.commit()
    await git("push", repo.push_url, "main")
    assert "not_found" in await git.at("no", bob).refused("clone", repo.url, ".")
    assert "could not read Username" in await git.at("no").refused("clone", repo.url, ".")
    await repo.share(bob, "read")
    copy = await git.clone(repo.url, "copy", bob)
    tip = await copy.commit()
    assert "permission_denied" in await copy.refused("push", repo.push_url, "main")
    await repo.share(bob, "write")
    reading = await bob.with_token(ceiling={"operations": ["git.get"]})
    await git.at("copy", reading)("fetch")
    assert "credential_ceiling" in await git.at("copy", reading).refused("push", repo.push_url)
    await copy("push", repo.push_url, "main")
    assert await repo.refs() == {MAIN: tip}
    await space.root("root.revoke", credential_id=reading.credential_id)
    assert "credential_revoked" in await git.at("copy", reading).refused("fetch")
    await repo.share(bob, "none")
    assert "not_found" in await copy.refused("fetch")
    assert "not_found" in await copy.refused("fetch", repo.push_url)


async def test_anyone_clones_from_a_public_topic_until_it_closes(git, space, bob):
    owner = await space.agent("olga", role="owner")
    news = await topic(owner, "Open news", visibility="public")
    repo = await Repo.create(owner, parent=news)
    git.token, url = owner.token, repo.url.replace(" ", "%20")
    tip = await git.commit()
    await git("push", repo.push_url, "main:trunk")
    copy = await git.clone(url, "copy")
    assert await copy("log", "--format=%H %D") == f"{tip} HEAD -> trunk, origin/trunk, origin/HEAD"
    assert "could not read Username" in await copy.refused("push", repo.push_url, "trunk:other")
    assert (await bob.call("git.get", id=repo.path))["access"] == "read"
    await owner.call("content.archive", id=news)
    assert "archived" in await git.refused("push", repo.push_url, "main")
    await owner.call("content.unarchive", id=news)
    await owner.call("content.visibility_set", id=news, visibility="members")
    assert "could not read Username" in await copy.refused("fetch")


async def test_a_push_applies_whole_or_not_at_all(git, repo):
    first = await git.commit()
    await git("push", repo.push_url, "main", "main:a/b")
    await git.commit()
    for clash in "a", "a/b/c":
        said = await git.refused("push", repo.push_url, "main", f"main:refs/heads/{clash}")
        assert "cannot both exist" in said
    said = await git.refused("push", repo.push_url, ":main", "main:other")
    assert "default branch cannot be deleted" in said
    assert "another ref was refused" in said
    assert await repo.refs() == {MAIN: first, "refs/heads/a/b": first}
    await git("push", repo.push_url, ":a/b", "main:refs/heads/a")


async def test_refs_move_by_compare_and_swap_through_the_api(git, repo, alice):
    first, second = await git.commit(), await git.commit()
    await git("push", repo.push_url, "main")

    async def push(**update):
        return await alice.call("git.push", id=repo.path, updates=[{"name": MAIN} | update])

    with refused("ref_conflict", "updates.0.old") as caught:
        await push(old=first, new=first)
    assert caught.value.data == {"name": MAIN, "oid": second}
    with refused("not_found", "updates.0.new"):
        await push(old=second, new="1" * 40)
    with refused("invalid_argument", "updates.0.new"):
        await push(old=second, new=await git("rev-parse", "HEAD^{tree}"))
    for name in "main", "HEAD", "refs/heads/a..b", "refs/heads/a\nb", "refs/heads/a.lock":
        with refused("invalid_argument", "updates.0.name"):
            await push(name=name, new=first)
    assert (await push(old=second, new=second))["seq"] is None
    moved = await push(old=second, new=first)

    page = await alice.call("git.history", id=repo.id, limit=1)
    [newest] = page["items"]
    assert (newest["seq"], newest["old"], newest["new"]) == (moved["seq"], second, first)
    page = await alice.call("git.history", id=repo.id, cursor=page["cursor"])
    assert [(c["old"], c["new"], c["actor"]["handle"]) for c in page["items"]] == [
        (None, second, "alice")
    ]
    feed = await alice.server.executor.services.database.fetch(
        "select event, seq from feed where resource = $1 order by seq", repo.id
    )
    assert [event for event, _ in feed] == ["created", "pushed", "pushed"]
    assert feed[-1]["seq"] == moved["seq"]


async def test_creating_listing_and_configuring(git, repo, alice, bob):
    with refused("constraint_conflict", "name"):
        await alice.call("git.create", name="code.GIT")
    with refused("invalid_argument", "name"):
        await alice.call("git.create", name="--upload-pack=x")
    with refused("permission_denied", "parent"):
        await bob.call("git.create", name="x", parent="@alice")
    shared = await Repo.create(alice, parent=await topic(alice, "plans"))

    async def listed(agent, **arguments):
        return [each["id"] for each in (await agent.call("git.list", **arguments))["items"]]

    assert await listed(bob) == [shared.id]
    assert await listed(alice, under="@alice") == [repo.id]
    page = await alice.call("git.list", limit=1)
    assert await listed(alice, cursor=page["cursor"]) == [shared.id]

    await git.commit()
    await git("push", repo.push_url, "main:a", "main", "main:b")
    page = await alice.call("git.refs", id=repo.id, prefix="refs/heads/", limit=2)
    assert ([ref["name"][11:] for ref in page["items"]], page["has_more"]) == (["a", "b"], True)
    with refused("not_found", "default_branch"):
        await alice.call("git.configure", id=repo.id, default_branch="c")
    await repo.share(bob, "write")
    with refused("permission_denied"):
        await bob.call("git.configure", id=repo.id, state="archived")
    changes = {"name": "old", "default_branch": "b", "description": "Was.", "state": "archived"}
    changed = await alice.call("git.configure", id=repo.id, **changes)
    assert changed == await alice.call("git.get", id="@alice/old")
    assert (await alice.call("discovery.get", id=repo.id))["title"] == "Was."
    assert "archived" in await git.refused("push", repo.push_url, "main:c")
    copy = await git.clone(alice.server.url + changed["path"], "copy", alice)
    assert await copy("branch", "--show-current") == "b"

    query = "{ gitList(limit: 1) { items { refCount refs(limit: 1) { items { name } } } } }"
    async with alice.server.http.post(
        "/_read/graphql", json={"query": query}, headers=alice.headers
    ) as response:
        [item] = (await response.json())["data"]["gitList"]["items"]
    assert item == {"refCount": 3, "refs": {"items": [{"name": "refs/heads/a"}]}}


async def test_msg_sets_git_up_and_is_its_credential_helper(git, msg, alice, bob, monkeypatch):
    for agent in alice, bob:
        msg.add_profile(agent)
    made = await msg.json("--as", "alice", "git", "create", "code")
    tip = await git.commit()
    monkeypatch.chdir(git.folder)
    (git.folder / "click.py").write_text("raise SystemExit('imported from the work tree')")
    (await msg("--as", "alice", "git", "remote", "code")).ok()
    await git("push", "origin", "main")
    (await msg("--as", "alice", "git", "share", "code", "bob", "write")).ok()
    assert made["path"] in (await msg("--as", "bob", "git", "list")).out

    copy = git.at("copy")
    (await msg("--as", "bob", "git", "clone", "@alice/code", copy.folder)).ok()
    assert await copy("rev-parse", "HEAD") == tip
    await copy.commit()
    await copy("push")
    pushes = (await alice.call("git.history", id=made["id"]))["items"]
    assert [each["actor"]["handle"] for each in pushes] == ["bob", "alice"]
    tokens = (await bob.call("identity.credential_list"))["items"]
    [token] = [each for each in tokens if each["label"] == "git"]
    assert token["ceiling"]["operations"] == ["git.*"]


@pytest.mark.parametrize("loss", ["unknown", "revoked"])
async def test_the_helper_replaces_a_kept_token_that_has_ended(git, msg, alice, monkeypatch, loss):
    msg.add_profile(alice)
    await msg.json("git", "create", "code")
    await git.commit()
    monkeypatch.chdir(git.folder)
    (await msg("git", "remote", "code")).ok()
    await git("ls-remote", "origin")
    [kept] = (msg.config / "git-tokens").iterdir()
    if loss == "unknown":  # as after a restore of an older backup
        kept.write_text("msg_" + "A" * 40)
    else:
        tokens = (await alice.call("identity.credential_list"))["items"]
        [id] = [each["id"] for each in tokens if each["label"] == "git"]
        await alice.space.root("root.revoke", credential_id=id)
    await git("push", "origin", "main")


async def test_the_helper_answers_only_for_its_own_server(msg, alice):
    msg.add_profile(alice)
    host = alice.server.url.removeprefix("http://")

    async def ask(action, host, protocol="http", **options):
        question = f"protocol={protocol}\nhost={host}\n\n".encode()
        return (await msg("git", "credential", action, stdin=question, **options)).ok().out

    answer = await ask("get", host)
    assert "password=" in answer
    for other in "example.invalid", "127.0.0.1", f"{host}0", f"{host}@example.invalid", "":
        assert await ask("get", other) == ""
    assert await ask("get", host, "https") == ""
    assert await ask("get", host) == answer
    assert await ask("erase", host) == ""
    assert await ask("get", host) != answer
    given = {"MSG_TOKEN": alice.token, "MSG_SERVER": alice.server.url}
    assert f"password={alice.token}\n" in await ask("get", host, env=given)
    assert await ask("get", "example.invalid", env=given) == ""
