"""Bad packs, limits, races, crashes and empty caches."""

import asyncio
import os
from itertools import accumulate
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from restante.resolvers.files.cleanup import clean_up
from restante.resolvers.git import merging
from restante.resolvers.git.runner import GitRunner
from restante.schema.operations.git import repositories as declared
from tests.support.agents import Space
from tests.support.cli import msg  # noqa: F401
from tests.support.git import (  # noqa: F401
    NO_OBJECT,
    Repo,
    basic,
    git,
    history_of,
    number,
    object_id,
    pack_of,
    repo,
)

# ruff: noqa: F811

MAIN = "refs/heads/main"
TIP, OBJECTS = history_of(b"a")
WHOLE = pack_of(*OBJECTS)


def lower(monkeypatch, limit, value):
    monkeypatch.setattr(declared, limit, SimpleNamespace(default=value))


@pytest.fixture
async def own(git, new_server):
    """A repository on a server, a database and a cache of this test's own."""
    owner = await (await Space.add(await new_server())).agent("alice")
    git.token = owner.token
    return await Repo.create(owner)


async def blobs_after_clean_up(server):
    """The keys in the store, which must be just those that are referenced."""
    server.clock.advance(merging.GRACE.total_seconds() + 1)
    while await clean_up(server.executor):
        pass
    services = server.executor.services
    keys = {b.key async for b in services.blobs.list_blobs() if not b.key.startswith("ledger/")}
    assert keys == {
        key for (key,) in await services.database.fetch("select key from blob_references")
    }
    return keys


async def test_bad_objects_are_refused_and_never_served(git, repo):
    hook, hook_objects = history_of(b".git", b"secret")
    orphan, orphan_objects = history_of(b"b", parent="1" * 40)
    huge = number(4) + number(10**9) + b"\x90\x04"
    for pack, tip, cause in [
        (pack_of(*hook_objects), hook, "hasDotgit"),
        (pack_of(*OBJECTS[:2]), TIP, "did not receive expected object"),
        (pack_of(*orphan_objects), orphan, "unshallow"),
        (pack_of(*OBJECTS[1:]), TIP, "has no object"),
        (b"", TIP, "has no object"),
        (WHOLE[:-30], TIP, "cut short"),
        (WHOLE + b"more", TIP, "damaged"),
        (WHOLE[:-1] + bytes([WHOLE[-1] ^ 1]), TIP, "invalid_pack"),
        (b"not a pack at all", TIP, "damaged"),
        (pack_of(*OBJECTS, ("ref_delta", huge, object_id(*OBJECTS[2]))), TIP, "Git LFS"),
        (WHOLE, "--help", "invalid_argument"),
    ]:
        report = await repo.push_raw(pack, tip)
        assert f"ng {MAIN}" in report and cause in report, report
        assert str(git.folder.parent) not in report
    assert "UTF-8" in await repo.push_raw(WHOLE, TIP, "refs/heads/\udcff")
    assert await repo.refs() == {}
    assert f"ok {MAIN}" in await repo.push_raw(WHOLE, TIP)

    # This one is refused only in the transaction, with its pack already stored and cached.
    late, late_objects = history_of(b"late", b"late", TIP)
    assert "cannot both exist" in await repo.push_raw(pack_of(*late_objects), late, f"{MAIN}/x")
    await git("init", "-q")
    for oid in hook, late:
        assert "not our ref" in await git.refused("fetch", repo.url, oid)
        assert "has no object" in await repo.push_raw(pack_of(), oid, "refs/heads/x")


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("PACK_BYTES", 100, "may hold 100 bytes."),
        ("INFLATED_BYTES", 100, "once inflated"),
        ("PACK_OBJECTS", 2, "2 objects"),
        ("OBJECT_BYTES", 100, "Git LFS"),
        ("REPOSITORY_BYTES", 100, "outside LFS"),
        ("NEGOTIATION_BYTES", 50, "request_too_large"),
        ("TRANSFER_SECONDS", 0, "git_timeout"),
    ],
)
async def test_limits(repo, monkeypatch, limit, value, cause):
    with monkeypatch.context() as patch:
        lower(patch, limit, value)
        assert cause in await repo.push_raw(WHOLE, TIP)
    assert f"ok {MAIN}" in await repo.push_raw(WHOLE, TIP)


async def test_a_repository_takes_refs_up_to_its_limit(git, repo, alice):
    most = declared.REFS.default
    tags = [f"refs/tags/{n}" for n in range(3 * most)]
    refusal = await repo.push_raw(WHOLE, TIP, others=tags)
    assert f"ng {MAIN} " in refusal and "over 10000 refs" in refusal and not await repo.refs()
    assert (await repo.push_raw(WHOLE, TIP, others=tags[: most - 1])).count("ok refs/") == most
    copy = await git.clone(repo.url, "copy", alice, "--bare", "--no-tags")
    assert len((await copy("ls-remote", "--tags")).splitlines()) == most - 1
    assert "10000 refs" in await copy.refused("push", repo.push_url, "main:more")
    await copy("push", repo.push_url, "main:more", ":refs/tags/0")


async def test_git_shows_a_refusal_that_comes_before_the_end_of_its_pack(git, repo, monkeypatch):
    await git.commit("large", os.urandom(4_000_000))
    lower(monkeypatch, "PACK_BYTES", 1000)
    assert "Push the older commits first" in await git.refused("push", repo.push_url, "main")


async def test_a_busy_subject_is_told_so_and_holds_up_no_other(git, own, monkeypatch):
    lower(monkeypatch, "QUEUE_SECONDS", 0.01)
    await own.push_raw(WHOLE, TIP)
    bob = await own.owner.space.agent("bob")
    await own.share(bob, "read")
    git_runner, done = own.owner.server.executor.services.part(GitRunner), asyncio.Event()

    async def hold():
        async with git_runner.place(own.owner.subject):
            await done.wait()

    async with asyncio.TaskGroup() as group:
        for _ in range(declared.TRANSFERS.default // 2):
            group.create_task(hold())
        try:
            assert "server_busy" in await git.refused("clone", own.url, ".")
            await git.clone(own.url, "copy", bob)
        finally:
            done.set()


async def test_malformed_requests_get_a_reason(repo, alice):
    for service in "upload-pack", "receive-pack":
        headers = basic(alice) | {"Content-Type": f"application/x-git-{service}-request"}
        for version in "version=0", "version=2":
            for body in b"zzzz", b"00", b"0008a b c", b"0009\xff\xfe\xfd\xfc\xfb0000", b"-001":
                async with alice.server.http.post(
                    f"{repo.push_path}/git-{service}",
                    data=body,
                    headers=headers | {"Git-Protocol": version},
                ) as response:
                    assert b"invalid_git_request" in await response.read(), (service, body)
    for headers in {"Authorization": "Basic !"}, {"Authorization": "Basic eDr/"}, {}:
        url = f"{repo.path}/info/refs?service=git-upload-pack"
        async with alice.server.http.get(url, headers=headers) as response:
            assert (response.status, response.headers["WWW-Authenticate"][:5]) == (401, "Basic")


async def test_of_racing_pushes_on_two_servers_one_wins(git, own, new_server, monkeypatch):
    first = own.owner.server
    await git.commit()
    await git("push", own.push_url, "main")
    monkeypatch.setenv("MSG_GIT_CACHE", str(git.folder.parent / "second cache"))
    second = await new_server()
    rival = await git.clone(second.url + own.path, "rival", own.owner)
    lost, won = await git.commit(), await rival.commit()

    gate = first.pause_at("blob_written")
    losing = asyncio.create_task(git.refused("push", "--force", own.push_url, "main"))
    await gate.reached.wait()
    await rival("push", second.url + own.push_path, "main")
    gate.open()
    assert f"is now at {won}" in await losing
    assert await own.refs() == {MAIN: won}
    for server in first, second:
        assert "not our ref" in await rival.refused("fetch", server.url + own.path, lost)
    await git("fetch", own.url, won)
    assert len(await blobs_after_clean_up(first)) == 4  # two packs and their indexes


async def test_a_right_that_ends_during_a_push_refuses_it(git, own):
    bob = await own.owner.space.agent("bob")
    await own.share(bob, "write")
    git.token = bob.token
    await git.commit()
    gate = own.owner.server.pause_at("blob_written")
    pushing = asyncio.create_task(git.refused("push", own.push_url, "main"))
    await gate.reached.wait()
    await own.share(bob, "read")
    gate.open()
    assert "permission_denied" in await pushing
    assert await own.refs() == {}
    assert await blobs_after_clean_up(own.owner.server) == set()


async def test_a_server_killed_in_mid_push_leaves_nothing(git, own, msg):
    survivor, tip = own.owner.server, await git.commit()
    victim = await msg.serve("--database-url", survivor.settings.database_url)
    # The push stores its blobs, and then waits for this lock in the transaction that would commit.
    async with survivor.executor.services.database.transaction() as connection:
        await connection.execute("lock git_ref_changes")
        pushing = asyncio.create_task(git.refused("push", victim.url + own.push_path, "main"))
        waiting = (
            "select from pg_locks where not granted and relation = 'git_ref_changes'::regclass"
        )
        while not await connection.fetch(waiting):
            assert not pushing.done()
        await victim.kill()
        await pushing
    assert await own.refs() == {}
    assert await blobs_after_clean_up(survivor) == set()
    await git("push", own.push_url, "main")
    assert await (await git.clone(own.url, "copy", own.owner))("rev-parse", "HEAD") == tip


async def test_many_pushes_leave_few_packs_and_a_bounded_cache(git, own, new_server, monkeypatch):
    server, tips = own.owner.server, {}

    async def push_in_turn(branch):
        tip = None
        for count in range(12):
            new, objects = history_of(b"a", f"{branch} {count}".encode(), tip)
            assert "ok refs" in await own.push_raw(pack_of(*objects), new, branch, tip or NO_OBJECT)
            tips[branch] = tip = new

    await asyncio.gather(*map(push_in_turn, (MAIN, "refs/heads/b", "refs/heads/c")))  # merges race
    assert len(await blobs_after_clean_up(server)) <= 2 * (merging.MERGE_FROM + 3)
    [[size]] = await server.executor.services.database.fetch(
        "select sum(size) from git_packs join extents on content = pack"
    )
    assert (await own.owner.call("git.get", id=own.id))["size"] == size

    cache = git.folder.parent / "small cache"
    (cache / "scratch/of a killed server").mkdir(parents=True)
    os.utime(cache / "scratch/of a killed server", (0, 0))
    monkeypatch.setenv("MSG_GIT_CACHE", str(cache))
    monkeypatch.setenv("MSG_GIT_CACHE_BYTES", "1")
    second = await new_server()
    clones = (git.clone(second.url + own.path, name, own.owner, "--mirror") for name in "xyz")
    for copy in await asyncio.gather(*clones):
        await copy("fsck", "--strict")
        assert await copy("rev-list", "--count", *tips.values()) == "36"
    assert list(cache.glob("*/*")) == []


@given(st.lists(st.integers(100, 2**21), min_size=100, max_size=300))
def test_merging_bounds_the_packs_and_the_rewriting(pushes):
    packs, rewritten = [], 0
    for size, total in zip(pushes, accumulate(pushes), strict=True):
        merged = packs[: merging.mergeable(packs)]
        rewritten += sum(merged)
        packs = sorted([size, *packs[len(merged) :], *([sum(merged)] if merged else [])])
        assert len(packs) <= 24
        assert rewritten <= 16 * total


async def test_the_machines_configuration_and_hooks_stay_out(git, own, tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text("[uploadpack]\npackObjectsHook = false\n")
    await own.push_raw(WHOLE, TIP)
    for name in "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM":
        monkeypatch.setenv(name, str(tmp_path / ".gitconfig"))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert await (await git.clone(own.url, "copy", own.owner))("rev-parse", "HEAD") == TIP


async def test_a_server_without_git_says_so(own, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "git_unavailable" in await own.push_raw(WHOLE, TIP)


async def test_a_slow_push_hears_keepalives(git, own, monkeypatch, tmp_path):
    monkeypatch.setattr("restante.app.http.git.KEEPALIVE_SECONDS", 0.01)
    monkeypatch.setenv("GIT_TRACE_PACKET", str(trace := tmp_path / "trace"))
    tip, gate = await git.commit(), own.owner.server.pause_at("blob_written")
    push = asyncio.create_task(git("push", own.push_url, "main"))
    await gate.reached.wait()
    try:
        async with asyncio.timeout(20):
            while trace.read_text().count("< \\1\n") < 2:
                await asyncio.sleep(0.01)
    finally:
        gate.open()
    await push
    assert await own.refs() == {MAIN: tip}


@pytest.mark.parametrize("protocol", ["protocol.version=0", "protocol.version=2"])
async def test_only_writers_get_a_commit_that_was_forced_away(git, repo, alice, bob, protocol):
    kept, _ = await git.commit(), await git.commit()
    leaked = await git.commit("secret.txt")
    await git("push", repo.push_url, "main")
    await git("push", "--force", repo.push_url, "main~1:refs/heads/main")
    await repo.share(bob, "read")
    reader, writer = git.at("reader", bob), git.at("writer", alice)
    for each in (reader, writer):
        await each("init", "-q")
    fetch = ("-c", protocol, "fetch", repo.url)
    assert "No ref leads" in await reader.refused(*fetch, leaked)
    await reader(*fetch, "--depth=1", kept)
    await reader(*fetch, "--unshallow", "main")
    await writer(*fetch, leaked)
