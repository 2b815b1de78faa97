"""Questions, mail for later, and an agent that is paused meanwhile."""

from hypothesis import strategies as st

from tests.model.reference.state import Message
from tests.model.rules.base import By, callers, fates, indexes, pick, rule, weighted
from tests.model.rules.team import OWNER, SECONDS, TeamRules, anyone, timer_fates, workers

_LATER = f"{SECONDS}s"
audiences = st.sampled_from([["workers"], ["all"], ["alice", "bob", "olga"]])
waits = weighted({SECONDS: 2, SECONDS - 1: 1})


class TeamMailRules(TeamRules):
    def _latest(self, index=0):
        return pick(self.world.all(Message), index).id

    async def set_up(self):
        await super().set_up()
        await self.write(By(), "answered", "message.send", to=["all"], body="first")

    async def _ask(self, to):
        terms = {"options": ["Yes", "No"], "expires_at": _LATER}
        await self.write(By(), "answered", "message.send", to=to, body="May I?", **terms)
        return self._latest()

    def _choosing(self, by, question, choice):
        reply = {"to": ["carol"], "body": "", "reply_to": question, "choice": choice}
        return self.call(by, "message.send", **reply)

    @rule(
        by=anyone,
        fate=fates,
        to=audiences,
        wait=weighted({0: 2, SECONDS - 1: 1, SECONDS: 2}),
        choice=weighted({"yes": 5, "Perhaps": 1}),
        proof=st.sampled_from(["key", "token"]),
    )
    async def answer(self, by, fate, to, wait, choice, proof):
        """Somebody tries first, in time or not, and then the person does."""
        question = await self._ask(to)
        await self.wait(wait)
        await self.submit(by, fate, self._choosing(by, question, choice))
        person = by._replace(who="olga", proof=proof, transport="rest")
        await self.submit(person, "answered", self._choosing(person, question, "No"))
        await self.read(by._replace(who="alice"), "message.get", id=question)

    @rule(by=workers, rival=workers, in_one_transaction=st.booleans())
    async def race_to_answer(self, by, rival, in_one_transaction):
        question = await self._ask(["workers"])
        answers = [
            (each, self._choosing(each, question, choice))
            for each, choice in [(by, "Yes"), (rival, "No")]
        ]
        await self.compete(*answers, in_one_transaction)
        await self.read(by, "message.get", id=question)

    @rule(
        by=callers,
        fate=fates,
        to=audiences,
        wait=waits,
        timer=timer_fates,
        withdraw=st.sampled_from([None, "before", "after"]),
    )
    async def send_for_later(self, by, fate, to, wait, timer, withdraw):
        terms = {"deliver_at": _LATER, "expires_at": f"{2 * SECONDS}s"}
        await self.write(by, fate, "message.send", to=to, body="later", **terms)
        await self.wait(wait)
        await self.read(By("bob"), "message.get", id=self._latest())
        if withdraw == "before":
            await self.write(by, fate, "message.withdraw", id=self._latest())
        await self.run_timer(by.server, timer)
        if withdraw == "after":
            await self.write(by, "answered", "message.withdraw", id=self._latest())
        await self.history.follow(self.actors[by.who].space, 1 - by.server)

    @rule(by=anyone, fate=fates, message=indexes)
    async def withdraw_any(self, by, fate, message):
        await self.write(by, fate, "message.withdraw", id=self._latest(message))
        await self.read(by, "inbox.pending", consumer="mail")

    @rule(by=anyone, fate=fates, worker=workers, in_one_transaction=st.booleans())
    async def pause_a_worker(self, by, fate, worker, in_one_transaction):
        """Its new writes stop, also one that is under way. Its retries and its mail are kept."""
        handle = self.actors[worker.who].handle
        earlier = self.call(worker, "message.send", to=["alice"], body="soon", deliver_at=_LATER)
        await self.submit(worker, "answered", earlier)
        await self.write(by, fate, "member.pause", subject=handle)
        pause = self.call(OWNER, "member.pause", subject=handle)
        send = self.call(worker, "message.send", to=["alice"], body="still here")
        await self.compete((OWNER, pause), (worker, send), in_one_transaction)
        await self.submit(worker, "answered", earlier)
        await self.write(By(), "answered", "message.send", to=[handle], body="kept")
        await self.wait(SECONDS)
        await self.run_timer()
        await self.history.follow(self.actors["alice"].space, worker.server)
        await self.write(OWNER, "answered", "member.resume", subject=handle)
