import argparse
import asyncio
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import aiohttp
import uvloop

from tests.chaos import team, workload
from tests.chaos.checker import ANSWERS, PROMISES, Finding, check
from tests.chaos.client import Client
from tests.chaos.cluster import CITUS_FAULTS, DISTRIBUTING, distribute
from tests.chaos.disk import DISK_FAULTS, small_disk
from tests.chaos.faults import FAULTS
from tests.chaos.history import History
from tests.chaos.stage import Stage, open_stage
from tests.support.citus import WORKERS

_FAULT_SECONDS = 120
_CAST = (*workload.WRITERS, *workload.READERS, team.PLANNER, *team.WORKERS, *team.SCHEDULERS)


async def inject(stage: Stage, history: History, options: argparse.Namespace) -> Counter[str]:
    """Every fault once a round, in a seeded order, spread evenly over the writes."""
    dice, injected = random.Random(options.seed), Counter[str]()
    faults = DISK_FAULTS if options.disk else CITUS_FAULTS if WORKERS else FAULTS
    plan = [name for _ in range(options.rounds) for name in dice.sample(list(faults), len(faults))]
    if WORKERS:
        faults, plan = faults | {DISTRIBUTING: distribute}, [DISTRIBUTING, *plan]
    for number, name in enumerate(plan):
        due = history.writes + max(
            (options.writes - history.writes) // (len(plan) - number + 1), 50
        )
        while history.writes < due:
            await asyncio.sleep(0.01)
        node = dice.choice(stage.nodes)
        print(f"{history.writes:>8,} writes, server {node.name}: {name}", flush=True)
        async with asyncio.timeout(_FAULT_SECONDS):
            if remark := await faults[name](stage, node):
                print(f"{'':>8} {remark}")
        injected[name] += 1
    return injected


async def run(folder: Path, options: argparse.Namespace) -> list[Finding]:
    history, started = History(), time.monotonic()
    async with (
        open_stage(folder, options.disk or folder, options.s3_port) as stage,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http,
        asyncio.timeout(options.seconds),
    ):
        urls = [node.url for node in stage.nodes]
        clients = {
            handle: Client(
                handle, token, http, urls, history, random.Random(f"{options.seed}{handle}")
            )
            for handle, token in (await stage.enrol(_CAST)).items()
        }
        await workload.prepare(clients[workload.READERS[0]])
        async with asyncio.TaskGroup() as group:
            faults = group.create_task(inject(stage, history, options))

            def enough() -> bool:
                return faults.done() and history.writes >= options.writes

            writers = [
                group.create_task(workload.write(clients[h], enough)) for h in workload.WRITERS
            ]
            writers += [
                group.create_task(team.schedule(clients[h], enough)) for h in team.SCHEDULERS
            ]
            planning = group.create_task(team.plan(clients[team.PLANNER], enough))
            for handle in team.WORKERS:
                group.create_task(team.work(clients[handle], planning.done))
            for handle in workload.READERS:
                reader = clients[handle]
                group.create_task(workload.consume(reader, lambda: all(w.done() for w in writers)))
        report(history, faults.result(), time.monotonic() - started)
        await workload.read_back(list(clients.values()))
        await team.read_back(clients[team.PLANNER])
        bugs = [
            (ANSWERS, f"{n.server.log}: {line}") for n in stage.nodes for line in n.server.bugs()
        ]
    return check(history) + bugs


def report(history: History, injected: Counter[str], seconds: float) -> None:
    won = sum(publish.revision is not None for publish in history.publishes)
    withdrawn = sum(each.withdrawn for each in history.scheduled)
    print(
        f"\n{history.writes:,} acknowledged writes in {seconds:.0f} s, with {len(history.sends):,} "
        f"sends, {len(history.uploads):,} attachments, acks of {len(history.acked):,} items and "
        f"{won:,} publishes ({len(history.publishes) - won:,} more lost their race).\n"
        f"{len(history.tasks):,} tasks took {len(history.claims):,} claims. "
        f"{len(history.scheduled):,} messages were scheduled, {withdrawn:,} then withdrawn.\n"
        f"{history.replays:,} writes had committed when their client, not knowing, tried again.\n"
    )
    for title, counts in (("Fault", injected), ("Answer", history.answers)):
        rows = (f"| {name} | {count:,} |" for name, count in sorted(counts.items()))
        print(f"| {title} | Count |", "|---|---|", *rows, "", sep="\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.chaos")
    storage = parser.add_mutually_exclusive_group(required=True)
    storage.add_argument("--s3-port", type=int, help="of an S3 store on 127.0.0.1")
    storage.add_argument(
        "--disk", type=small_disk, help="or a small file system, which the faults then fill up"
    )
    parser.add_argument("--writes", type=int, default=3000, help="at least this many")
    parser.add_argument("--rounds", type=int, default=1, help="how often each fault is injected")
    parser.add_argument("--seconds", type=int, default=300, help="fail if it takes longer")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("MSG_")]:
        del os.environ[name]  # nothing here may reach the developer's own storage
    os.environ["MSG_EMBEDDING_MODEL"] = "none"
    folder = Path(tempfile.mkdtemp(prefix="restante-chaos-"))
    print(f"Seed {options.seed}. If the run fails, its data and logs stay in {folder}.")
    findings = uvloop.run(run(folder, options))
    for promise in PROMISES:
        broken = [text for about, text in findings if about == promise]
        print(f"{promise}: " + (f"BROKEN {len(broken):,} times" if broken else "holds"))
        for text in broken[:10]:
            print(f"  {text}")
    if not findings:
        shutil.rmtree(folder)
    return 1 if findings else 0


sys.exit(main())
