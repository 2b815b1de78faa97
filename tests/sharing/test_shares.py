from dataclasses import replace
from functools import partial

from tests.support.agents import Space, refused, unwrap
from tests.support.files import upload
from tests.support.newcomers import signed, unproven


async def link_to(agent, id, **arguments):
    made = await agent.call("share.create", id=id, **arguments)
    return made, partial(unproven, agent.server, "share.read", token=made["token"])


async def notes_of(agent):
    notes = (await agent.call("memory.create", name="notes"))["id"]
    items = [{"path": name, "text": f"text of {name}"} for name in ("a.md", "b.md")]
    await agent.call(
        "memory.publish", collection=notes, expected_revision=0, mode="delta", items=items
    )
    return notes


async def test_a_link_shows_one_message_to_a_stranger_and_is_no_bearer(server, alice, bob, carol):
    sent, other = await alice.send(bob, "hello", title="Plan"), await alice.send(bob, "private")
    made, read = await link_to(bob, sent["id"])
    shown = await read()
    assert (shown["type"], shown["name"], shown["text"]) == ("message", "Plan", "hello")
    with refused("not_found", "item"):
        await read(item=other["id"])
    with refused("invalid_token"):
        await replace(bob, token=made["token"]).call("message.get", id=sent["id"])
    with refused("not_found"):
        await link_to(carol, sent["id"])
    body = {"arguments": {"token": made["token"]}}
    async with server.http.post("/-/p/share.read", json=body) as response:
        assert bob.subject not in await response.text()


async def test_a_link_to_a_collection_lasts_while_its_maker_can_read(alice, bob):
    notes = await notes_of(alice)
    await alice.call("grant.set", id=notes, to="bob", access="read")
    _, read = await link_to(bob, notes)
    first = await read(limit=1)
    rest = await read(cursor=first["cursor"])
    assert [item["item"] for item in first["items"] + rest["items"]] == ["a.md", "b.md"]
    assert (await read(item="b.md"))["text"] == "text of b.md"
    for item in ("c.md", "../a.md"):
        with refused("not_found", "item"):
            await read(item=item)
    await alice.call("grant.set", id=notes, to="bob", access="none")
    with refused("invalid_share"):
        await read()


async def test_a_link_to_a_post_ends_when_it_is_archived(space, alice):
    source = {"id": (await upload(alice, b"news", "news.md"))["id"]}
    post = await alice.call("content.post_create", parent=f"/{space.name}", source=source)
    _, read = await link_to(alice, post["id"])
    assert (await read())["text"] == "news"
    await alice.call("content.archive", id=post["id"])
    with refused("invalid_share"):
        await read()


async def test_a_link_gives_no_more_than_the_ceiling_of_its_maker(alice, bob):
    sent = await alice.send(bob)
    for ceiling in ({"operations": ["share.*"]}, {"resources": ["@alice/memory"]}):
        with refused("credential_ceiling"):
            await link_to(await alice.with_token(ceiling=ceiling), sent["id"])
    with refused("invalid_argument", "id"):
        await link_to(alice, "@alice")


async def test_a_link_ends_by_time_by_revocation_and_with_its_maker(new_server):
    server = await new_server()
    space = await Space.add(server)
    owner = await space.agent("o", "owner")
    alice, bob = await space.agent("a"), await space.agent("b")
    id = (await alice.send(bob))["id"]
    brief, ending = await alice.with_token(ttl_seconds=60), await alice.with_token()
    links = [await link_to(alice, id, ttl_seconds=60)]
    links += [await link_to(maker, id) for maker in (brief, alice, ending, bob)]
    _, lasting = await link_to(alice, id)

    await alice.call("identity.revoke", credential_id=links[2][0]["credential_id"])
    await space.root("root.revoke", credential_id=ending.credential_id)
    await signed(owner, "member.retire", {"subject": "b"})
    server.clock.advance(61)

    for _, read in links:
        with refused("invalid_share", "token"):
            await read()
    assert (await lasting())["text"] == "hello"
    assert len((await alice.call("identity.credential_list", kind="share"))["items"]) == 1


async def test_a_links_token_is_delivered_once(alice, bob):
    arguments = {"id": (await alice.send(bob))["id"]}
    await alice.request("share.create", arguments, request_id="r")
    with refused("token_delivery_unavailable") as replay:
        unwrap(await alice.request("share.create", arguments, request_id="r"))
    assert replay.value.data.keys() == {"credential_id", "resource", "expires_at"}


async def test_a_link_gives_no_file_that_its_maker_may_not_read(alice, bob):
    sent = await alice.send(bob, attachments=[(await upload(alice, b"bytes"))["id"]])
    maker = await bob.with_token(ceiling={"operations": ["share.create", "message.get"]})
    _, read = await link_to(maker, sent["id"])
    [attachment] = (await read())["items"]
    with refused("credential_ceiling"):
        await read(item=attachment["item"])
