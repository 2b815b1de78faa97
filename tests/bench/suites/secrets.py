"""What the scan for secrets costs a send, and how often it refuses an ordinary file."""

import statistics
import sysconfig
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from restante.resolvers.admin.scrub.run import scrub
from restante.resolvers.files.contents import as_text
from restante.resolvers.scanning.policy import Policy
from tests.bench.lab import Agent, Lab, Server, fresh_id
from tests.bench.load import load
from tests.bench.text import prose

OK = b'"status":"ok"'
# Whole keys that can be used, so that refusing them is right.
REAL_KEYS = ("moto/moto_proxy/ca.key", "moto/moto_proxy/cert.key")


def with_long_words() -> str:
    """Only a text with a long word is given to the rules."""
    return f"See https://example.org/builds/{fresh_id()}, and (src/main.py). {prose()}"[:1024]


async def sender(server: Server, mode: str) -> Agent:
    await server.root("root.space_add", name=mode)
    await server.root("root.agent_add", space=mode, handle="olga", role="owner")
    token = (await server.root("root.token_add", space=mode, subject="olga")).token
    alice = await server.agent("alice", mode)
    owner = Agent(server, mode, "olga", "", alice.key, token)
    await owner.call("secrets.set_policy", mode=mode)
    return alice


async def sends(lab: Lab) -> None:
    server = await lab.server()
    off, refuse = await sender(server, "off"), await sender(server, "refuse")

    count, turns = (500, 6) if lab.quick else (2000, 12)

    async def round_of(alice: Agent, body: Callable[[], str]) -> tuple[float, float]:
        sent = [alice.rest("message.send", {"to": ["olga"], "body": body()}) for _ in range(count)]
        await server.indexed()
        meter = server.cpu_meter()
        return (await load(server.url, sent, 32, OK)).rate, meter() / count * 1e6

    for name, body in (("plain words", prose), ("a link and an id", with_long_words)):
        rounds: dict[str, list[tuple[float, float]]] = {"refuse": [], "off": []}
        for turn in range(turns + 1):  # the first only warms up, and each goes first as often
            for each in (refuse, off) if turn % 2 else (off, refuse):
                rounds[each.space].append(await round_of(each, body))
        (rate, cpu), (rate_off, cpu_off) = (
            map(statistics.mean, zip(*side[1:], strict=True)) for side in rounds.values()
        )
        lab.report(f"Sends of 1 KiB, {name}, against `off`", rate, "/s", rate_off, at_least=0.88)
        lab.report("The same, in CPU for each", cpu, "µs", cpu_off, at_most=1.12)

    await refuse.call("message.send", to=["olga"], body=f"The word is {(word := fresh_id())}.")
    await server.indexed()
    started = time.perf_counter()
    assert await scrub(server.executor, word, dry_run=False)
    stored = 4 * count * (turns + 1)
    lab.report(f"A scrub among {stored:,} messages", time.perf_counter() - started, "s")


def installed_texts() -> Iterator[tuple[Path, bytes]]:
    for path in sorted(Path(sysconfig.get_path("purelib")).rglob("*")):
        is_source = path.is_file() and path.suffix not in (".pyc", ".so")
        if is_source and as_text(data := path.read_bytes(), last=True):
            yield path, data


def false_refusals(lab: Lab) -> None:
    policy, files, size, seconds, refused = Policy("refuse"), 0, 0, 0.0, []
    for path, data in installed_texts():
        started = time.process_time()
        if matches := policy.find(data):
            refused.append((path, matches[0].rule))
        files, size, seconds = files + 1, size + len(data), seconds + time.process_time() - started
    false = [path for path, _ in refused if not path.as_posix().endswith(REAL_KEYS)]
    lab.report(f"Installed packages: {files:,} text files", size / 1e6, "MB", at_least=50)
    lab.report("Scanned in a second of CPU", size / 1e6 / seconds, "MB")
    lab.report("Refused for a real private key", len(refused) - len(false), "files")
    lab.report("Falsely refused", len(false) / files * 10_000, "in 10,000", at_most=1)
    for path, rule in refused:
        print(f"Refused: {path.parent.name}/{path.name} ({rule})")


async def run(lab: Lab) -> None:
    await sends(lab)
    false_refusals(lab)
