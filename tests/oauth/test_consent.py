"""Whom a person may let an app be, what it then reaches, and how it is listed and ended."""

import pytest

from restante.resolvers.oauth.consent import READING
from restante.schema.core.registry import REGISTRY
from tests.engine.test_every_write import trading
from tests.support.agents import fresh_id, refused
from tests.support.apps import approve
from tests.support.console import open_session, sign_in
from tests.support.newcomers import holding, signed
from tests.support.posts import topic


async def test_an_owner_picks_only_agents_that_it_added_for_apps(space, owner, alice, app):
    second, request = await space.agent("second", "owner"), await app.request()
    for handle in "one", "two", "three", "four":
        await approve(owner, request, handle)
    await signed(owner, "member.set_role", {"subject": "two", "role": "owner"})
    await signed(owner, "member.set", {"subject": "three", "person": True})
    await signed(owner, "member.retire", {"subject": "four"})
    for person, agents, may_create in (
        (owner, ["one"], True),
        (second, [], True),
        (alice, [], False),
    ):
        choices = await (await sign_in(person)).call("oauth.choices", request=request)
        assert choices == {"agents": agents, "may_create": may_create}
        for handle in {"one", "two", "three", "four", "alice", "nobody"} - {*agents, person.handle}:
            with refused("permission_denied", "handle"):
                await approve(person, request, handle, create=False)
    with refused("permission_denied", "create"):
        await approve(alice, request, "five")
    with refused("handle_unavailable"):
        await approve(owner, request, "alice")
    me = await app.tool(await app.connect(owner, handle="@One", create=False))
    assert (me["handle"], me["role"]) == ("one", "member")
    me = await app.tool(await app.connect(alice, handle="alice", create=False))
    assert me["subject"] == alice.subject


async def test_apps_keep_none_of_an_owners_rights_once_it_is_demoted(space, owner, app):
    second = await space.agent("second", "owner")
    apps = [await app.connect(owner, handle="added")]
    apps += [await app.connect(owner, handle="owner", create=False)]
    await signed(second, "member.set_role", {"subject": "owner", "role": "member"})
    assert [(await app.tool(tokens))["role"] for tokens in apps] == ["member", "member"]
    with refused("permission_denied", "handle"):
        await approve(owner, await app.request(), "added", create=False)


async def test_a_token_approves_nothing(owner, app):
    code = (await owner.call("session.offer"))["code"]
    for caller in owner, holding(owner, await open_session(owner.server, code)):
        with refused("credential_ceiling"):
            await caller.call("oauth.approve", request=await app.request(), handle="owner")
    with refused("invalid_authorization_request"):
        await approve(owner, app.client_id)


async def test_it_is_listed_outlasts_the_session_and_ends_when_revoked(owner, app):
    session = await sign_in(owner)
    approval = await session.call(
        "oauth.approve", request=await app.request(), handle="chat", create=True
    )
    tokens = await app.redeem(approval["redirect"].split("code=")[1].split("&")[0])
    await session.call("identity.revoke", credential_id=session.credential_id)
    tokens = await app.refresh(tokens)
    [listed] = (await owner.call("member.credentials", subject="chat", kind="app"))["items"]
    assert (listed["id"], listed["label"]) == (approval["credential_id"], "Chat")
    assert listed["app"]["destination"] == "chat.example"
    assert (listed["app"]["approver"], listed["parent"]) == (owner.subject, owner.key.id)
    assert (await app.tool(tokens))["expires_at"] == listed["expires_at"]

    await signed(owner, "member.revoke", {"credential_id": listed["id"]})
    with refused("credential_revoked"):
        await app.tool(tokens)
    assert (await app.refresh(tokens))["error"] == "invalid_grant"


@pytest.mark.parametrize("how", ["key", "retirement", "access_token", "refresh_token"])
async def test_what_else_ends_it(space, owner, app, how):
    tokens = await app.connect(owner)
    if how == "key":
        await space.root("root.revoke", credential_id=owner.key.id)
    elif how == "retirement":
        await signed(owner, "member.retire", {"subject": "chat"})
    else:
        await app.post("revoke", token=tokens[how], client_id="https://other.example/client")
        await app.tool(tokens)
        await app.post("revoke", token=tokens[how])
    with refused("credential_revoked"):
        await app.tool(tokens)
    assert (await app.refresh(tokens))["error"] == "invalid_grant"


async def test_it_ends_when_its_approver_is_retired(space, owner, app):
    leaver = await space.agent("leaver", "owner")
    theirs, kept = await app.connect(leaver), await app.connect(owner, handle="other")
    await signed(owner, "member.retire", {"subject": "leaver"})
    with refused("credential_revoked"):
        await app.tool(theirs)
    assert (await app.refresh(theirs))["error"] == "invalid_grant"
    await app.tool(kept)


async def test_an_owners_app_that_is_held_to_its_home_manages_nothing(owner, alice, app):
    tokens = await app.connect(owner, handle="owner", create=False, reach="home")
    for operation, arguments in (
        ("retention.set", {"mail_seconds": 10**7}),
        ("secrets.set_policy", {"personal": []}),
        ("member.pause", {"subject": "alice"}),
        *((name, {}) for name in ("secrets.audit", "space.backlog", "space.usage")),
        *((name, {}) for name in ("space.jobs", "space.traffic", "space.webhooks")),
    ):
        call = {"operation": operation, "arguments": arguments, "request_id": fresh_id()}
        with refused("credential_ceiling"):
            await app.tool(tokens, "call", **call)


async def test_a_routine_key_rotation_keeps_it(owner, app):
    tokens = await app.connect(owner)
    arguments = trading(owner) | {"keep_derived": True}
    del arguments["retrying"]
    await signed(owner, "identity.key_rotate", arguments)
    await app.tool(await app.refresh(tokens))


async def test_its_tokens_work_nowhere_else_and_yield_no_others(server, owner, app):
    tokens = await app.connect(owner, handle="owner", create=False)
    headers = {"Authorization": f"Bearer {tokens['access_token']}"}
    async with server.http.post("/-/p/identity.whoami", json={}, headers=headers) as answer:
        assert answer.status == 401
    query = {"query": "{ identityWhoami { handle } }"}
    async with server.http.post("/_read/graphql", json=query, headers=headers) as answer:
        assert "INVALID_TOKEN" in await answer.text()
    with refused("invalid_token"):
        await app.tool({"access_token": tokens["refresh_token"]})
    assert (await app.refresh({"refresh_token": tokens["access_token"]}))[
        "error"
    ] == "invalid_grant"
    for operation in "identity.token_create", "session.offer", "oauth.approve":
        with refused("permission_denied"):
            await app.tool(tokens, "call", operation=operation, request_id=fresh_id())
    id = (await app.tool(tokens))["credential_id"]
    with refused("invalid_argument"):
        await signed(owner, "identity.token_rotate", {"credential_id": id})


@pytest.mark.parametrize(
    ("reach", "sends", "reads_topics"),
    [("everything", True, True), ("home", True, False), ("reading", False, True)],
)
async def test_reach(owner, alice, app, reach, sends, reads_topics):
    post = await alice.call("content.post_create", parent=await topic(alice), body="Agenda")
    tokens = await app.connect(owner, reach=reach)
    await alice.call("message.send", to=["chat"], body="Hello")
    assert (await app.tool(tokens))["peers" if reads_topics else "consumers"]
    assert len((await app.tool(tokens, "inbox"))["items"]) == 1
    writes = [
        ("send", {"to": ["alice"], "body": "Hi"}),
        ("call", {"operation": "memory.create", "arguments": {"name": "notes"}}),
    ]
    for name, arguments in writes:
        if sends:
            await app.tool(tokens, name, request_id=fresh_id(), **arguments)
        else:
            with refused("credential_ceiling"):
                await app.tool(tokens, name, request_id=fresh_id(), **arguments)
    if reads_topics:
        assert "Agenda" in str(await app.tool(tokens, "read", id=post["id"]))
    else:
        with refused("credential_ceiling"):
            await app.tool(tokens, "read", id=post["id"])


def test_reading_names_only_reads():
    assert not any(REGISTRY.find(name).writes for name in READING)


async def test_an_owner_lists_everyones_apps(owner, alice, app):
    await app.connect(owner)
    await app.connect(alice, handle="alice", create=False)
    page = await owner.call("member.credentials", kind="app", limit=1)
    rest = await owner.call("member.credentials", kind="app", cursor=page["cursor"])
    holders = [listed["subject"] for listed in page["items"] + rest["items"]]
    assert len(set(holders)) == len(holders) == 2
    own = await owner.call("member.credentials")
    assert {listed["subject"] for listed in own["items"]} == {owner.subject}
    with refused("permission_denied"):
        await alice.call("member.credentials", kind="app")
