"""Refreshing and expiry, on several servers and on a database that goes back."""

import asyncio
from dataclasses import replace

import pytest

from restante.schema.operations.oauth import consent
from tests.support.agents import refused
from tests.support.apps import approve
from tests.support.console import sign_in
from tests.support.newcomers import signed
from tests.support.snapshots import take_snapshot

GRACE = consent.GRACE_SECONDS.default


@pytest.fixture
async def server(new_server):
    return await new_server()


async def app_rows(server):
    fetch = server.executor.services.database.fetch
    return (await fetch("select count(*) from credentials where purpose = 'app'"))[0][0]


async def test_refresh_survives_parallel_use_and_a_late_replay_ends_the_app(
    server, new_server, owner, app
):
    there = replace(app, server=await new_server(clock=server.clock))
    first = await there.redeem(await app.code(owner))
    answers = await asyncio.gather(*(each.refresh(first) for each in [app, there] * 4))
    for tokens in answers:
        await there.tool(tokens)
    third = await app.refresh(answers[0])
    slow = await there.refresh(first)  # two generations behind, but within its grace

    server.clock.advance(GRACE + 1)
    fourth = await app.refresh(slow)
    await app.tool(await there.refresh(third))
    assert await app_rows(server) == 1
    assert (await app.refresh(fourth, resource="https://x.example"))["error"] == "invalid_target"
    await app.tool(fourth)

    assert (await there.refresh(answers[-1]))["error"] == "invalid_grant"
    with refused("credential_revoked"):
        await app.tool(fourth)
    assert (await app.refresh(fourth))["error"] == "invalid_grant"


async def test_of_two_servers_only_one_redeems_a_code(server, new_server, owner, app):
    there, code = replace(app, server=await new_server()), await app.code(owner)
    answers = await asyncio.gather(app.redeem(code), there.redeem(code))
    assert sorted("access_token" in answer for answer in answers) == [False, True]


async def test_everything_expires(server, owner, app):
    request, session, code = await app.request(), await sign_in(owner), await app.code(owner)
    tokens = await app.connect(owner, create=False, ttl_seconds=6000)
    server.clock.advance(consent.ACCESS_SECONDS.default + 1)
    assert (await app.redeem(code))["error"] == "invalid_grant"
    with refused("invalid_authorization_request"):
        await approve(owner, request, "late")
    with refused("credential_ceiling", "handle"):
        await session.call("oauth.approve", request=await app.request(), handle="owner")
    await (await sign_in(owner)).call("oauth.approve", request=await app.request(), handle="owner")

    with refused("credential_expired"):
        await app.tool(tokens)
    tokens = await app.refresh(tokens, scope="offline_access")
    assert tokens["expires_in"] < 2400
    await app.tool(tokens)
    server.clock.advance(2400)
    assert (await app.refresh(tokens))["error"] == "invalid_grant"


async def test_codes_are_bounded_and_cleaned_up(server, owner, app):
    request = await app.request()
    for n in range(consent.OPEN_CODES.default):
        await approve(owner, request, create=n == 0)
    with refused("rate_limited"):
        await approve(owner, request, create=False)
    server.clock.advance(consent.CODE_SECONDS.default)
    await approve(owner, request, create=False)
    assert await app_rows(server) == 2  # this one, and the one that added the agent


async def test_a_restore_signs_nobody_out_and_lets_nobody_back_in(server, owner, app):
    kept, revoked, replayed = [await app.connect(owner, handle=name) for name in ("a1", "a2", "a3")]
    put_back = await take_snapshot(server)
    lost = await app.connect(owner, handle="a4")
    newest = await app.refresh(await app.refresh(kept))
    id = (await app.tool(revoked))["credential_id"]
    await signed(owner, "member.revoke", {"credential_id": id})
    await app.refresh(replayed)
    server.clock.advance(GRACE + 1)
    await app.refresh(replayed)

    await put_back()
    await app.tool(await app.refresh(newest))
    for tokens in revoked, replayed, lost:
        assert (await app.refresh(tokens))["error"] == "invalid_grant"
    for tokens in revoked, replayed:
        with refused("credential_revoked"):
            await app.tool(tokens)
    assert (await app.refresh(kept))["error"] == "invalid_grant"
