import asyncio
from dataclasses import replace

import pytest

from restante.schema.core.errors import RestanteError
from tests.support.agents import Space, fresh_id, refused
from tests.support.newcomers import public_key, signed, stranger


@pytest.fixture
async def owner(space):
    return await space.agent("owner", "owner")


async def invite(maker, **arguments):
    return (await signed(maker, "invitation.create", arguments))["invitation"]


async def accept(newcomer, code, request_id=None, operation="invitation.accept", **arguments):
    arguments |= {"invitation": code, "public_key": public_key(newcomer)}
    return await signed(newcomer, operation, arguments, request_id=request_id or fresh_id())


async def test_of_racing_joins_one_wins_and_only_it_may_retry(space, owner):
    code, racers = await invite(owner), [stranger(space) for _ in range(8)]
    joins = [(racer, code, "r") for racer in racers]
    outcomes = await asyncio.gather(
        *(accept(*join, handle=f"r{n}") for n, join in enumerate(joins)), return_exceptions=True
    )
    [won] = [n for n, outcome in enumerate(outcomes) if not isinstance(outcome, RestanteError)]
    assert {outcome.code for outcome in outcomes if outcome is not outcomes[won]} == {
        "invalid_invitation"
    }
    assert await accept(*joins[won], handle=f"r{won}") == outcomes[won]
    assert len((await owner.call("member.list"))["items"]) == 2

    await signed(owner, "member.retire", {"subject": f"r{won}"})
    with refused("credential_revoked"):
        await accept(*joins[won], handle=f"r{won}")


async def test_a_refused_join_leaves_the_invitation(space, owner, alice):
    code, dave = await invite(owner, role="owner"), stranger(space)
    with refused("invalid_argument", "handle"):
        await accept(dave, code)
    with refused("handle_unavailable"):
        await accept(dave, code, handle="alice")
    with refused("invalid_argument", "space"):
        await accept(dave, code, operation="identity.register", handle="dave", space="other")
    joined = await accept(dave, f" {code}\r\n", operation="identity.register", handle="dave")
    assert (joined["role"], joined["space"]) == ("owner", space.name)


@pytest.mark.parametrize("pasted", ["`{}`", '"{}".', "“{}”", "**{}**,", "<{}>", "\u200b{}\xa0"])
async def test_a_code_is_taken_as_it_is_pasted(space, owner, pasted):
    code = pasted.format(await invite(owner))
    assert (await accept(stranger(space), code, handle="dave"))["handle"] == "dave"


async def test_an_invitation_may_fix_the_handle(space, owner, alice):
    with refused("handle_unavailable"):
        await invite(owner, handle="alice")
    code = await invite(owner, handle="Dave")
    with refused("invalid_argument", "handle"):
        await accept(stranger(space), code, handle="eve")
    assert (await accept(stranger(space), code))["handle"] == "dave"


async def test_an_invitation_ends_by_time_by_withdrawal_and_with_its_makers_right(new_server):
    server = await new_server()
    space = await Space.add(server)
    owner, demoted, retired = [await space.agent(name, "owner") for name in "abc"]
    withdrawn = await signed(owner, "invitation.create")
    codes = [withdrawn["invitation"], await invite(owner, ttl_seconds=60), "inv_unknown"]
    codes += [await invite(demoted), await invite(retired, device=True), owner.token]
    await signed(owner, "identity.revoke", {"credential_id": withdrawn["credential_id"]})
    await signed(owner, "member.set_role", {"subject": "b", "role": "member"})
    await signed(owner, "member.retire", {"subject": "c"})
    server.clock.advance(61)
    for code in codes:
        with refused("invalid_invitation", "invitation"):
            await accept(stranger(space), code, handle="dave")
    with refused("invalid_token"):
        await replace(owner, token=await invite(owner)).call("identity.whoami")


async def test_a_second_device_is_the_same_subject_with_a_key_of_its_own(space, alice, bob):
    with refused("permission_denied"):
        await invite(alice)
    code, phone = await invite(alice, device=True), stranger(space)
    with refused("invalid_argument", "invitation"):
        await accept(phone, code, operation="identity.register", handle="phone")
    joined = await accept(phone, code, "r", label="phone")
    assert await accept(phone, code, "r", label="phone") == joined
    phone = replace(phone, subject=joined["subject_id"])

    await bob.send(alice, "hi")
    await signed(phone, "identity.revoke", {"credential_id": alice.key.id})
    assert len((await signed(phone, "inbox.read"))["items"]) == 1
    with refused("credential_revoked"):
        await signed(alice, "inbox.read")


async def test_retiring_ends_waiters_and_leaves_old_mail_readable(server, owner, alice, bob):
    sent = await alice.send(bob, "last words")
    waiting = asyncio.create_task(server.passing("before_wait"))
    waiter = asyncio.create_task(alice.inbox(wait=30))
    await waiting
    assert (await signed(owner, "member.retire", {"subject": "@Alice"}))["retired_at"]
    with refused("credential_revoked"):
        await waiter
    assert (await bob.call("message.get", id=sent["id"]))["sender"]["handle"] == "alice"
    await bob.ack(await bob.inbox())
    with refused("not_found"):
        await bob.send(alice)
    with refused("handle_unavailable"):
        await invite(owner, handle="alice")


async def test_a_space_keeps_an_owner_with_a_key(space, owner, alice):
    ways_out = [
        ("member.set_role", {"subject": "owner", "role": "member"}),
        ("member.retire", {"subject": "owner"}),
        ("member.revoke", {"credential_id": owner.key.id}),
        ("identity.revoke", {"credential_id": owner.key.id}),
    ]
    await space.root("root.agent_add", space=space.name, handle="keyless", role="owner")
    for way in ways_out:
        with refused("last_owner"):
            await signed(owner, *way)
    await signed(owner, "member.set_role", {"subject": "alice", "role": "owner"})
    outcomes = await asyncio.gather(
        signed(owner, *ways_out[0]),
        signed(alice, "member.set_role", {"subject": "alice", "role": "member"}),
        return_exceptions=True,
    )
    assert [o.code for o in outcomes if isinstance(o, RestanteError)] == ["last_owner"]


async def test_owners_add_list_and_revoke_in_their_space_only(server, space, owner, alice):
    dave = stranger(space)
    await signed(owner, "member.add", {"handle": "dave", "public_key": public_key(dave)})
    first = await owner.call("member.list", limit=2)
    rest = await owner.call("member.list", cursor=first["cursor"])
    assert [m["handle"] for m in first["items"] + rest["items"]] == ["alice", "dave", "owner"]
    [key] = (await owner.call("member.credentials", subject="dave"))["items"]

    outsider = await (await Space.add(server)).agent("owner", "owner")
    with refused("not_found"):
        await signed(outsider, "member.revoke", {"credential_id": key["id"]})
    with refused("permission_denied"):
        await signed(alice, "member.revoke", {"credential_id": key["id"]})
    await signed(owner, "member.revoke", {"credential_id": key["id"]})
    with refused("credential_revoked"):
        await signed(dave, "identity.whoami")

    spare = replace(stranger(space), subject=dave.subject)
    await space.root("root.key_add", space=space.name, subject="dave", public_key=public_key(spare))
    assert (await signed(spare, "identity.whoami"))["handle"] == "dave"


@pytest.mark.parametrize("holder", ["bob", "*"])
async def test_owners_take_grants_back_without_gaining_them(space, owner, alice, bob, holder):
    notes = await alice.call("memory.create", name="notes")
    await alice.call("grant.set", id=notes["id"], to=holder, access="read")
    path = f"/{space.name}/@alice/memory/notes"
    assert (await owner.call("member.grants", subject=holder))["items"] == [
        {"resource": notes["id"], "path": path, "access": "read"}
    ]
    narrow = await owner.with_token(ceiling={"resources": ["@owner"]})
    with refused("credential_ceiling"):
        await narrow.call("member.take_grant", subject=holder, resource=path)
    await owner.call("member.take_grant", subject=holder, resource=path)
    for reader in (bob, owner):
        with refused("not_found"):
            await reader.call("memory.read", collection=path)
    with refused("not_found", "resource"):
        await owner.call("member.take_grant", subject=holder, resource=path)


async def test_what_a_retired_subject_left_can_still_be_named(owner, alice, bob):
    await alice.call("grant.set", id="@alice/memory", to="bob", access="read")
    await bob.call("lease.acquire", patterns=["src/**"])
    await bob.send(alice, "last words")
    await signed(owner, "member.retire", {"subject": "bob"})
    with refused("not_found", "to"):
        await alice.call("grant.set", id="@alice/memory", to="bob", access="write")
    await alice.call("grant.set", id="@alice/memory", to="bob", access="none")
    assert (await alice.call("grant.list", id="@alice/memory"))["items"] == []
    assert len((await owner.call("lease.list", holder="bob"))["items"]) == 1
    await alice.call("consumer.create", name="his", filter={"senders": ["bob"]})
    assert len(await alice.inbox(consumer="his")) == 1
