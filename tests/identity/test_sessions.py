"""Sign-in codes, and what the sessions that they open may do."""

import asyncio
from dataclasses import replace
from datetime import datetime
from unittest import mock

import pytest

from tests.support.agents import Space, fresh_id, refused, unwrap
from tests.support.cli import msg  # noqa: F401
from tests.support.console import offer, open_session, sign_in
from tests.support.newcomers import signed


@pytest.fixture
async def owner(space):
    return await space.agent("owner", "owner")


async def test_a_code_opens_one_session(server, owner):
    code = await offer(owner)
    with refused("invalid_token"):
        await replace(owner, token=code).call("identity.whoami")
    tries = [open_session(server, f" {code}\r\n") for _ in range(5)]
    outcomes = await asyncio.gather(*tries, return_exceptions=True)
    [won] = [each for each in outcomes if isinstance(each, dict)]
    assert {each.code for each in outcomes if each is not won} == {"invalid_sign_in_code"}
    assert (await replace(owner, token=won["token"]).call("identity.whoami"))["handle"] == "owner"


async def test_only_a_code_opens_a_session(server, owner):
    invitation = (await signed(owner, "invitation.create"))["invitation"]
    for other in (owner.token, invitation, "con_" + "A" * 40):
        with refused("invalid_sign_in_code", "code"):
            await open_session(server, other)


async def test_a_code_and_a_session_expire(new_server):
    server = await new_server()
    owner = await (await Space.add(server)).agent("owner", "owner")
    code, session = await offer(owner), await sign_in(owner, ttl_seconds=600)
    server.clock.advance(301)
    with refused("invalid_sign_in_code"):
        await open_session(server, code)
    await session.call("identity.whoami")
    server.clock.advance(300)
    with refused("credential_expired"):
        await session.call("identity.whoami")


async def test_a_session_neither_outlives_nor_exceeds_its_maker(server, space, owner, bob):
    operations = ["identity.whoami", "member.*", "session.*"]
    maker = await owner.with_token(ttl_seconds=60, ceiling={"operations": operations})
    made = await open_session(server, (await maker.call("session.offer"))["code"])
    session, limits = replace(owner, token=made["token"]), await maker.call("identity.whoami")
    assert made["ceiling"] == limits["ceiling"]
    assert datetime.fromisoformat(made["expires_at"]) == datetime.fromisoformat(
        limits["expires_at"]
    )
    with refused("credential_ceiling"):
        await session.send(bob)
    with refused("credential_ceiling"):
        await session.call("member.revoke", credential_id=bob.credential_id)

    waiting = (await maker.call("session.offer"))["code"]
    await space.root("root.revoke", credential_id=maker.credential_id)
    with refused("credential_revoked"):
        await session.call("identity.whoami")
    with refused("invalid_sign_in_code"):
        await open_session(server, waiting)


async def test_a_session_manages_members_but_gains_nothing_lasting(owner, bob):
    session = await sign_in(owner)
    await session.call("invitation.create", handle="dave")
    await session.call("member.revoke", credential_id=bob.credential_id)
    with refused("credential_revoked"):
        await bob.inbox()
    for operation, arguments in [
        ("invitation.create", {"device": True}),
        ("invitation.create", {"role": "owner"}),
        ("member.set_role", {"subject": "bob", "role": "owner"}),
    ]:
        with refused("credential_ceiling"):
            await session.call(operation, **arguments)

    token = (await session.call("identity.token_create"))["token"]
    second = await open_session(owner.server, (await session.call("session.offer"))["code"])
    for derived in (token, second["token"]):
        with refused("credential_ceiling"):
            await replace(owner, token=derived).call("invitation.create")


@pytest.mark.parametrize("ceiling", [None, {"operations": ["invitation.*", "session.*"]}])
async def test_a_delegated_token_admits_nobody_even_through_a_session(server, owner, ceiling):
    token = await owner.with_token(ttl_seconds=60, ceiling=ceiling)
    session = await open_session(server, (await token.call("session.offer"))["code"])
    for holder in (token, replace(owner, token=session["token"])):
        with refused("credential_ceiling"):
            await holder.call("invitation.create", handle="dave")


async def test_a_token_grants_nothing_beyond_its_ceiling(owner, bob):
    inside, outside = [(await owner.call("memory.create", name=name))["id"] for name in "ab"]
    held = await owner.with_token(ceiling={"resources": [inside]})
    reader = await owner.with_token(ceiling={"operations": ["memory.read"]})
    await held.call("grant.set", id=inside, to="bob", access="read")
    for token, id in [(held, outside), (held, owner.subject), (reader, inside)]:
        with refused("credential_ceiling"):
            await token.call("grant.set", id=id, to="bob", access="read")


async def test_signing_out_revokes_the_session_alone(owner):
    session = await sign_in(owner)
    await session.call("identity.revoke", credential_id=session.credential_id)
    with refused("credential_revoked"):
        await session.call("identity.whoami")
    await signed(owner, "identity.whoami")


async def test_a_code_is_refused_in_a_url(server, owner):
    code = await offer(owner)
    query = f'mutation {{ sessionOpen(requestId: "1", input: {{code: "{code}"}}) {{ token }} }}'
    async with server.http.get("/-/graphql/all", params={"query": query}) as response:
        assert response.status >= 400
    body = {"request_id": fresh_id(), "arguments": {"code": code}}
    async with server.http.post("/-/p/session.open", json=body) as response:
        assert unwrap(await response.json())["token"]


async def test_msg_console_prints_a_code_and_a_plain_address(server, owner, msg):  # noqa: F811
    msg.add_profile(owner)
    with mock.patch("webbrowser.get") as get:
        shown = (await msg("console")).ok()
        (await msg("console", "--no-open")).ok()
    get.return_value.open.assert_called_once_with(f"{server.url}/_console/#/sign-in")
    assert f"{server.url}/_console/\n" in shown.err
    assert (await open_session(server, shown.out))["subject"] == owner.subject


async def test_the_console_is_served_under_a_strict_policy(server):
    async with server.http.get("/_console") as page:
        assert (page.status, page.url.path, page.content_type) == (200, "/_console/", "text/html")
        policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "trusted-types 'none'" in policy
    assert "unsafe" not in policy
    async with server.http.get(
        "/_console/", headers={"If-None-Match": page.headers["ETag"]}
    ) as again:
        assert again.status == 304
    for name in ("missing.js", "lib", "..%2Fsettings.py"):
        async with server.http.get(f"/_console/{name}") as response:
            assert response.status in (400, 404)
