"""Mail and memory under retention, with sweeps that fail, crash and run twice at once."""

import asyncio

from hypothesis import strategies as st

from restante.resolvers.engine.sweeping import sweep_spaces
from tests.model import checks
from tests.model.history import FAULTS
from tests.model.reference import retention
from tests.model.reference.state import Call, Message
from tests.model.reference.verdicts import expect
from tests.model.reference.views import WHOLE, matches
from tests.model.rules.base import DAY, HOUR, Base, By, callers, fates, indexes, rule, weighted
from tests.model.rules.memory import MemoryRules
from tests.model.rules.recovery import RetryRules
from tests.model.rules.team import OWNER, timer_fates

times = weighted({HOUR: 4, 3 * HOUR: 1, None: 1})
names = st.sampled_from(["work", "watch"])
_FILTERS = {"work": None, "watch": {"types": ["memory"]}}


class RetentionRules(MemoryRules, RetryRules):
    cast = (*Base.cast, ("olga", 0, {"role": "owner"}))

    async def set_up(self):
        await super().set_up()
        await self.write(
            OWNER, "answered", "retention.set", mail_seconds=HOUR, history_seconds=HOUR
        )

    @rule(by=callers | st.just(OWNER), fate=fates, mail=times, history=times)
    async def set_retention(self, by, fate, mail, history):
        await self.write(by, fate, "retention.set", mail_seconds=mail, history_seconds=history)

    @rule(
        by=callers, fate=fates, to=st.sampled_from([["bob"], ["alice", "bob"]]), reply=st.booleans()
    )
    async def send(self, by, fate, to, reply):
        reply_to = self.resource(by, Message, 0) if reply else None
        await self.write(by, fate, "message.send", to=to, body="hello", reply_to=reply_to)

    @rule(by=callers, fate=fates, stage=weighted({"processed": 4, "received": 1}), spare=indexes)
    async def work(self, by, fate, stage, spare):
        """Alice sends, and each consumer takes all that is pending but a few."""
        await self.write(By(), "answered", "message.send", to=["bob"], body="work")
        for name in self.actors[by.who].consumers:
            page = await self.read(by, "inbox.read", consumer=name, limit=200, pending=True)
            items = (
                [{"item_id": i["item_id"], "stage": stage} for i in page["items"]] if page else []
            )
            if items := items[spare % 2 :]:
                await self.write(by, fate, "inbox.ack", consumer=name, items=items)

    @rule(by=callers, fate=fates, name=names)
    async def add_or_disable_a_consumer(self, by, fate, name):
        if name in self.actors[by.who].consumers:
            await self.write(by, fate, "consumer.disable", name=name)
        else:
            await self.write(by, fate, "consumer.create", name=name, filter=_FILTERS[name])

    async def _interrupted(self, space, server, fate, turn):
        (point, fault), node = FAULTS[fate], self.cluster.nodes[server]
        stall = node.stall(point)
        sweep = asyncio.create_task(sweep_spaces(node.server.executor, space))
        while await stall.catches(sweep) and turn:
            earlier, stall, turn = stall, node.stall(point), turn - 1
            earlier.resume()
        if not sweep.done():
            self.history.reached[f"sweep stopped {point}"] += 1
            if fault == "crash":
                sweep.cancel()
                await self.history.crash(server)
            stall.fail()
        await asyncio.gather(sweep, return_exceptions=True)

    async def _check_cursors(self, removed, server):
        """P09: one that has missed a removed item is told. Any that goes on is held to the rest."""
        world = self.world
        for cursor, at in list(world.cursors.items()):
            actor, consumer = at.consumer.actor, at.consumer
            if at.view != WHOLE or consumer.disabled or not set(removed) & set(actor.inbox):
                continue
            arguments = {"consumer": consumer.name, "limit": 200, "cursor": cursor}
            call = Call(actor.auditor, "inbox.read", arguments)
            answer = await self.history.ask(call, server)
            ahead = [item for item in actor.inbox[at.passed :] if matches(consumer, item)]
            if answer.code == "resync_required":
                self.history.forget_cursor(cursor)
                self.history.reached["cursor told"] += 1
            elif self.history.settle(call, answer):
                missed = set(ahead) & set(removed)
                expect("P09", not missed, "a cursor is told what it has missed", at, missed)
                self.history.reached["cursor went on"] += 1
            else:
                self.history.forget_cursor(cursor)

    @rule(
        seconds=weighted({2 * HOUR: 4, 0: 1, 40 * DAY: 2}),
        server=st.sampled_from([0, 1]),
        fate=timer_fates,
        turn=st.integers(0, 9),
    )
    async def sweep(self, seconds, server, fate, turn):
        history, world, space = self.history, self.world, self.actors["alice"].space
        await history.finish_all()
        await history.look()
        retention.note_times(world)
        self.cluster.clock.advance(seconds)
        if fate in FAULTS:
            await self._interrupted(space, server, fate, turn)
        nodes = self.cluster.nodes if fate == "duplicates" else [self.cluster.nodes[1 - server]]
        await asyncio.gather(*(sweep_spaces(node.server.executor, space) for node in nodes))
        removed = retention.sweep(world, space)
        history.reached.update(f"removed a {item.type} item" for item in removed)
        await self._check_cursors(removed, server)
        for item in (each for each in removed if each.type == "message"):
            await history.read(item.actor.auditor, "message.get", {"id": item.resource.id})
        for message in world.all(Message):
            await history.read(message.sender.auditor, "message.receipts", {"id": message.id})
        for actor in world.members(space):
            await checks.check_consumers(history, actor, server)
        for call in history.calls[-3:]:  # P02
            await self._send_again(By(), "answered", call)
