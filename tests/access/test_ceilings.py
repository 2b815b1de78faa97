"""A token that is held to some resources changes and learns nothing beyond them."""

from dataclasses import replace

import pytest

from restante.schema.operations.changes.communication import CHECKPOINTS
from tests.support.agents import refused
from tests.support.posts import post, topic


async def held_to(agent, *resources, **ceiling):
    made = await agent.call("identity.token_create", ceiling={"resources": resources} | ceiling)
    return replace(agent, token=made["token"])


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        ("consumer.create", {"name": "other"}),
        ("consumer.disable", {"name": "tasks"}),
        ("consumer.list", {}),
        ("identity.credential_list", {}),
        ("member.list", {}),
        ("member.credentials", {"subject": "olga"}),
    ],
)
async def test_what_belongs_to_no_resource_is_out_of_reach(space, operation, arguments):
    owner = await space.agent("olga", "owner")
    await owner.call("consumer.create", name="tasks")
    with refused("credential_ceiling"):
        await (await held_to(owner, await topic(owner))).call(operation, **arguments)
    await (await held_to(owner, f"/{space.name}")).call(operation, **arguments)


async def test_a_ceiling_may_name_the_consumers_that_it_manages(bob):
    narrow = await held_to(bob, await topic(bob), consumers=["tasks"])
    await narrow.call("consumer.create", name="tasks")
    await narrow.call("consumer.disable", name="tasks")
    with refused("constraint_conflict") as caught:
        await bob.call("consumer.create", name="tasks")
    assert "disabled" in caught.value.message


async def test_each_ceiling_has_its_own_saved_queries(alice):
    inside, outside = await topic(alice), await topic(alice)
    narrow, made = await held_to(alice, inside), await post(alice, inside)
    wide = await alice.call("discovery.query_save", name="q", query={"parent": outside})
    assert (await narrow.call("discovery.query_list"))["items"] == []
    for name in ("q", wide["id"]):
        with refused("not_found"):
            await narrow.call("discovery.query_delete", id=name)
    await narrow.call("discovery.query_save", name="q", query={"parent": inside})
    assert (await alice.call("discovery.query_list"))["items"] == [wide]
    handed = await alice.call("discovery.query_save", query={"parent": inside})
    for name in ("q", handed["id"]):
        [found] = (await narrow.call("discovery.query_run", id=name))["items"]
        assert found["id"] == made["id"]


async def test_its_checkpoints_push_out_only_its_own(alice, monkeypatch):
    async def checkpoint(agent):
        cursor = (await agent.call("communication.sync"))["sync_cursor"]
        return (await agent.call("communication.sync_checkpoint_open", cursor=cursor))[
            "sync_cursor"
        ]

    monkeypatch.setitem(vars(CHECKPOINTS), "default", 1)
    narrow = await held_to(alice, await topic(alice))
    wide, first, _ = [await checkpoint(agent) for agent in (alice, narrow, narrow)]
    await alice.call("communication.sync", cursor=wide)
    with refused("resync_required"):
        await narrow.call("communication.sync", cursor=first)


@pytest.mark.parametrize("limit", [1, 50])
async def test_sync_tells_of_a_topic_that_reopens_from_above(alice, bob, limit):
    async def changes():
        found, more = [], True
        while more:
            page = await narrow.call("communication.sync", cursor=cursors[-1], limit=limit)
            found += [(item["kind"], item["ref"]["id"]) for item in page["items"]]
            cursors.append(page["sync_cursor"])
            more = page["has_more"]
        return sorted(found)

    top, cursors = await topic(alice), [None]
    inner = sorted([await topic(alice, parent=top) for _ in range(2)])
    narrow = await held_to(bob, *inner)
    assert await changes() == [("created", id) for id in inner]
    await alice.call("content.visibility_set", id=top, visibility="private")
    assert await changes() == [("revoked", id) for id in inner]
    await alice.call("content.visibility_set", id=top, visibility="members")
    assert await changes() == [("modified", id) for id in inner]
    assert await changes() == []
