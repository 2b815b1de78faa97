"""Takes writes through faults and races. Fault points fix each schedule, so it can be replayed."""

import asyncio
from collections import Counter
from dataclasses import dataclass

from restante.resolvers.engine.timer import run_due
from tests.model import checks, wire
from tests.model.checker import Checker
from tests.model.reference.judge import Success, idle_result, judge, release
from tests.model.reference.state import Call
from tests.model.reference.verdicts import Refusal, expect

# Writes that stay in flight across steps wait for their blobs on one server and in a commit queue
# on the other, so that neither kind blocks the other.
STAGING_SERVER, QUEUEING_SERVER = 0, 1
_STORES_BLOBS = ("file.upload", "transfer.part_put")

# Where a write stops, and what then happens to it.
FAULTS = {
    "rolled_back": ("before_commit", "fail"),
    "crash_before_commit": ("before_commit", "crash"),
    "caller_leaves": ("after_commit", "leave"),
    "answer_lost": ("after_commit", "fail"),
    "crash_after_commit": ("after_commit", "crash"),
}


@dataclass(eq=False)
class Flight:
    call: Call
    server: int
    task: asyncio.Task
    stall: object = None
    reservation: object = None
    heard: bool = False  # its caller got an answer


class History(Checker):
    def __init__(self, cluster, reached):
        super().__init__(cluster, reached)
        self.calls = []  # every write that was sent
        self.unanswered = []  # those whose caller does not know the outcome
        self.staged = []  # flights that wait between staging and the queue
        self.queued = []  # flights of one space that wait for one transaction
        self._touched = []
        self.consumer = "default"  # by which each inbox is followed
        self._followed = {}

    def _launch(self, call, server, transport):
        self.calls.append(call)
        return Flight(call, server, asyncio.create_task(self.ask(call, server, transport)))

    async def _land(self, flight):
        self._touched.append(flight)
        flight.heard = True
        return self.settle(flight.call, await flight.task, flight.reservation)

    async def look(self):
        """Read back what the latest writes did, from the server that did not take them."""
        touched, self._touched = self._touched, []
        for flight in dict.fromkeys(touched):
            await checks.check_status(self, flight.call, 1 - flight.server)
        unheard = any(not flight.heard for flight in touched)
        for space, server in {f.call.credential.actor.space: f.server for f in touched}.items():
            await self.follow(space, 1 - server, bool(unheard or self.staged or self.queued))

    async def follow(self, space, server, everyone=True):
        await checks.follow_inboxes(self, space, self._followed, server, everyone)

    def forget_cursor(self, cursor):
        del self.world.cursors[cursor]
        self._followed = {actor: each for actor, each in self._followed.items() if each != cursor}

    def _free(self, server):
        return STAGING_SERVER if self.queued else server

    async def write(self, call, server=0, transport="rest", fate="answered"):
        if fate == "answered":
            await self._land(self._launch(call, self._free(server), transport))
        elif fate == "duplicates":
            await self.race(call, call, server, transport)
        elif fate == "held_duplicates":
            await self.write(call, server, transport, "held")
            await self.write(call, server, wire.another(transport), "held_longer")
        elif fate in FAULTS:
            await self._fail(call, self._free(server), transport, fate)
        elif call.operation in _STORES_BLOBS:
            await self._stage(call, transport, "reserved" if fate == "held" else "blob_written")
        elif call.operation == "transfer.seal":
            await self._stage(call, transport, "before_seal")
        else:
            await self._enqueue(call, transport)

    # Stopping a write

    async def _stop_at(self, flight, point):
        """Run on to a point. False if the write was answered first, and so has landed."""
        earlier, flight.stall = flight.stall, self.cluster.nodes[flight.server].stall(point)
        if earlier:
            earlier.resume()
        if not await flight.stall.catches(flight.task):
            await self._land(flight)
            return False
        if point in ("reserved", "blob_written"):
            verdict = judge(self.world, flight.call)
            expect("P01 P13", isinstance(verdict, Success), "it reserved in vain", flight.call)
            flight.reservation = verdict.reserve()
        return True

    async def _stop_before_commit(self, flight):
        reserves = flight.call.operation in _STORES_BLOBS  # which is a commit of its own
        for point in ["blob_written"] * reserves + ["before_commit"]:
            if not await self._stop_at(flight, point):
                return False
        self._touched.append(flight)
        await self.look()  # P05: none of it shows yet
        expect("P05", not flight.task.done(), "nothing is answered before its commit", flight.call)
        return True

    # Faults

    async def _fail(self, call, server, transport, fate):
        (point, fault), flight = FAULTS[fate], self._launch(call, server, transport)
        if not await self._stop_before_commit(flight):
            return
        if fault == "leave":
            flight.task.cancel()
            flight.task = asyncio.get_running_loop().create_future()
        if point == "after_commit":
            expect("P04", await self._stop_at(flight, point), "an answer follows its commit", call)
        if fault == "fail":
            flight.stall.fail()
            answer = await flight.task
            expect("P04", answer.retryable, "an unknown outcome is no failure", call, answer)
        elif fault == "leave":
            flight.stall.resume()
        else:
            flight.task.cancel()
            await self.crash(server)
        self._lose(flight)
        if point == "after_commit":
            await self._learn_outcome(flight)
        self.reached[fate] += 1

    def _lose(self, flight):
        flight.task.cancel()
        self.unanswered.append(flight.call)
        self._touched.append(flight)

    async def _learn_outcome(self, flight):
        """The write ran, and nobody heard. The reference needs the ids that it made."""
        call = flight.call
        verdict = judge(self.world, call, flight.reservation)
        if isinstance(verdict, Refusal):
            release(call, flight.reservation)
        elif not verdict.replayed:
            auditor = call.credential.actor.auditor
            status = await self.ask(
                Call(auditor, "request.status", {"request_id": call.request_id})
            )
            if status.code == "not_found" and (idle := idle_result(call.operation)):
                verdict.accept(idle)
                return
            committed = status.data.get("state") == "committed"
            expect("P04", committed, "a commit outlasts its lost answer", call, status)
            verdict.accept(status.data["result"]["data"])

    async def crash(self, server):
        waiting = self.staged if server == STAGING_SERVER else self.queued
        for flight in waiting:
            self._lose(flight)
            self.reached[f"crash at {flight.stall.point}"] += 1
        waiting.clear()
        await self.cluster.nodes[server].crash()

    async def run_timer(self, server=0, fate="answered"):
        """To the end of what is due. After a fault, the other server takes over."""
        if fate != "answered":
            await self.commit_queued()
        server = self._free(server)
        if fate in FAULTS:
            (point, fault), node = FAULTS[fate], self.cluster.nodes[server]
            stall, timer = node.stall(point), asyncio.create_task(self._do_due_work(server))
            if await stall.catches(timer):
                self.reached[f"timer stopped {point}"] += 1
                if fault == "crash":
                    timer.cancel()
                    await self.crash(server)
                stall.fail()
            await asyncio.wait([timer])
            server = 1 - server
        servers = (0, 1) if fate == "duplicates" else [server]
        await asyncio.gather(*map(self._do_due_work, servers))

    async def _do_due_work(self, server):
        while await run_due(self.cluster.nodes[server].server.executor):
            pass

    # Races

    async def race(self, first, second, server, transport):
        """The second reaches the other server while the first is about to commit."""
        await self.commit_queued()
        ahead = self._launch(first, server, transport)
        holds_lock = await self._stop_before_commit(ahead)
        behind = self._launch(second, 1 - server, wire.another(transport))
        order = [behind]
        if holds_lock:
            waits = await self.cluster.blocks(behind.task)
            order = [ahead, behind] if waits else [behind, ahead]
            self.reached[f"race across servers: {first.operation}"] += waits
            ahead.stall.resume()
        for flight in order:
            await self._land(flight)

    async def _stage(self, call, transport, point):
        flight = self._launch(call, STAGING_SERVER, transport)
        if await self._stop_at(flight, point):
            self.staged.append(flight)
            self._touched.append(flight)

    async def finish_staged(self, flight):
        self.staged.remove(flight)
        flight.stall.resume()
        if await self._land(flight):
            self.reached[f"late finish from {flight.stall.point}"] += 1

    async def _enqueue(self, call, transport):
        node, space = self.cluster.nodes[QUEUEING_SERVER], call.credential.actor.space
        if self.queued and self.queued[0].call.credential.actor.space != space:
            await self.commit_queued()
        stall = self.queued[0].stall if self.queued else node.stall("before_transaction")
        flight = self._launch(call, QUEUEING_SERVER, transport)
        flight.stall = stall
        if await node.queues(flight.task):
            await stall.reached
            self.queued.append(flight)
            self._touched.append(flight)
            return
        if not self.queued:
            stall.resume()
        await self._land(flight)

    async def commit_queued(self):
        flights, self.queued = self.queued, []
        if not flights:
            return
        flights[0].stall.resume()
        # Subjects take turns, each with its writes in order.
        subjects, taken, places = [f.call.credential.actor for f in flights], Counter(), []
        for subject in subjects:
            taken[subject] += 1
            places.append((taken[subject], subjects.index(subject)))
        outcomes = set()
        for _, flight in sorted(zip(places, flights, strict=True)):
            if await self._land(flight):
                outcomes.add("replay" if flight.task.result().replayed else "success")
            else:
                outcomes.add("refusal")
                self.reached[f"queued, then {flight.task.result().code}"] += 1
        if "success" in outcomes:
            self.reached.update(f"batch with a {kind}" for kind in outcomes - {"success"})

    async def finish_all(self):
        await self.commit_queued()
        while self.staged:
            await self.finish_staged(self.staged[-1])
