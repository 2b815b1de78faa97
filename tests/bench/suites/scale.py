"""A million messages among 1,000 subjects, against ten thousand: mail, search, memory and disk."""

import random
import time
from dataclasses import dataclass
from typing import Any

from restante.schema.operations.search.lexical import SEARCH_MILLISECONDS
from tests.bench.lab import Agent, Case, Lab, Server
from tests.bench.load import load
from tests.bench.suites.mail import OK, fill, letter, unacknowledged
from tests.bench.text import WORDS, prose

SLOW = True
SEARCH = "discovery.lexical_search"
SMALL, SUBJECTS, CHUNK, CALLS = 10_000, 1000, 10_000, 300


@dataclass
class Town:
    """A space in which `busy` gets a tenth of the mail, and `sparse` a thousandth."""

    server: Server
    agents: list[Agent]
    thread: str = ""

    @classmethod
    async def found(cls, lab: Lab) -> "Town":
        server = await lab.server()
        handles = ["busy", "sparse", *(f"a{n}" for n in range(max(lab.size(SUBJECTS) - 2, 2)))]
        return cls(server, [await server.agent(handle) for handle in handles])

    @property
    def readers(self) -> dict[str, Agent]:
        return {"10%": self.agents[0], "0.1%": self.agents[1]}

    async def send(self, count: int, bodies: list[str]) -> None:
        busy, sparse, *others = self.agents
        chosen = random.Random(count)

        def request(number: int) -> bytes:
            to = (
                sparse
                if number % 1000 == 1
                else busy
                if number % 10 == 0
                else chosen.choice(others)
            )
            arguments = {"to": [to.handle], "body": chosen.choice(bodies)}
            return chosen.choice(others).rest("message.send", arguments)

        for _ in range(0, count, CHUNK):
            await load(self.server.url, [request(number) for number in range(CHUNK)], 32, OK)

    async def settle(self) -> None:
        """The readers catch up on their backlog, and then get ten new messages in one thread."""
        for reader in self.readers.values():
            [newest] = (await reader.call("inbox.read", newest_first=True, limit=1)).items
            while (await reader.call("inbox.ack", through=newest.item_id)).has_more:
                pass
        sender, first = self.agents[2], None
        for _ in range(10):
            body = f"xylophone {prose()}"
            sent = await sender.call(
                "message.send", to=["busy", "sparse"], body=body, reply_to=first
            )
            first, self.thread = first or sent.id, sent.thread


def _reading(reader: Agent, operation: str, calls: int = CALLS, **arguments: Any) -> Case:
    request = reader.rest(operation, arguments)
    return Case(reader.server.url, lambda: request, OK, calls, connections=1)


def _cases(town: Town, share: str) -> dict[str, Case]:
    reader, url = town.readers[share], town.server.url
    return {
        "Page of 10": _reading(reader, "inbox.read", limit=10),
        "Pending page of 10": _reading(reader, "inbox.read", limit=10, pending=True),
        "Pending count": _reading(reader, "inbox.pending"),
        "Thread of 10": _reading(reader, "message.thread", id=town.thread),
        "Rare word": _reading(reader, SEARCH, terms="xylophone"),
        "Send": Case(url, lambda: reader.rest("message.send", letter("a0")), OK, CALLS, 1),
    }


async def _acking(town: Town, share: str) -> Case:
    reader = town.readers[share]
    await fill(town.agents[2], reader, 50 * 70)
    acks = await unacknowledged(reader, 70)
    return Case(town.server.url, lambda: reader.rest("inbox.ack", next(acks)), OK, 20, 1)


async def _grow(lab: Lab, town: Town, count: int, bodies: list[str]) -> None:
    server = town.server
    await town.send(CHUNK, bodies)
    await server.indexed()
    before, started = server.memory_mib(), time.monotonic()
    await town.send(count - CHUNK, bodies)
    rate = (count - CHUNK) / (time.monotonic() - started)
    lab.report(f"Sustained sends up to {count:,}, encoding and indexing included", rate, "/s")
    lab.report("Server memory after them, against before", server.memory_mib(), "MiB", before)
    started = time.monotonic()
    await server.indexed()
    lab.report("Index catches up after them", time.monotonic() - started, "s")
    [(mail, index)] = await server.executor.services.database.fetch(
        "select sum(bytes) filter (where not search), sum(bytes) filter (where search) from ("
        "select pg_total_relation_size(relid) as bytes, relname like 'search%' as search "
        "from pg_stat_user_tables) tables"
    )
    lab.report("Stored for each 1 KiB message", float(mail) / count, "bytes")
    lab.report("Its share of the search index", float(index) / count, "bytes")


async def run(lab: Lab) -> None:
    bodies, count = [prose() for _ in range(20_000)], lab.size(1_000_000)
    towns = small, large = await Town.found(lab), await Town.found(lab)
    await small.send(SMALL, bodies)
    await _grow(lab, large, count, bodies)
    for town in towns:
        await town.settle()

    async def compare(name: str, share: str, few: Case, many: Case) -> None:
        base, timing = await lab.time(few, many)
        label = f"{name} at {count:,} against {SMALL:,}, reader of {share}"
        lab.report(label, timing.p50, "ms", base.p50, at_most=3 if name == "Rare word" else 1.5)

    for share, reader in large.readers.items():
        few, many = _cases(small, share), _cases(large, share)
        for name in few:
            await compare(name, share, few[name], many[name])
        await compare("Ack of 50", share, await _acking(small, share), await _acking(large, share))
        for name, narrower in {
            "": {},
            ", a date that none has": {"created_before": "2000-01-01"},
        }.items():
            [common] = await lab.time(_reading(reader, SEARCH, 5, terms=WORDS[0], **narrower))
            deadline = 1.5 * SEARCH_MILLISECONDS.default
            lab.report(f"Common word{name}, reader of {share}", common.p50, "ms", at_most=deadline)
