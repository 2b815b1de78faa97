"""Workers that claim items, finish them in time or too late, and give up on them."""

from hypothesis import strategies as st

from tests.model.reference.claims import ATTEMPTS
from tests.model.rules.base import By, callers, fates, indexes, pick, rule, weighted
from tests.model.rules.narrowing import NarrowingRules, narrowings

_SECONDS = 60
pools = weighted({"default": 3, "work": 1})
waits = weighted({0: 3, _SECONDS - 1: 1, _SECONDS: 3})
endings = weighted({"processed": 3, "received": 1, "reply": 4, "renew": 2, "give back": 1})


class ClaimRules(NarrowingRules):
    def claiming(self, by, consumer="default", limit=1, **narrowing):
        options = {"consumer": consumer, "limit": limit, "seconds": _SECONDS}
        return self.call(by, "inbox.claim", **options, **narrowing)

    async def _new_job(self, by):
        """Sends the caller a message of a kind of its own. Gives its item."""
        kind = f"job {len(self.history.calls)}"
        sender = By("other alice" if by.who.startswith("other") else "alice", "auditor")
        to = [self.actors[by.who].handle]
        await self.write(sender, "answered", "message.send", to=to, body="do", kind=kind)
        await self.history.look()
        return self.actors[by.who].inbox[-1]

    def ending(self, by, consumer, item, attempt, how):
        """With no attempt, by the item's plain id."""
        id = f"{item.id}.{attempt}" if attempt else item.id
        if how == "reply" and item.type == "message":
            reply = {"to": [item.actor.handle], "body": "done", "reply_to": item.resource.id}
            finish = {"done": True, "consumer": consumer, "claim": id if attempt else None}
            return self.call(by, "message.send", **reply, **finish)
        if how in ("renew", "give back") and attempt:
            seconds = _SECONDS * (how == "renew")
            return self.call(by, "inbox.renew", consumer=consumer, item_id=id, seconds=seconds)
        ack = {"item_id": id, "stage": "received" if how == "received" else "processed"}
        return self.call(by, "inbox.ack", consumer=consumer, items=[ack])

    @rule(by=callers, fate=fates, consumer=pools, limit=st.integers(1, 3), narrowing=narrowings)
    async def claim(self, by, fate, consumer, limit, narrowing):
        await self.submit(
            by, fate, self.claiming(by, consumer, limit, **self.narrow(by, narrowing))
        )

    @rule(by=callers, rival=callers, in_one_transaction=st.booleans(), to_reply=st.booleans())
    async def race_for_an_item(self, by, rival, in_one_transaction, to_reply):
        """Two workers of one subject both claim it, or both reply that it is done."""
        item, workers = await self._new_job(by), (by, rival._replace(who=by.who))
        calls = [
            self.ending(each, "default", item, None, "reply")
            if to_reply
            else self.claiming(each, kind=item.kind)
            for each in workers
        ]
        await self.compete(*zip(workers, calls, strict=True), in_one_transaction)

    @rule(
        by=callers,
        fate=fates,
        consumer=pools,
        item=indexes,
        claim=weighted({"latest": 4, "earlier": 1, "none": 2}),
        how=endings,
    )
    async def finish(self, by, fate, consumer, item, claim, how):
        """Some item that was claimed at any time before, or else any item."""
        actor = self.actors[by.who]
        claims = actor.consumers.get(consumer, actor.consumers["default"]).claims
        if item := pick([each for each in claims or actor.inbox if each.id], item):
            latest = claims[item].attempt if claims else 1
            attempt = {"latest": latest, "earlier": max(1, latest - 1), "none": None}[claim]
            await self.submit(by, fate, self.ending(by, consumer, item, attempt, how))

    @rule(
        by=callers,
        fate=fates,
        wait=waits,
        overtaken=st.booleans(),
        steps=st.lists(st.tuples(weighted({1: 4, 2: 1, None: 1}), endings), min_size=1, max_size=2),
    )
    async def take_a_job(self, by, fate, wait, overtaken, steps):
        """A worker takes its time, another may claim meanwhile, and then the attempts finish."""
        item = await self._new_job(by)
        await self.submit(by, "answered", self.claiming(by, kind=item.kind))
        self.cluster.clock.advance(wait)
        if overtaken:
            await self.submit(by, "answered", self.claiming(by, kind=item.kind))
        for attempt, how in steps:
            await self.submit(by, fate, self.ending(by, "default", item, attempt, how))
            fate = "answered"

    @rule(by=callers, fate=fates, give_back=st.booleans(), how=endings)
    async def give_up(self, by, fate, give_back, how):
        """Every attempt comes to nothing, so one more claim parks the item."""
        item = await self._new_job(by)
        for attempt in range(1, ATTEMPTS + 1):
            await self.submit(by, "answered", self.claiming(by, kind=item.kind))
            if give_back:
                await self.submit(
                    by, "answered", self.ending(by, "default", item, attempt, "give back")
                )
            else:
                self.cluster.clock.advance(_SECONDS)
        await self.submit(by, fate, self.claiming(by, kind=item.kind))
        await self.submit(by, "answered", self.ending(by, "default", item, ATTEMPTS, how))
        for reader in (by, by._replace(who="alice")):
            await self.read(reader, "inbox.pending", consumer="default")
        self.history.reached["parked"] += item in self.actors[by.who].consumers["default"].parked
