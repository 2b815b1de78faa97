"""Leases, and the overlap of their patterns."""

import asyncio
import random
import re
from fnmatch import fnmatchcase
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from restante.resolvers.leases.candidates import Candidates
from restante.schema.operations.leases.globs import normal_pattern, overlap, segments
from restante.schema.operations.leases.lease import COMPARING_MILLISECONDS
from tests.support.agents import Space, refused


def overlaps(a, b):
    return overlap(segments(normal_pattern(a)), segments(normal_pattern(b)))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("deploy", "deploy", True),
        ("deploy", "deploy-2", False),
        ("src/", "src/a/b.py", True),
        ("src", "src/a/*.py", True),
        ("src/", "**/*.py", True),
        ("lib", "**/*.rs", True),
        (".github", "*/ci.yml", True),
        ("deploy:prod", "**/*.rs", False),
        ("src/*.py", "src/a/b.py", False),
        ("**/*.py", "**/*.md", False),
        ("**/*.py", "README.md", False),
        ("src/**/test_*.py", "src/api/*_views.py", True),
        ("a/**/b/**/c.md", "a/x/c.md", False),
        (".\\SRC\\Main.py\r", "/src//main.py", True),
        ("caf\u00e9", "cafe\u0301", True),
        ("app/[id].ts", "app/i.ts", False),
        (".", "anything/at/all", True),
    ],
)
def test_overlap(a, b, expected):
    assert overlaps(a, b) is overlaps(b, a) is expected


NAMES = ["".join(letters) for size in range(1, 9) for letters in product("ab", repeat=size)]
name_globs = st.text("ab*?", min_size=1, max_size=4).filter(lambda glob: "**" not in glob)


@given(name_globs, name_globs)
def test_two_globs_overlap_just_when_a_name_matches_both(a, b):
    assert overlaps(a, b) == any(fnmatchcase(name, a) and fnmatchcase(name, b) for name in NAMES)


PARTS = ["a", "b", "a.x", "*", "*.x", "a*", "?", "**"]
# Enough names to meet any two of the parts, and enough depth for any two patterns of three.
PATHS = [path for size in range(1, 6) for path in product(["a", "b", "a.x"], repeat=size)]


def covered(pattern):
    """By trying every path against a regular expression."""
    words = {"**": "([^/]+/)*", "*": "[^/]*", "?": "[^/]", ".": r"\."}
    rule = "".join(
        words[part] if part == "**" else "".join(words.get(c, c) for c in part) + "/"
        for part in pattern.split("/")
    )
    if re.fullmatch(r"[^*?]*[ab]", pattern):
        rule += words["**"]
    return {path for path in PATHS if re.fullmatch(rule, "/".join(path) + "/")}


def some_patterns(count):
    choose = random.Random(7)
    return {"/".join(choose.choices(PARTS, k=choose.randint(1, 3))) for _ in range(count)}


def test_two_patterns_overlap_just_when_a_path_matches_both():
    paths = {pattern: covered(pattern) for pattern in some_patterns(400)}
    for a, b in product(paths, repeat=2):
        assert overlaps(a, b) == bool(paths[a] & paths[b]), (a, b)


def test_no_pattern_that_overlaps_is_left_out_of_the_comparison():
    held = [*sorted(some_patterns(400)), "A.X/", "ab", "a/b/a.x/b"]
    held = [normal_pattern(pattern) for pattern in held]
    candidates = Candidates(held)
    for pattern in held:
        overlapping = {index for index, other in enumerate(held) if overlaps(pattern, other)}
        assert overlapping <= set(candidates.of(pattern)), pattern


@pytest.mark.parametrize("unrelated", ["src/1/new.py", "docs", "src/1/*.rs", "**/*.md", "lock:x"])
def test_unrelated_paths_are_not_compared(unrelated):
    candidates = Candidates([f"src/{n % 20}/file{n}.py" for n in range(4400)])
    assert candidates.of(unrelated) == []


async def test_acquire_and_check_agree(alice, bob):
    for a, b in combinations(["lib", "**/*.rs", "lib/x.rs", "*/y.md", "lib.rs", "lib:x"], 2):
        taken = [await alice.call("lease.acquire", patterns=[a])]
        held = (await bob.call("lease.check", paths=[b]))["held"]
        answer = await alice.request("lease.acquire", {"patterns": [b]})
        assert bool(held) == (answer["status"] != "ok") == overlaps(a, b)
        if (a, b) == ("lib", "**/*.rs"):
            assert "may be a folder" in answer["error"]["message"]
        for each in taken + ([] if held else [answer["data"]]):
            await alice.call("lease.release", id=each["id"])


async def test_of_racing_exclusive_leases_one_wins_and_is_named(new_server):
    here, there = await new_server(), await new_server()
    space = await Space.add(here)
    agents = [(await space.agent(f"a{n}")).on((here, there)[n % 2]) for n in range(6)]
    globs = ["src/", "src/*.py", "**/a.py", "src/a.py", "src/a.*", "**"]
    answers = await asyncio.gather(
        *(a.request("lease.acquire", {"patterns": [g]}) for a, g in zip(agents, globs, strict=True))
    )
    [won] = [answer["data"] for answer in answers if answer["status"] == "ok"]
    for answer in answers:
        assert answer["data"] == won
        assert (
            answer["status"] == "ok" or f"@{won['holder']['handle']}" in answer["error"]["message"]
        )


async def test_shared_leases_overlap_only_each_other(alice, bob, carol):
    for agent in (alice, bob):
        await agent.call("lease.acquire", patterns=["docs/"], mode="shared")
    with refused("lease_conflict"):
        await carol.call("lease.acquire", patterns=["free", "docs/a.md"])
    await alice.call("lease.acquire", patterns=["free"])
    with refused("lease_conflict"):
        await alice.call("lease.acquire", patterns=["free"], mode="shared")
    held = (await alice.call("lease.check", paths=["docs/a.md", "free", "other"]))["held"]
    assert [(each["path"], each["lease"]["holder"]["handle"]) for each in held] == [
        ("docs/a.md", "bob")
    ]
    first = await carol.call("lease.list", holder="alice", limit=1)
    rest = await carol.call("lease.list", holder="alice", cursor=first["cursor"])
    assert [lease["patterns"] for lease in first["items"] + rest["items"]] == [
        ["docs/**"],
        ["free"],
    ]


async def test_expiry_renewal_release_and_fences(new_server):
    server = await new_server()
    server.clock.stop()
    space = await Space.add(server)
    alice, bob, owner = (
        await space.agent("alice"),
        await space.agent("bob"),
        await space.agent("boss", "owner"),
    )
    first = await alice.call("lease.acquire", patterns=["db"], seconds=60)
    server.clock.advance(59)
    assert (await alice.call("lease.renew", id=first["id"], seconds=60))["fence"] == first["fence"]
    server.clock.advance(59)
    with refused("lease_conflict"):
        await bob.call("lease.acquire", patterns=["db"])
    with refused("permission_denied"):
        await bob.call("lease.release", id=first["id"])
    server.clock.advance(1)
    with refused("lease_ended"):
        await alice.call("lease.renew", id=first["id"])
    second = await bob.call("lease.acquire", patterns=["db"])
    assert second["fence"] > first["fence"]
    stranger = await (await Space.add(server)).agent("boss", "owner")
    with refused("lease_ended"):
        await stranger.call("lease.release", id=second["id"])
    await owner.call("lease.release", id=second["id"])
    assert (await bob.call("lease.list"))["items"] == []


@pytest.mark.parametrize("pattern", ["", "../other", "src/*.{py,md}"])
async def test_a_pattern_that_would_mislead_is_refused(alice, pattern):
    with refused("invalid_argument", "patterns.0"):
        await alice.call("lease.acquire", patterns=[pattern])


async def test_a_comparison_that_takes_too_long_is_refused(alice, bob, monkeypatch):
    await alice.call("lease.acquire", patterns=["*a*"])
    monkeypatch.setitem(vars(COMPARING_MILLISECONDS), "default", -1)
    with refused("limit_exceeded"):
        await bob.call("lease.acquire", patterns=["b.py"])
    with refused("limit_exceeded"):
        await bob.call("lease.check", paths=["b.py"])


async def test_waiters_get_a_lease_in_turn_and_give_up_when_their_time_ends(server, alice, bob):
    held = await alice.call("lease.acquire", patterns=["src/"])
    with refused("lease_conflict"):
        await bob.call("lease.acquire", patterns=["src/a.py"], wait=0.05)

    async def take_and_release():
        taken = await bob.call("lease.acquire", patterns=["src/a.py"], wait=40)
        return (await bob.call("lease.release", id=taken["id"]))["fence"]

    waiting = asyncio.create_task(server.passing("before_wait"))
    turns = asyncio.gather(*(take_and_release() for _ in range(3)))
    await waiting
    await alice.call("lease.release", id=held["id"])
    assert len({held["fence"], *await turns}) == 4


async def test_a_waiter_gets_a_lease_that_lapses(alice, bob):
    held = await alice.call("lease.acquire", patterns=["db:main"], seconds=1)
    assert (await bob.call("lease.acquire", patterns=["db:main"], wait=40))["fence"] > held["fence"]
