"""Bytes kept in PostgreSQL, with indexes, and a simulated year under retention.

It runs an Executor in this process, on a clock that it moves by days.
"""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from statistics import median
from typing import Any
from unittest import mock

from restante.app.server.runtime import open_executor
from restante.app.server.settings import Settings
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.sweeping import sweep_spaces
from restante.resolvers.search.indexer import index_the_feed
from restante.schema.core.registry import REGISTRY
from tests.bench.lab import Lab, fresh_id
from tests.bench.text import prose

DAY = 24 * 3600
SIZES = """select relname, pg_total_relation_size(oid) from pg_class
    where relkind = 'r' and relnamespace = current_schema()::regnamespace"""
SPENT = "select coalesce(sum(octet_length(entries)), 0) / 16 from spent_requests"

Caller = Callable[..., Awaitable[Any]]


@dataclass
class Store:
    """A new database with the space /main."""

    executor: Executor = field(init=False)
    days: float = 0

    @classmethod
    async def open(cls, lab: Lab) -> "Store":
        store, data = cls(), lab.folder / fresh_id()
        url = await lab.database()
        settings = Settings(database_url=url, data=data, rate_limit=0, embedding_model="none")
        with mock.patch.dict(os.environ, MSG_CONFIG_DIR=str(data / "config")):
            opening = open_executor(settings, store.now)
            store.executor = await lab.stack.enter_async_context(opening)
        await store.root("root.space_add", name="main")
        return store

    def now(self) -> datetime:
        return datetime.now(UTC) + timedelta(days=self.days)

    async def root(self, operation: str, /, **arguments: Any) -> Any:
        return (await self.executor.call_root(REGISTRY.find(operation), arguments)).unwrap()

    async def agent(self, handle: str, role: str = "member") -> Caller:
        await self.root("root.agent_add", space="main", handle=handle, role=role)
        issued = await self.root("root.token_add", subject=handle, ttl_seconds=3650 * DAY)

        async def call(operation: str, /, **arguments: Any) -> Any:
            request = {"token": issued.token, "request_id": fresh_id()}
            found = REGISTRY.find(operation)
            return (await self.executor.call(found, arguments, **request)).unwrap()

        return call

    async def sweep(self, after_days: float) -> None:
        self.days += after_days
        await sweep_spaces(self.executor)

    async def sizes(self, *, rewritten: bool = False) -> dict[str, int]:
        """After a vacuum, which leaves free room in the files. `rewritten` leaves none."""
        while await index_the_feed(self.executor):
            pass
        database = self.executor.services.database
        tables = ", ".join(name for name, _ in await database.fetch(SIZES))
        await database.fetch(f"vacuum {'full' * rewritten} {tables}")
        return dict(map(tuple, await database.fetch(SIZES)))

    async def size(self, *, rewritten: bool = False, index: bool = True) -> int:
        sizes = await self.sizes(rewritten=rewritten)
        return sum(size for name, size in sizes.items() if index or not name.startswith("search_"))


async def _repeat(count: int, work: Callable[[], Awaitable[object]], at_once: int = 25) -> None:
    for start in range(0, count, at_once):
        await asyncio.gather(*(work() for _ in range(min(at_once, count - start))))


async def _passing(lab: Lab) -> None:
    store, count = await Store.open(lab), max(lab.size(4000), 500)
    alice = await store.agent("alice")

    async def measure(case: str, work: Callable[[], Awaitable[object]], days: float) -> None:
        before = await store.size(rewritten=True)
        await _repeat(count, work)
        await store.sweep(days)
        kept = await store.size(rewritten=True) - before
        lab.report(case, max(kept, 0) // count, "bytes", at_most=0)

    lease = await alice("lease.acquire", patterns=["a"])
    await store.sweep(0)
    await measure("A lease renewal, a week later", lambda: alice("lease.renew", id=lease.id), 7)
    await measure("An empty `inbox.claim`", lambda: alice("inbox.claim"), 0)
    token = "A token, a week after it expired"
    await measure(token, lambda: alice("identity.token_create", ttl_seconds=60), 7)

    await _repeat(count, lambda: alice("message.send", to=["alice"], body="a"))
    for name in ("first", "second"):  # the first gives empty tables their first pages
        before = await store.size(rewritten=True)
        await alice("consumer.create", name=name)
        await alice("consumer.disable", name=name)
        await store.sweep(0)
    kept = await store.size(rewritten=True) - before
    lab.report("An item of a disabled consumer", max(kept, 0) // count, "bytes", at_most=0)


async def _appends(lab: Lab) -> None:
    store, count = await Store.open(lab), max(lab.size(2010), 402)
    alice = await store.agent("alice")

    async def append(text: str = "thirteen more") -> None:
        await alice("memory.write", collection="notes", items=[{"path": "a.md", "append": text}])

    async def read_seconds(revision: int) -> float:
        started = time.perf_counter()
        await alice("memory.read", collection="notes", paths=["a.md"], revision=revision)
        return time.perf_counter() - started

    await append(prose(100 * 1024))
    before = await store.size(index=False)
    await _repeat(count, append, at_once=1)
    kept = await store.size(index=False) - before
    lab.report("A 13-byte append to a 100 KiB note", kept / count, "bytes", at_most=4000)
    [(longest,)] = await store.executor.services.database.fetch(
        "select revision from memory_versions order by appends desc nulls last limit 1"
    )
    times = [(await read_seconds(1), await read_seconds(longest)) for _ in range(200)]
    whole, joined = (1000 * median(column) for column in zip(*times, strict=True))
    lab.report("Reading its slowest revision, against a whole one", joined, "ms", whole, at_most=3)


async def _exchange(alice: Caller, bob: Caller) -> None:
    await alice("message.send", to=["bob"], body=prose(1024))
    [claimed] = (await bob("inbox.claim")).items
    await bob("inbox.ack", items=[{"item_id": claimed.item.item_id, "stage": "processed"}])


async def _mail(lab: Lab) -> None:
    store, count = await Store.open(lab), lab.size(10_000)
    alice, bob = await store.agent("alice", "owner"), await store.agent("bob")
    before = await store.sizes(rewritten=True)
    await _repeat(count, lambda: _exchange(alice, bob))
    for when, days in (("at once", 0), ("a week later", 7)):
        await store.sweep(days)
        sizes = await store.sizes(rewritten=days > 0)
        each = {name: (size - before[name]) / count for name, size in sizes.items()}
        index = sum(size for name, size in each.items() if name.startswith("search_"))
        case = f"A 1 KiB message, claimed and acked, {when}"
        lab.report(case, sum(each.values()), "bytes", at_most=4000)
        lab.report("The same without the word index", sum(each.values()) - index, "bytes")

    await alice("retention.set", mail_seconds=DAY)
    started, waits = time.perf_counter(), []
    sweep = asyncio.create_task(store.sweep(30))
    while not sweep.done():
        sent = time.perf_counter()
        await alice("message.send", to=["bob"], body="meanwhile")
        waits.append(time.perf_counter() - sent)
        await asyncio.sleep(0.005)
    await sweep
    lab.report("Sweeping them away", count / (time.perf_counter() - started), "messages/s")
    lab.report("The slowest send meanwhile", 1000 * max(waits), "ms")


async def _shared_memory(lab: Lab) -> None:
    store, readers, count = await Store.open(lab), 1600, max(lab.size(1000), 100)
    alice = await store.agent("alice")
    for number in range(readers):
        await store.root("root.agent_add", space="main", handle=f"reader{number}")

    async def write() -> None:
        await alice("memory.write", collection="notes", items=[{"path": "a.md", "append": "a"}])

    await write()
    await alice("grant.set", id="@alice/memory/notes", to="*", access="read")
    await store.size()  # a table's first vacuum adds maps to it
    before = await store.size()
    await write()
    first = await store.size()
    await _repeat(count - 1, write, at_once=1)
    case = f"A one-byte write to memory shared with {readers:,}, mean of the first {count:,}"
    lab.report(case, (await store.size() - before) / count, "bytes", at_most=20_000)
    lab.report("The first of them, which notes who listens", first - before, "bytes")


async def _year(lab: Lab) -> None:
    """Mail, tasks, memory, leases and tokens, with a sweep and a vacuum after each step."""
    store, (step, each) = await Store.open(lab), (15, 25) if lab.quick else (3, 100)
    alice, bob = await store.agent("alice", "owner"), await store.agent("bob")
    await alice("retention.set", mail_seconds=30 * DAY, history_seconds=30 * DAY)

    async def work(number: int) -> None:
        task = await alice("task.create", title="A task", body=prose(200), to=["bob"])
        await bob("task.claim", id=task.id)
        lease = await bob("lease.acquire", patterns=["src"])
        await bob("lease.renew", id=lease.id)
        await bob("lease.release", id=lease.id)
        await bob("task.update", id=task.id, state="done", note=prose(200))
        await bob("identity.token_create", ttl_seconds=3600)
        text = {"path": f"{number}.md", "text": prose(1024)}
        newest = (await bob("memory.get", collection="notes")).revision
        await bob(
            "memory.publish",
            collection="notes",
            mode="delta",
            items=[text],
            expected_revision=newest,
        )

    await bob("memory.create", name="notes")
    totals, spent = [], 0
    for _ in range(0, 365, step):
        await _repeat(each, lambda: _exchange(alice, bob))
        for number in range(each // 10):
            await work(number)
        news = (await alice("inbox.read", pending=True, limit=200)).items
        await alice("inbox.ack", items=[{"item_id": i.item_id, "stage": "processed"} for i in news])
        await store.sweep(step)
        sizes = await store.sizes()
        spent = sizes.pop("spent_requests")
        totals.append(sum(sizes.values()))
    end, middle = totals[-1] / 2**20, totals[len(totals) // 2] / 2**20
    case = "A year under 30 days' retention, without spent ids, against its middle"
    lab.report(case, end, "MiB", middle, at_most=1.1)
    [(ids,)] = await store.executor.services.database.fetch(SPENT)
    lab.report(f"Each of its {ids:,} spent request ids, for good", spent / ids, "bytes")


async def run(lab: Lab) -> None:
    for part in (_passing, _appends, _mail, _shared_memory, _year):
        await part(lab)
