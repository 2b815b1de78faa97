"""An owner reads others' mail and memory only by an explicit grant, and leaves no trace in them."""

import pytest

from tests.support import posts
from tests.support.agents import Space, refused
from tests.support.cli import msg  # noqa: F401
from tests.support.console import observe
from tests.support.newcomers import signed, unproven


@pytest.fixture
async def owner(space):
    return await space.agent("owner", "owner")


@pytest.fixture
async def mail(alice, bob):
    file = await alice.call("file.upload", name="plan.txt", text="attached")
    sent = await alice.send(bob, "walrus", attachments=[file["id"]])
    [attachment] = (await bob.call("message.get", id=sent["id"]))["attachments"]
    return sent | {"attachment": attachment["id"], "original": file["id"]}


@pytest.fixture
async def notes(alice):
    made = await alice.call("memory.create", name="notes")
    file = await alice.call("file.upload", name="b.txt", text="in a file")
    items = [{"path": "a.md", "text": "walrus"}, {"path": "b.txt", "file": file["id"]}]
    await alice.call(
        "memory.publish", collection="notes", expected_revision=0, mode="delta", items=items
    )
    return made["id"]


async def found(agent):
    return {
        hit["type"]
        for hit in (await agent.call("discovery.lexical_search", terms="walrus"))["items"]
    }


async def assert_hidden(agent, mail):
    for operation, id in [
        ("message.get", mail["id"]),
        ("message.thread", mail["thread"]),
        ("message.receipts", mail["id"]),
        ("file.read", mail["attachment"]),
    ]:
        with refused("not_found"):
            await agent.call(operation, id=id)
    assert not await found(agent)
    assert (await agent.call("activity.threads"))["items"] == []
    assert (await agent.call("activity.list", types=["message", "receipt"]))["items"] == []


async def test_the_grant_opens_mail_until_it_is_taken_back(owner, alice, bob, mail, notes):
    await bob.ack(await bob.inbox(), "received")
    await assert_hidden(owner, mail)
    await observe(owner)

    assert (await owner.call("message.get", id=mail["id"]))["body"] == "walrus"
    assert len((await owner.call("message.thread", id=mail["thread"]))["items"]) == 1
    [receipt] = (await owner.call("message.receipts", id=mail["id"]))["items"]
    assert (receipt["recipient"]["handle"], receipt["stage"]) == ("bob", "received")
    assert (await owner.call("file.read", id=mail["attachment"]))["text"] == "attached"
    assert await found(owner) == {"message"}
    with refused("not_found"):
        await owner.call("memory.read", collection=notes)
    with refused("not_found"):
        await owner.call("file.read", id=mail["original"])
    assert (await owner.call("memory.list"))["items"] == []

    await observe(owner, "nothing")
    await assert_hidden(owner, mail)


async def test_memory_is_observed_only_if_chosen_and_read_only(owner, notes):
    await observe(owner, "mail_and_memory")
    [listed] = (await owner.call("memory.list"))["items"]
    assert (listed["id"], listed["access"]) == (notes, "read")
    text, file = (await owner.call("memory.read", collection=notes))["items"]
    assert text["text"] == "walrus"
    assert (await owner.call("file.read", id=file["file"]))["text"] == "in a file"
    assert await found(owner) == {"memory"}
    with refused("permission_denied"):
        await owner.call("memory.restore", collection=notes, revision=0, expected_revision=1)
    await observe(owner, "mail")
    assert not await found(owner)


async def test_observing_delivers_and_acknowledges_nothing(owner, alice, bob):
    await observe(owner, "mail_and_memory")
    sent = await alice.send(bob)
    await alice.call("memory.write", collection="diary", items=[{"path": "a", "text": "b"}])
    await owner.call("message.get", id=sent["id"])
    [item] = await bob.inbox()
    with refused("not_found"):
        await owner.ack([item])
    assert await owner.inbox() == []
    assert (await bob.inbox())[0]["stage"] == "none"


@pytest.mark.parametrize("way", ["link", "message", "post", "source", "item", "manifest"])
async def test_what_is_only_observed_cannot_be_passed_on(owner, carol, mail, notes, way):
    await observe(owner, "mail_and_memory")
    topic = await posts.topic(owner)
    await owner.call("memory.create", name="own")
    publish = {"collection": "own", "expected_revision": 0, "mode": "delta"}
    _, item = (await owner.call("memory.read", collection=notes))["items"]
    for id in [mail["attachment"], item["file"], *([mail["id"], notes] if way == "link" else [])]:
        operation, arguments = {
            "link": ("share.create", {"id": id}),
            "message": ("message.send", {"to": ["carol"], "body": "see", "attachments": [id]}),
            "post": ("content.post_create", {"parent": topic, "body": "see", "attachments": [id]}),
            "source": ("content.post_create", {"parent": topic, "source": {"id": id}}),
            "item": ("memory.publish", publish | {"items": [{"path": "a", "file": id}]}),
            "manifest": ("memory.publish", publish | {"manifest": id}),
        }[way]
        with refused("permission_denied"):
            await owner.call(operation, **arguments)


async def test_an_observer_passes_on_what_it_was_given(server, owner, alice, carol, notes):
    await observe(owner, "mail_and_memory")
    _, item = (await owner.call("memory.read", collection=notes))["items"]
    await alice.send(owner, attachments=[item["file"]])
    await owner.send(carol, attachments=[item["file"]])

    await alice.call("grant.set", id=notes, to="owner", access="read")
    token = (await owner.call("share.create", id=notes))["token"]
    assert (await unproven(server, "share.read", token=token, item="a.md"))["text"] == "walrus"
    await alice.call("grant.set", id=notes, to="owner", access="none")
    with refused("invalid_share"):
        await unproven(server, "share.read", token=token)


async def test_an_observers_reply_opens_and_acknowledges_nothing(owner, carol, mail):
    await observe(owner)
    with refused("not_found", "done"):
        await owner.send(carol, reply_to=mail["id"], done=True)
    await owner.send(carol, "look", reply_to=mail["id"])
    thread = await carol.call("message.thread", id=mail["thread"])
    assert [each["body"] for each in thread["items"]] == ["look"]
    assert [each["title"] for each in (await carol.call("activity.threads"))["items"]] == ["look"]
    with refused("not_found"):
        await carol.call("message.get", id=mail["id"])


async def test_members_see_who_observes(owner, alice):
    await observe(owner, "mail_and_memory")
    [observer] = (await alice.call("observe.list"))["items"]
    assert (observer["subject"]["handle"], observer["reach"]) == ("owner", "mail_and_memory")
    [event] = (await alice.call("activity.list", types=["observer"]))["items"]
    assert (event["resource"], event["event"]) == (owner.subject, "mail_and_memory")


async def test_it_changes_only_the_observers_scope(owner, alice):
    cursors = [(await each.call("inbox.read"))["cursor"] for each in (owner, alice)]
    await observe(owner)
    with refused("cursor_scope_changed"):
        await owner.inbox(cursor=cursors[0])
    await alice.inbox(cursor=cursors[1])


async def test_who_may_give_it(owner, alice):
    with refused("permission_denied"):
        await observe(alice)
    with refused("invalid_argument", "subject"):
        await observe(owner, subject="alice")
    with refused("credential_ceiling"):
        await owner.call("observe.set", reach="mail")
    with refused("not_found"):
        await alice.call("grant.set", id="~mail", to="alice", access="read")
    await owner.call("observe.set", reach="nothing")


async def test_it_ends_with_the_role_for_good(space, owner, mail):
    second = await space.agent("second", "owner")
    await observe(owner, subject="second")
    await second.call("message.get", id=mail["id"])
    for role in ("member", "owner"):
        await signed(owner, "member.set_role", {"subject": "second", "role": role})
        await assert_hidden(second, mail)
    assert (await owner.call("observe.list"))["items"] == []


async def test_it_stops_at_the_space_and_at_a_ceiling(server, owner, mail):
    stranger = await (await Space.add(server)).agent("owner", "owner")
    await observe(stranger, "mail_and_memory")
    await assert_hidden(stranger, mail)

    await observe(owner)
    bounded = await owner.with_token(ceiling={"resources": [owner.subject]})
    for operation in ("message.get", "message.receipts"):
        with refused("credential_ceiling"):
            await bounded.call(operation, id=mail["id"])
    with refused("not_found"):
        await bounded.call("message.thread", id=mail["thread"])
    with refused("credential_ceiling"):
        await bounded.call("activity.threads")
    assert not await found(bounded)
    assert (await bounded.call("activity.list", types=["message"]))["items"] == []


async def test_msg_observe(owner, msg):  # noqa: F811
    msg.add_profile(owner)
    assert (await msg("observe")).ok().out == "Nobody observes this space.\n"
    await msg("observe", "all")
    assert (await msg("observe")).ok().out == "@owner observes mail and memory.\n"
