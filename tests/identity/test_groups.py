"""Groups: who may change them, and whom mail to one reaches."""

import pytest

from restante.schema.operations.identity.group import GROUP_MEMBERS
from tests.support.agents import Space, fresh_id, refused, unwrap
from tests.support.batches import statements
from tests.support.citus import WORKERS
from tests.support.cli import msg as msg
from tests.support.newcomers import signed


def handles(subjects):
    return [subject["handle"] for subject in subjects]


async def reached(sender, *to):
    sent = await sender.call("message.send", to=list(to), body="hi")
    return handles((await sender.call("message.get", id=sent["id"]))["to"])


async def listed(agent, **arguments):
    page = await agent.call("group.list", **arguments)
    return {group["name"]: handles(group["members"]) for group in page["items"]}


async def test_mail_goes_to_the_members_of_that_moment(alice, bob, carol):
    await alice.call("group.set", name="@Crew", members=["Bob"])
    request = {"arguments": {"to": ["crew"], "body": "first"}, "request_id": fresh_id()}
    first = unwrap(await alice.request("message.send", **request))
    await alice.call("group.set", name="crew", members=["carol"])
    assert (await alice.request("message.send", **request))["replayed"]
    await alice.call("message.send", to=["crew"], body="second")
    assert [item["message"]["body"] for item in await bob.inbox()] == ["first"]
    assert [item["message"]["body"] for item in await carol.inbox()] == ["second"]
    with refused("not_found"):
        await carol.call("message.get", id=first["id"])


async def test_each_recipient_gets_it_once_and_the_sender_only_by_name(alice, bob, carol):
    await alice.call("group.set", name="crew", members=["alice", "bob"])
    assert await reached(alice, "crew", "bob", "all") == ["bob", "carol"]
    assert await reached(alice, "crew", "alice") == ["alice", "bob"]
    assert len(await bob.inbox()) == 2


async def test_all_reaches_past_a_hundred_and_no_further_than_the_limit(space, alice, monkeypatch):
    for number in range(120):
        await space.root("root.agent_add", space=space.name, handle=f"w{number}")
    last = await space.agent("zoe")
    assert len(await reached(alice, "all")) == 121
    assert len(await last.inbox()) == 1
    monkeypatch.setitem(vars(GROUP_MEMBERS), "default", 120)
    with refused("limit_exceeded", "to"):
        await reached(alice, "all")


async def test_a_send_to_groups_is_one_statement_as_any_plain_send(alice, bob, carol):
    await alice.call("group.set", name="crew", members=["bob"])
    for _ in range(2):
        await reached(alice, "crew", "all")
    with statements() as seen:
        await alice.call("message.send", to=["crew", "all"], body="hi")
    assert len(seen) == (4 if WORKERS else 1)  # on Citus every commit takes the lock first


async def test_only_its_maker_or_an_owner_changes_it(space, alice, bob):
    owner = await space.agent("boss", "owner")
    made = await alice.call("group.set", name="crew", members=["bob"])
    with refused("permission_denied", "name"):
        await bob.call("group.set", name="crew", members=["bob", "boss"])
    changed = await owner.call("group.set", name="crew", members=["boss", "bob"])
    assert (changed["id"], changed["maker"]["handle"]) == (made["id"], "alice")
    assert await listed(bob) == {"all": ["alice", "bob", "boss"], "crew": ["bob", "boss"]}


async def test_a_retired_subject_is_no_member(space, alice, bob, carol):
    owner = await space.agent("boss", "owner")
    await alice.call("group.set", name="crew", members=["bob", "carol"])
    await signed(owner, "member.retire", {"subject": "bob"})
    assert await reached(alice, "crew") == ["carol"]
    assert await listed(alice) == {"all": ["alice", "boss", "carol"], "crew": ["carol"]}


async def test_groups_and_subjects_share_their_names(space, alice, bob):
    await alice.call("group.set", name="crew", members=["bob"])
    for name in ("bob", "all"):
        with refused("handle_unavailable", "name"):
            await alice.call("group.set", name=name, members=["bob"])
    for name in ("crew", "all"):
        with refused("handle_unavailable", "handle"):
            await space.agent(name)
    await alice.call("group.set", name="crew", members=[])
    assert list(await listed(alice)) == ["all"]
    with refused("not_found", "to"):
        await reached(alice, "crew")
    await space.agent("crew")
    assert await reached(alice, "crew") == ["crew"]


async def test_a_subject_that_is_already_called_all_keeps_its_mail(
    server, space, alice, bob, carol
):
    await server.executor.services.database.fetch(
        "update subjects set handle = 'all' where id = $1", bob.subject
    )
    await space.agent("dave")  # a change of authority, so that the new handle is read
    assert "carol" in (await listed(alice))["all"]
    assert await reached(alice, "all") == ["all"]


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        ("not_found", {"name": "crew", "members": ["nobody"]}),
        ("not_found", {"name": "crew", "members": ["all"]}),
        ("not_found", {"name": "crew", "members": []}),
        ("invalid_argument", {"name": "g_1", "members": ["alice"]}),
        ("invalid_argument", {"name": "the crew", "members": ["alice"]}),
    ],
)
async def test_a_bad_group_is_not_made(alice, code, arguments):
    with refused(code):
        await alice.call("group.set", **arguments)
    assert list(await listed(alice)) == ["all"]


async def test_lists_page_and_stay_in_their_space(server, alice, bob):
    for name, member in [("b", "bob"), ("a", "alice"), ("c", "bob")]:
        await alice.call("group.set", name=name, members=[member])
    names, page = [], {"has_more": True, "cursor": None}
    while page["has_more"]:
        page = await alice.call("group.list", limit=1, cursor=page["cursor"])
        names += [group["name"] for group in page["items"]]
    assert names == ["all", "a", "b", "c"]
    assert list(await listed(alice, member="bob")) == ["all", "b", "c"]
    stranger = await (await Space.add(server)).agent("eve")
    assert await listed(stranger) == {"all": ["eve"]}
    with refused("not_found", "to"):
        await reached(stranger, "b")


async def test_the_command(msg, alice, bob, carol):
    msg.add_profile(alice)
    made = (await msg("group", "set", "crew", "bob,carol")).ok().out
    assert made == "group crew, made by @alice\n  @bob @carol\n"
    (await msg("send", "crew", "Hello")).ok()
    assert len(await carol.inbox()) == 1
    (await msg("group", "end", "crew")).ok()
    assert (await msg("group", "list")).ok().out == "group all\n  @alice @bob @carol\n"


async def test_a_group_in_place_of_a_subject_is_called_a_group(space, alice, bob):
    owner = await space.agent("owner", role="owner")
    await owner.call("group.set", name="crew", members=["bob"])
    for operation in ("member.pause", "member.resume", "member.credentials"):
        for name in ("crew", "all"):
            with refused("not_found", "subject") as caught:
                await owner.call(operation, subject=name)
            assert f"'{name}' is a group" in caught.value.message
    await owner.call("group.set", name="crew", members=[])
    with refused("not_found", "subject") as caught:
        await owner.call("member.pause", subject="crew")
    assert "There is no 'crew'" in caught.value.message


async def test_the_inbox_names_a_few_recipients_and_read_names_all(msg, space, alice, bob):
    for number in range(7):
        await space.agent(f"w{number}")
    sent = await alice.call("message.send", to=["all"], body="hi")
    msg.add_profile(bob)
    assert " to @bob, @w0, @w1, @w2 and 4 others, " in (await msg("inbox")).out
    assert "@w5, @w6, " in (await msg("read", sent["id"])).out
