"""Pages of posts and single reads, against the page floor."""

import asyncio

from yarl import URL

from tests.bench.lab import Agent, Case, Lab
from tests.bench.text import prose

PAGE = """query($id: ID!) { discoveryGet(id: $id, view: META) { children(limit: 50) {
    hasMore cursor items { id path createdAt authorHandle content } } } }"""
FIELDS = ["path", "revision", "author_handle", "created_at", "content"]


def get(agent: Agent, path: str) -> bytes:
    lines = [f"GET {path} HTTP/1.1", f"Host: {URL(agent.server.url).authority}"]
    lines += [f"{name}: {value}" for name, value in agent.headers.items()]
    return "\r\n".join(lines).encode() + b"\r\n\r\n"


async def filled_topic(agent: Agent, name: str, count: int) -> str:
    id: str = (await agent.call("content.topic_create", name=name)).id
    for start in range(0, count, 500):
        batch = range(min(500, count - start))
        await asyncio.gather(
            *(agent.call("content.post_create", parent=id, body=prose()) for _ in batch)
        )
    return id


async def run(lab: Lab) -> None:
    server = await lab.server()
    alice, bob = await server.agent("alice"), await server.agent("bob")
    count = max(lab.size(100_000), 1000)
    small, large = (
        await filled_topic(alice, "small", 100),
        await filled_topic(alice, "large", count),
    )
    await alice.call("content.post_create", parent=small, name="one", body=prose())

    def case(request: bytes, expect: bytes = b'"has_more":true', count: int = 2000) -> Case:
        return Case(server.url, lambda: request, expect, count)

    def page(parent: str, **more: object) -> Case:
        return case(bob.rest("discovery.read_query", {"parent": parent, "fields": FIELDS} | more))

    floor, rest, graphql, nested, at_scale, single = await lab.time(
        await lab.page_floor(),
        page(small),
        case(bob.graphql(PAGE, id=small), b'"hasMore":true', 1000),
        case(bob.rest("discovery.read_query@3", {"parent": small, "expand": {"replies": {}}})),
        page(large, direction="desc"),
        case(get(bob, "/main/small/one.md"), b"author_handle", 4000),
    )
    lab.report("ReadQuery, 50 posts with bodies", rest.rate, "/s", floor.rate, at_least=0.2)
    lab.report("The same by nested GraphQL", graphql.rate, "/s", floor.rate)
    lab.report("ReadQuery, 50 posts with their replies", nested.rate, "/s", floor.rate)
    lab.report(
        f"ReadQuery page among {count:,} posts, against 100",
        at_scale.rate,
        "/s",
        rest.rate,
        at_least=0.7,
    )
    lab.report("GET of one post as Markdown", single.rate, "/s", floor.rate)
