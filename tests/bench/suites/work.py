"""What a team of agents does all day: hand-offs, notes, and both at once."""

from collections.abc import Callable
from statistics import median
from typing import Any

import orjson

from tests.bench.lab import Agent, Lab, Server, fresh_id
from tests.bench.load import Dialogue, converse, post
from tests.bench.text import prose

_PAIRS = 32
Pair = tuple[Agent, Agent]
Work = Callable[[Agent, Agent, int], Dialogue]


def _first(answer: bytes) -> Any:
    return orjson.loads(answer)["data"]["items"][0]


def _sends(asker: Agent, worker: Agent, count: int) -> Dialogue:
    for _ in range(count):  # not to the worker, whose inbox holds only hand-offs
        yield asker.rest("message.send", {"to": ["sink"], "body": prose()})


def _hand_offs(asker: Agent, worker: Agent, count: int) -> Dialogue:
    for _ in range(count):
        yield asker.rest("message.send", {"to": [worker.handle], "body": prose()})
        item = _first((yield worker.rest("inbox.claim", {})))["item"]
        reply = {"to": [asker.handle], "body": prose(), "reply_to": item["message"]["id"]}
        yield worker.rest("message.send", reply | {"done": True, "claim": item["item_id"]})
        item = _first((yield asker.rest("inbox.read", {"pending": True})))
        yield asker.rest(
            "inbox.ack", {"items": [{"item_id": item["item_id"], "stage": "processed"}]}
        )


def _notes(asker: Agent, worker: Agent, count: int) -> Dialogue:
    for _ in range(count):
        note = {"path": f"{fresh_id()}.md", "text": prose()}
        yield worker.rest("memory.write", {"collection": "notes", "items": [note]})


def _mix(asker: Agent, worker: Agent, count: int) -> Dialogue:
    for _ in range(count):
        yield from _hand_offs(asker, worker, 1)
        yield from _notes(asker, worker, 1)


class _Floor:
    """The same work, with one statement for each step."""

    def __init__(self, url: str) -> None:
        self._url = url

    def _step(self, name: str, **arguments: Any) -> bytes:
        return post(self._url, f"/{name}", {"request_id": fresh_id(), "arguments": arguments})

    def hand_offs(self, asker: Agent, worker: Agent, count: int) -> Dialogue:
        for _ in range(count):
            yield self._step("send", to=worker.handle, body=prose())
            item = _first((yield self._step("claim", me=worker.handle)))
            yield self._step("reply", to=asker.handle, body=prose(), id=item["id"])
            item = _first((yield self._step("read", me=asker.handle)))
            yield self._step("ack", id=item["id"])

    def notes(self, asker: Agent, worker: Agent, count: int) -> Dialogue:
        for _ in range(count):
            yield self._step("note", me=worker.handle, path=f"{fresh_id()}.md", body=prose())


async def _rate(url: str, work: Work, pairs: list[Pair], count: float) -> float:
    """Calls a second."""
    return (await converse(url, [work(*pair, max(int(count), 2)) for pair in pairs])).rate


async def _cpu(server: Server, work: Work, pairs: list[Pair], count: float, calls: int) -> float:
    """Milliseconds that the server and PostgreSQL spend on a call."""
    await server.indexed()
    spent = server.cpu_meter()
    await _rate(server.url, work, pairs, count)
    return 1000 * spent() / (max(int(count), 2) * calls * len(pairs))


async def run(lab: Lab) -> None:
    server, floor_url = await lab.server(), await lab.floor_url()
    await server.agent("sink")
    pairs = [
        (await server.agent(f"asker{n}"), await server.agent(f"worker{n}")) for n in range(_PAIRS)
    ]
    floor = _Floor(floor_url)
    for name, ours, bare, calls, count, target in (
        ("A hand-off: send, claim, reply, read, ack", _hand_offs, floor.hand_offs, 5, 60, 0.4),
        ("A new note by memory.write", _notes, floor.notes, 1, 200, 0.25),
    ):
        rounds, count = [], max(lab.size(count), count // 4)
        for share in lab.rounds:
            await server.indexed()
            theirs = await _rate(floor_url, bare, pairs, 2 * count * share)
            rounds.append((theirs, await _rate(server.url, ours, pairs, count * share)))
        theirs, rate = (median(column) / calls for column in zip(*rounds[1:], strict=True))
        lab.report(name, rate, "/s", theirs, at_least=target)

    count = 10 if lab.quick else 40
    rounds = [
        (
            await _cpu(server, _sends, pairs, 6 * count * share, 1),
            await _cpu(server, _mix, pairs, count * share, 6),
        )
        for share in lab.rounds
    ]
    plain, mixed = map(median, zip(*rounds[1:], strict=True))
    lab.report("CPU for a call of both mixed, against a plain send", mixed, "ms", plain, at_most=2)
