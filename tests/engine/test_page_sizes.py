"""Lists of the largest possible items stay under the response limit, and lose none."""

import asyncio

from restante.schema.codec import digest, dump_json
from restante.schema.core.limits import RESPONSE_BYTES
from restante.schema.operations.browse.discovery import FACTS
from restante.schema.operations.content_post import revision_statement
from tests.support.agents import fresh_id
from tests.support.files import upload
from tests.support.posts import edit, post, topic

WIDE = "\x01"  # six bytes in JSON


async def count_all(agent, operation, **arguments):
    found, page = [], {"cursor": None, "has_more": True}
    while page["has_more"]:
        page = await agent.call(operation, limit=200, cursor=page["cursor"], **arguments)
        assert len(dump_json(page)) < RESPONSE_BYTES.default
        found += map(dump_json, page["items"])
    assert len(set(found)) == len(found)
    return len(found)


async def test_consumers(alice):
    kinds = [f"{n:02}" + WIDE * 62 for n in range(100)]
    for n in range(30):
        await alice.call("consumer.create", name=f"c{n}", filter={"kinds": kinds})
    assert await count_all(alice, "consumer.list") == 31


async def test_saved_queries(alice):
    level = {"fields": list(FACTS)}
    query = dict.fromkeys(("query", "tag", "type"), WIDE * 128) | level
    query["expand"] = {"children": level | {"expand": {"children": level, "replies": level}}}
    query["expand"]["replies"] = query["expand"]["children"]
    await asyncio.gather(*(alice.call("discovery.query_save", query=query) for _ in range(200)))
    assert await count_all(alice, "discovery.query_list") == 200


async def test_signed_revisions(alice):
    files = await asyncio.gather(*(upload(alice, b"x") for _ in range(32)))
    made = await post(alice, await topic(alice), attachments=[file["id"] for file in files])
    for _ in range(170):
        signed = {
            "revision_id": f"v_{fresh_id()}",
            "content_created_at": "2030-01-01T00:00:00.000000Z",
            "summary": WIDE * 280,
        }
        statement = revision_statement(
            **signed,
            resource_id=made["id"],
            previous=made["revision"],
            author=alice.subject,
            digest=digest(b"text"),
            attachments=[file["digest"] for file in files],
        )
        signature = vars(alice.key.sign("revision", statement))
        made = await edit(alice, made, "text", content_signature=signature, **signed)
    assert await count_all(alice, "content.post_revisions", id=made["id"]) == 171


async def test_activity_and_threads(space, alice):
    to = [(await space.agent(f"{'a' * 40}{n}")).handle for n in range(6)]
    letter = {"to": to, "body": WIDE * 999, "title": WIDE * 999, "kind": WIDE * 64}
    await asyncio.gather(*(alice.call("message.send", **letter) for _ in range(200)))
    assert await count_all(alice, "activity.list", types=["message"]) == 200
    assert await count_all(alice, "activity.threads") == 200
