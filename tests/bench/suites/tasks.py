"""Creating, claiming and finishing tasks, against the floor and beside procrastinate."""

import asyncio
import logging
from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any

import aiohttp
import orjson
import procrastinate

from tests.bench.lab import Agent, Lab, Server, fresh_id
from tests.bench.load import Dialogue, converse, post, repeat
from tests.bench.text import prose

Request = Callable[[str, dict[str, Any]], bytes]

_CONNECTIONS = 32


def _task() -> dict[str, Any]:
    return {"title": "Fix the test", "to": ["workers"], "body": prose(1024)}


def _finish(request: Request, claimed: bytes) -> bytes:
    [task] = orjson.loads(claimed)["data"]["items"]
    return request("task.update", {"id": task["id"], "state": "done"})


def _lives(maker: Request, worker: Request, count: int) -> Dialogue:
    """Each claim follows a create, so it always finds a task."""
    for _ in range(count):
        yield maker("task.create", _task())
        yield _finish(worker, (yield worker("task.claim", {})))


async def _team(server: Server, space: str, size: int) -> tuple[Agent, list[Agent]]:
    await server.root("root.space_add", name=space)
    planner = await server.agent("planner", space)
    workers = [await server.agent(f"w{number}", space) for number in range(size)]
    await planner.call("group.set", name="workers", members=[each.handle for each in workers])
    return planner, workers


async def _rate(url: str, maker: Request, workers: list[Request], count: int) -> float:
    each = max(count // _CONNECTIONS, 1)
    dialogues = [_lives(maker, workers[n % len(workers)], each) for n in range(_CONNECTIONS)]
    return (await converse(url, dialogues)).rate / 3


async def _procrastinate(lab: Lab, count: int) -> float:
    """As a library, with no HTTP or authentication: defer each job, then run them all."""
    logging.getLogger("procrastinate").setLevel(logging.ERROR)
    connector = procrastinate.PsycopgConnector(conninfo=await lab.database(), max_size=20)
    app = procrastinate.App(connector=connector)

    @app.task(name="work")
    async def work(body: str) -> None:
        pass

    async def defer(bodies: list[str]) -> None:
        for body in bodies:
            await work.defer_async(body=body)

    async with app.open_async():
        await app.schema_manager.apply_schema_async()
        bodies, started = [prose(1024) for _ in range(count)], perf_counter()
        await asyncio.gather(*(defer(bodies[n::_CONNECTIONS]) for n in range(_CONNECTIONS)))
        await app.run_worker_async(
            concurrency=_CONNECTIONS, wait=False, install_signal_handlers=False
        )
        seconds = perf_counter() - started
        assert len(list(await app.job_manager.list_jobs_async(status="succeeded"))) == count
    return count / seconds


async def whole_lives(lab: Lab, server: Server) -> None:
    floor_url, count = await lab.floor_url(), lab.size(3200)
    planner, workers = await _team(server, "lives", 4)

    def bare(operation: str, arguments: dict[str, Any]) -> bytes:
        return post(floor_url, f"/{operation}", {"request_id": fresh_id(), "arguments": arguments})

    rounds = []
    for share in lab.rounds:
        await server.indexed()
        floor = await _rate(floor_url, bare, [bare], int(2 * count * share))
        ours = await _rate(server.url, planner.rest, [w.rest for w in workers], int(count * share))
        rounds.append((floor, ours))
    floor, ours = map(median, zip(*rounds[1:], strict=True))
    lab.report("Create, claim and finish a task", ours, "/s", floor, at_least=0.35)
    await server.indexed()
    lab.report("The same, against procrastinate", ours, "/s", await _procrastinate(lab, count))


async def _add_tasks(planner: Agent, count: int) -> None:
    for start in range(0, count, 1000):
        tasks = [{"title": "Open", "priority": n % 5} for n in range(min(1000, count - start))]
        await planner.call("task.create", to=["workers"], tasks=tasks)


async def among_many(lab: Lab, server: Server) -> None:
    """Each claim gives its task back, so the number of open ones stays."""

    def claims(worker: Agent, count: int, latencies: list[float]) -> Dialogue:
        for _ in range(count):
            request, started = worker.rest("task.claim", {}), perf_counter()
            [task] = orjson.loads((yield request))["data"]["items"]
            latencies.append(1000 * (perf_counter() - started))
            yield worker.rest("task.update", {"id": task["id"], "state": "ready"})

    latencies: list[tuple[Agent, list[float]]] = []
    for size in (100, lab.size(100_000)):
        planner, [worker] = await _team(server, f"open{size}", 1)
        await _add_tasks(planner, size)
        latencies.append((worker, []))
    await server.indexed()
    for share in lab.rounds:
        for worker, taken in latencies:
            await converse(server.url, [claims(worker, int(lab.size(400) * share), taken)])
    few, many = (median(taken) for _, taken in latencies)
    lab.report("A claim among 100,000 open tasks, against 100", many, "ms", few, at_most=1.5)


async def _beside_waiters(
    server: Server, planner: Agent, workers: list[Agent], count: int
) -> float:
    """Milliseconds for a task from its creation to its end, one task at a time."""
    async with aiohttp.ClientSession(server.url, connector=aiohttp.TCPConnector(limit=0)) as http:
        finished: asyncio.Queue[None] = asyncio.Queue()

        async def call(agent: Agent, operation: str, **arguments: Any) -> Any:
            body = {"request_id": fresh_id(), "arguments": arguments}
            async with http.post(f"/-/p/{operation}", json=body, headers=agent.headers) as answer:
                return (await answer.json())["data"]

        async def work(worker: Agent) -> None:
            while True:
                for task in (await call(worker, "task.claim", wait=50))["items"]:
                    await call(worker, "task.update", id=task["id"], state="done")
                    finished.put_nowait(None)

        async def one_task() -> None:
            await call(planner, "task.create", **_task())
            await finished.get()

        working = [asyncio.create_task(work(worker)) for worker in workers]
        await repeat(one_task, len(workers))  # so that each has connected and waits
        timing = await repeat(one_task, count)
        for each in working:
            each.cancel()
    return 1000 / timing.rate


async def with_waiters(lab: Lab, server: Server) -> None:
    teams = [await _team(server, f"waiting{size}", size) for size in (2, 200)]
    rounds = [
        [await _beside_waiters(server, *team, int(lab.size(400) * share)) for team in teams]
        for share in lab.rounds
    ]
    few, many = map(median, zip(*rounds[1:], strict=True))
    lab.report("A task with 200 waiting workers, against 2", many, "ms", few, at_most=1.1)


async def run(lab: Lab) -> None:
    server = await lab.server()
    await whole_lives(lab, server)
    await with_waiters(lab, server)
    await among_many(lab, server)
