"""Two rules have a form in Python, for one item, and one in SQL, for many. They must agree."""

from itertools import product

from restante.resolvers.access.authorizer import allowed
from restante.resolvers.members.subjects import home_folder
from restante.schema.operations.mail.message import GET
from restante.storage.postgres.sql import _macros
from tests.support.memory import share
from tests.support.posts import post, topic

MESSAGES = "select id from resources m where space = $space and type = 'message' and "


async def test_lists_and_the_authorizer_show_the_same_mail(server, space, alice, bob, carol):
    owner = await space.agent("boss", "owner")
    await alice.call("group.set", name="crew", members=["bob"])
    for sender, to in product((alice, carol), (["alice"], ["bob", "carol"], ["crew"], ["all"])):
        await sender.call("message.send", to=to, body="x")
        await sender.call("task.create", to=to, title="x")
    await alice.call("group.set", name="crew", members=["carol"])

    party_to, counts = _macros()["party_to"].format("m", "$1"), set()
    for agent in (alice, bob, carol, owner):
        context = await server.executor.admit(GET, token=agent.token)
        everything = await context.find_ids(
            [id for (id,) in await context.fetch(MESSAGES + "true")]
        )
        in_python = {id for id, each in everything.items() if allowed(context.caller, {}, each)}
        in_sql = {id for (id,) in await context.fetch(MESSAGES + party_to, agent.subject)}
        assert in_sql == in_python, agent.handle
        counts.add(len(in_sql))
    assert 0 < min(counts) < max(counts) < len(everything)


async def _one_of_each_item(alice, bob, carol, topics):
    for sender, kind in product((alice, bob, carol), ("alarm", None)):
        await sender.send(bob, kind=kind)
    for author, parent in product((alice, bob), topics):
        await post(author, parent)
    for author in (alice, bob):
        items = [{"path": author.handle, "text": "x"}]
        await author.call("memory.write", collection="@alice/memory/notes", items=items)
    await alice.call("task.create", to=["bob"], title="x")
    await bob.send(alice)
    await bob.send(carol)
    await carol.ack((await carol.inbox())[-1:])
    while held := (await alice.call("inbox.claim"))["items"]:  # until all are parked
        await alice.call("inbox.renew", item_id=held[0]["item"]["item_id"], seconds=0)


async def test_a_consumer_has_the_same_inbox_whenever_it_was_created(alice, bob, carol):
    top, other = await topic(alice), await topic(alice)
    inner = await topic(alice, parent=top)
    for id in (top, other):
        await bob.call("discussion.follow", id=id)
    notes = await alice.call("memory.create", name="notes")
    await share(alice, "bob", "write")
    filters = [
        {},
        *({"types": [type]} for type in ("message", "post", "memory", "receipt")),
        {"types": ["post", "memory"], "senders": ["alice"]},
        {"senders": ["bob", "carol"]},
        {"kinds": ["alarm"]},
        {"kinds": ["alarm"], "senders": ["carol"]},
        *({"resources": [id]} for id in (top, inner, notes["id"], "@carol", "@bob")),
        {"resources": [other, home_folder(bob.subject, "sent")]},
    ]

    for number, filter in enumerate(filters):
        await bob.call("consumer.create", name=f"early{number}", filter=filter)
    await _one_of_each_item(alice, bob, carol, (top, inner, other))
    for number, filter in enumerate(filters):
        await bob.call("consumer.create", name=f"late{number}", filter=filter)
        for pending in (False, True):
            early = await bob.inbox(consumer=f"early{number}", pending=pending, limit=100)
            late = await bob.inbox(consumer=f"late{number}", pending=pending, limit=100)
            assert [item["seq"] for item in late] == [item["seq"] for item in early], filter
            assert early or pending, filter
