"""What the index of words costs for a message, and what topics cost a search."""

import asyncio
import random
from collections.abc import Callable
from pathlib import Path

from tests.bench.lab import Agent, Case, Lab
from tests.bench.suites.mail import OK
from tests.bench.text import prose

MANUAL = Path(__file__).parents[3] / "docs"
TABLES = "search_entries, search_blocks, search_topics, search_progress"
AT_ONCE = 250


def _from_the_manual() -> Callable[[], str]:
    text = "\n".join(page.read_text() for page in sorted(MANUAL.glob("guides/*.md")))
    chance = random.Random(1)
    return lambda: text[(start := chance.randrange(len(text) - 1024)) : start + 1024]


async def _mail(lab: Lab, kind: str, body: Callable[[], str]) -> None:
    """The index is emptied once the mail is sent, so all that the server then does is index it."""
    server, count = await lab.server(), max(lab.size(40_000), AT_ONCE)
    alice, database = await server.agent("alice"), server.executor.services.database
    await server.agent("bob")
    for _ in range(0, count, AT_ONCE):
        sends = (alice.call("message.send", to=["bob"], body=body()) for _ in range(AT_ONCE))
        await asyncio.gather(*sends)
    await server.indexed()
    await database.fetch(f"truncate {TABLES}")
    spent = server.cpu_meter()
    await alice.call("message.send", to=["bob"], body=body())
    await server.indexed()
    lab.report(f"CPU to index 1 KiB of {kind}", 1000 * spent() / count, "ms", at_most=0.5)
    [(size,)] = await database.fetch("select pg_total_relation_size('search_entries')")
    lab.report(f"Stored for 1 KiB of {kind}", size / count, "bytes", at_most=1200)


async def _among_topics(lab: Lab, count: int, post: str | None) -> Agent:
    """A reader of a space with that many topics, of which one in 100 is closed to it."""
    server = await lab.server()
    alice, bob = await server.agent("alice"), await server.agent("bob")

    async def add(number: int) -> None:
        closed = {"visibility": "private"} if number % 100 == 99 else {}
        topic = await alice.call("content.topic_create", name=f"t{number}", **closed)
        if body := post if number else "xylophone":
            await alice.call("content.post_create", parent=topic.id, body=body)

    for start in range(0, count, AT_ONCE):
        await asyncio.gather(*map(add, range(start, min(start + AT_ONCE, count))))
    return bob


async def _topics(lab: Lab) -> None:
    count = lab.size(6000)
    readers = {
        "one topic": await _among_topics(lab, 1, None),
        f"{count:,} empty topics": await _among_topics(lab, count, None),
        f"{count:,} topics with posts": await _among_topics(lab, count, "hello"),
    }

    def asking(reader: Agent, operation: str) -> Case:
        request = reader.rest(operation, {"terms": "xylophone"})
        return Case(reader.server.url, lambda: request, OK, 400, connections=1)

    for operation in ("search.query", "discovery.lexical_search"):
        base, *timings = await lab.time(*(asking(r, operation) for r in readers.values()))
        for case, timing in zip(list(readers)[1:], timings, strict=True):
            name = f"`{operation}` among {case}, against one"
            lab.report(name, timing.p50, "ms", base.p50, at_most=1.5)


async def run(lab: Lab) -> None:
    await _mail(lab, "made-up prose", prose)
    await _mail(lab, "this manual", _from_the_manual())
    await _topics(lab)
