import asyncio
import logging
from dataclasses import replace

import asyncpg
import pytest

from restante.resolvers.identity.temporary import retire_lapsed
from restante.schema.codec import b64
from restante.schema.keys import SigningKey
from restante.schema.operations.identity.credentials import possession_input
from tests.support.agents import Agent, Space, fresh_id, refused, unwrap
from tests.support.newcomers import holding, signed, unproven


def new_key(subject, signer=None):
    key = SigningKey()
    public = b64(key.public_key)
    proof = (signer or key).sign("possession", possession_input(subject, public))
    return key, {"public_key": public, "possession": proof.value}


async def delegate(agent, **arguments):
    return holding(agent, await agent.call("identity.token_create", **arguments))


async def token_of_key(agent, **arguments):
    return holding(agent, await signed(agent, "identity.token_create", arguments))


async def temporary(space, **arguments):
    made = await unproven(space.server, "identity.temporary", space=space.name, **arguments)
    return holding(Agent(space, made["handle"], made["subject"], None, "", ""), made)


async def is_revoked(agent):
    return (await agent.request("identity.whoami")).get("error", {}).get("code") == (
        "credential_revoked"
    )


async def test_a_new_key_keeps_request_ids_and_cursors_and_the_old_one_loses_them(alice, bob):
    await bob.send(alice, "one")
    cursor = (await signed(alice, "inbox.read"))["cursor"]
    send = ("message.send", {"to": ["bob"], "body": "once"})
    sent = await signed(alice, *send, request_id="r")
    child = await token_of_key(alice)

    key, proof = new_key(alice.subject)
    rotated = await signed(alice, "identity.key_rotate", proof, request_id="rotate")
    renewed = replace(alice, key=key)

    assert await signed(renewed, "identity.key_rotate", proof, request_id="rotate") == rotated
    assert await signed(renewed, *send, request_id="r") == sent
    await bob.send(alice, "two")
    page = await signed(renewed, "inbox.read", {"cursor": cursor})
    assert [item["message"]["body"] for item in page["items"]] == ["two"]
    assert len(await bob.inbox()) == 1
    assert await is_revoked(child)
    with refused("credential_revoked"):
        await signed(alice, *send, request_id="r")


async def test_a_routine_rotation_can_keep_what_derives_from_the_key(alice):
    child = await token_of_key(alice)
    key, proof = new_key(alice.subject)
    await signed(alice, "identity.key_rotate", proof | {"keep_derived": True})
    assert not await is_revoked(child)
    await alice.space.root("root.revoke", credential_id=key.id)
    assert await is_revoked(child)


async def test_a_new_key_must_prove_itself_for_this_subject(alice, bob):
    for _, proof in (new_key(alice.subject, alice.key), new_key(bob.subject)):
        with refused("invalid_possession", "possession"):
            await signed(alice, "identity.key_rotate", proof)
    await signed(alice, "identity.whoami")


async def test_a_new_token_has_the_old_ceiling_end_request_ids_and_cursors(alice, bob):
    old = await delegate(alice, ceiling={"operations": ["identity.*", "inbox.*", "message.send"]})
    before = await old.call("identity.whoami")
    cursor = (await old.call("inbox.read"))["cursor"]
    send = ("message.send", {"to": ["bob"], "body": "once"})
    await old.request(*send, request_id="r")

    new = holding(old, await old.call("identity.token_rotate"))

    after = await new.call("identity.whoami")
    assert (after["ceiling"], after["expires_at"]) == (before["ceiling"], before["expires_at"])
    assert (await new.request(*send, request_id="r"))["replayed"]
    assert await new.inbox(cursor=cursor) == []
    assert await is_revoked(old)
    await alice.call("identity.revoke", credential_id=alice.credential_id)
    assert await is_revoked(new)


async def test_a_lost_delegated_token_is_named_by_the_replay_and_replaced_by_its_maker(alice):
    lost = unwrap(await alice.request("identity.token_create", request_id="r"))
    with refused("token_delivery_unavailable") as replay:
        unwrap(await alice.request("identity.token_create", request_id="r"))
    assert replay.value.data == {key: lost[key] for key in lost if key != "token"}
    new = await alice.call("identity.token_rotate", credential_id=lost["credential_id"])
    assert await is_revoked(holding(alice, lost))
    assert not await is_revoked(holding(alice, new))


async def test_a_recovery_secret_gets_one_replacement_and_revokes_the_lost_token(server, alice):
    first, second = fresh_id(), fresh_id()
    kept = await delegate(alice)
    lost = holding(
        alice, await alice.call("identity.token_rotate", recovery_secret=first, keep_derived=True)
    )
    made_by_finder = await delegate(lost)
    arguments, request_id = {"recovery_secret": first, "new_recovery_secret": second}, fresh_id()

    also_lost = await unproven(server, "identity.token_recover", request_id, **arguments)
    with refused("token_delivery_unavailable"):
        await unproven(server, "identity.token_recover", request_id, **arguments)
    with refused("invalid_recovery_secret"):
        await unproven(server, "identity.token_recover", recovery_secret=first)
    found = await unproven(server, "identity.token_recover", recovery_secret=second)

    agents = [lost, made_by_finder, holding(alice, also_lost), kept, holding(alice, found)]
    assert [await is_revoked(agent) for agent in agents] == [True, True, True, False, False]


async def test_recovery_ends_with_its_token_and_a_secret_is_bound_once(server, alice, bob):
    secret = fresh_id()
    issued = await alice.call("identity.token_rotate", recovery_secret=secret)
    with refused("constraint_conflict"):
        await bob.call("identity.token_rotate", recovery_secret=secret)
    with refused("invalid_argument", "recovery_secret"):
        await bob.call("identity.token_rotate", recovery_secret="hunter2")
    await alice.space.root("root.revoke", credential_id=issued["credential_id"])
    with refused("invalid_recovery_secret"):
        await unproven(server, "identity.token_recover", recovery_secret=secret)


async def test_a_token_obtains_and_ends_nothing_beyond_itself(space):
    owner = await space.agent("owner", "owner")
    member = await space.agent("member")
    token, sibling = await token_of_key(owner), await token_of_key(owner)
    child = await delegate(token)
    _, proof = new_key(owner.subject)
    for operation, arguments in [
        ("identity.key_rotate", proof),
        ("identity.upgrade", proof),
        ("identity.revoke", {"credential_id": owner.key.id}),
        ("identity.revoke", {"credential_id": token.credential_id}),
        ("identity.revoke", {"credential_id": sibling.credential_id}),
        ("identity.token_rotate", {"credential_id": token.credential_id}),
        ("identity.token_rotate", {"credential_id": sibling.credential_id}),
        ("invitation.create", {}),
        ("invitation.create", {"device": True}),
        ("member.add", {"handle": "x", "public_key": proof["public_key"]}),
        ("member.set_role", {"subject": "member", "role": "owner"}),
        ("member.retire", {"subject": "member"}),
        ("member.revoke", {"credential_id": member.key.id}),
    ]:
        with refused("credential_ceiling"):
            await child.call(operation, **arguments)
    grandchild = await delegate(child, ttl_seconds=10**6)
    ends = [(await a.call("identity.whoami"))["expires_at"] for a in (token, grandchild)]
    assert ends[0] == ends[1]
    await token.call("identity.revoke", credential_id=grandchild.credential_id)
    assert [await is_revoked(a) for a in (grandchild, child)] == [True, False]


async def test_only_a_live_token_can_be_rotated(alice):
    code = await signed(alice, "invitation.create", {"device": True})
    ended = await token_of_key(alice)
    await signed(alice, "identity.revoke", {"credential_id": ended.credential_id})
    for id in (None, code["credential_id"], ended.credential_id):
        with refused("invalid_argument", "credential_id"):
            await signed(alice, "identity.token_rotate", {"credential_id": id})


async def test_credentials_are_listed_in_pages_and_only_to_their_subject(alice, bob):
    children = [await delegate(alice, ttl_seconds=60, label=f"t{n}") for n in range(3)]
    await alice.call("identity.revoke", credential_id=children[1].credential_id)
    items, page = [], {"cursor": None, "has_more": True}
    while page["has_more"]:
        page = await alice.call("identity.credential_list", limit=1, cursor=page["cursor"])
        items += page["items"]
    assert [(item["kind"], item["label"], item["current"]) for item in items] == [
        ("key", None, False),
        ("token", None, True),
        ("token", "t2", False),
        ("token", "t0", False),
    ]
    keys = await alice.call("identity.credential_list", kind="key")
    assert [item["id"] for item in keys["items"]] == [alice.key.id]
    with refused("not_found", "credential_id"):
        await signed(bob, "identity.revoke", {"credential_id": alice.key.id})


async def test_a_queued_write_meets_the_revocation_before_it(new_server):
    server = await new_server()
    space = await Space.add(server)
    alice, bob = await space.agent("alice"), await space.agent("bob")
    gate = server.pause_at("before_commit")
    rotation = asyncio.create_task(alice.call("identity.token_rotate"))
    await gate.reached.wait()
    send = asyncio.create_task(alice.send(bob))
    gate.open()
    await rotation
    with refused("credential_revoked"):
        await send
    assert await bob.inbox() == []


async def test_a_temporary_subject_upgrades_and_keeps_its_mail(server):
    space = await Space.add(server, registration="open")
    bob, secret = await space.agent("bob"), fresh_id()
    guest = await temporary(space, recovery_secret=secret)
    guest = holding(guest, await unproven(server, "identity.token_recover", recovery_secret=secret))
    await bob.send(guest, "welcome")
    key, proof = new_key(guest.subject)
    with refused("credential_ceiling"):
        await (await delegate(guest)).call("identity.upgrade", **proof)
    with refused("invalid_possession"):
        await guest.call("identity.upgrade", **new_key(guest.subject, bob.key)[1])

    await guest.call("identity.upgrade", **proof, encryption_recipient="age1qqqq")

    page = await signed(replace(guest, key=key), "inbox.read")
    assert [item["message"]["body"] for item in page["items"]] == ["welcome"]
    assert await is_revoked(guest)


async def test_a_temporary_subject_needs_an_open_space_or_an_invitation(space):
    with refused("invitation_required"):
        await temporary(space)
    owner = await space.agent("owner", "owner")
    code = (await signed(owner, "invitation.create", {"handle": "scout"}))["invitation"]
    assert (await temporary(space, invitation=code)).handle == "scout"


async def test_a_temporary_subject_that_lapses_is_retired(new_server):
    server = await new_server()
    space = await Space.add(server, registration="open")
    bob = await space.agent("bob")
    lapsing, rotated, upgraded, adopted = [await temporary(space, ttl_seconds=60) for _ in "1234"]
    await rotated.call("identity.token_rotate")
    await upgraded.call("identity.upgrade", **new_key(upgraded.subject)[1])
    await adopted.with_token()
    server.clock.advance(61)
    assert [await retire_lapsed(server.executor) for _ in "12"] == [True, False]
    for gone in (lapsing, rotated):
        with refused("not_found"):
            await bob.send(gone)
    await bob.send(upgraded)
    await bob.send(adopted)


async def test_no_secret_is_stored_logged_or_echoed(new_server, database_url, caplog):
    caplog.set_level(logging.DEBUG)
    server = await new_server()
    space = await Space.add(server)
    owner, recovery = await space.agent("owner", "owner"), fresh_id()
    code = (await signed(owner, "invitation.create"))["invitation"]
    guest = await temporary(space, invitation=code, recovery_secret=recovery)
    found = await unproven(server, "identity.token_recover", recovery_secret=recovery)
    link = await owner.call("share.create", id=(await owner.send(guest))["id"])
    secrets = [code, recovery, guest.token, found["token"], owner.token, link["token"]]

    seen = ""
    for operation, arguments in [
        ("identity.revoke", {"credential_id": owner.token}),
        ("identity.token_recover", {"recovery_secret": recovery}),
        ("identity.token_rotate", {"recovery_secret": recovery + "!"}),
        ("identity.temporary", {"invitation": code}),
        ("share.read", {"token": link["token"], "item": "none"}),
    ]:
        answer = await owner.request(operation, arguments)
        assert answer["status"] == "error"
        seen += str(answer)
    connection = await asyncpg.connect(database_url)
    for (table,) in await connection.fetch(
        "select tablename from pg_tables where schemaname = current_schema()"
    ):
        seen += str([tuple(row) for row in await connection.fetch(f"select * from {table}")])
    await connection.close()
    assert found["credential_id"] in seen
    assert [secret for secret in secrets if secret in seen + caplog.text] == []


@pytest.mark.parametrize("operation", ["identity.key_rotate", "identity.upgrade"])
async def test_agent_tools_do_not_change_keys(server, alice, operation):
    arguments = {"operation": operation, "arguments": new_key(alice.subject)[1], "request_id": "r"}
    call = {"name": "call", "arguments": arguments}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    async with server.http.post("/-/mcp/agent", json=body, headers=alice.headers) as response:
        error = (await response.json())["result"]["structuredContent"]["error"]
    assert "secret" in error["message"]


async def test_what_moves_out_of_a_ceiling_leaves_the_tokens_below_it_too(space, alice, bob):
    async def topic(parent, name):
        return (await alice.call("content.topic_create", parent=parent, name=name))["id"]

    root = f"/{space.name}"
    team = await topic(root, "team")
    stays, moves = await topic(team, "stays"), await topic(team, "moves")
    mail = (await bob.send(alice))["id"]
    parent = await delegate(alice, ceiling={"resources": [team, "@alice"]})
    child = await delegate(parent, ceiling={"resources": [stays, moves, mail]})
    grandchild = await delegate(child)
    await grandchild.call("content.topic_get", id=moves)

    await alice.call("content.move", id=moves, parent=root)

    await grandchild.call("content.topic_get", id=stays)
    await grandchild.call("message.get", id=mail)
    with refused("credential_ceiling"):
        await grandchild.call("content.topic_get", id=moves)
    post = await alice.call("content.post_create", parent=team, body="text")
    with refused("credential_ceiling", "ceiling.resources"):
        await delegate(parent, ceiling={"resources": [post["id"]]})


async def test_a_created_token_that_was_lost_is_recovered(server, alice):
    secret = fresh_id()
    lost = holding(alice, await alice.call("identity.token_create", recovery_secret=secret))
    found = holding(alice, await unproven(server, "identity.token_recover", recovery_secret=secret))
    assert [await is_revoked(agent) for agent in (lost, found, alice)] == [True, False, False]
