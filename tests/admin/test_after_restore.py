"""A restore skips many feed numbers, and lists that scan the feed must step over the gap."""
# ruff: noqa: F811

import pytest

from tests.support.agents import Space
from tests.support.backups import new_site  # noqa: F401
from tests.support.cli import msg  # noqa: F401
from tests.support.console import observe


async def excerpts(agent, operation):
    found, cursor = [], None
    for _ in range(4):
        page = await agent.call(operation, cursor=cursor)
        found, cursor = found + [item["excerpt"] for item in page["items"]], page["cursor"]
        if not page["has_more"]:
            return [excerpt for excerpt in found if excerpt]
    pytest.fail(f"{operation} does not end")


async def test_activity_reaches_both_sides_of_the_gap(new_site, tmp_path):
    first, second = await new_site("first"), await new_site("second")
    async with first.serve() as server:
        space = await Space.add(server)
        alice, owner = await space.agent("alice"), await space.agent("olga", "owner")
        await observe(owner)
        await alice.send(alice, "before")
        (await first.admin("backup", tmp_path / "backup")).ok()
    (await second.admin("restore", tmp_path / "backup")).ok()
    async with second.serve() as space.server:
        await alice.send(alice, "after")
        for agent in (alice, owner):
            assert await excerpts(agent, "activity.read") == ["before", "after"]
            assert await excerpts(agent, "activity.list") == ["after", "before"]
            assert await excerpts(agent, "activity.threads") == ["after", "before"]
