"""What the rules of a team share: its cast, its group, pauses and the passing of time."""

from hypothesis import strategies as st

from tests.model import checks
from tests.model.history import FAULTS
from tests.model.reference.tasks import follow_the_clock
from tests.model.reference.timed import deliver_and_expire
from tests.model.rules.base import Base, By, callers, fates, rule, weighted

SECONDS = 60  # how long a claim lasts, and how far off each time is set
OWNER = By("olga", "auditor")
WORKERS = ("bob", "carol")

workers = st.builds(lambda by, who: by._replace(who=who), callers, st.sampled_from(WORKERS))
anyone = st.builds(
    lambda by, who: by._replace(who=who or by.who), callers, weighted({None: 2, "olga": 1})
)
timer_fates = weighted({"answered": 1, "duplicates": 2} | dict.fromkeys(FAULTS, 1))


class TeamRules(Base):
    cast = (*Base.cast, ("olga", 0, {"role": "owner", "person": True}))

    async def set_up(self):
        await super().set_up()
        # The server's own notices have no fixed order, so `check_news` reads them apart from mail.
        self.history.consumer = "mail"
        for who, actor in self.actors.items():
            senders = [each.handle for each in self.world.members(actor.space)]
            mail = {"types": ["message"], "senders": senders}
            await self.write(By(who), "answered", "consumer.create", name="mail", filter=mail)
            del actor.consumers["default"]
        await self.write(By(), "answered", "group.set", name="workers", members=list(WORKERS))

    async def submit(self, by, fate, call):
        if call.operation == "group.set":  # who hears of a task depends on when its timer runs
            await self.run_timer()
        await super().submit(by, fate, call)

    async def wait(self, seconds):
        """No timer runs meanwhile."""
        if any(flight.call.operation == "group.set" for flight in self.history.queued):
            await self.history.commit_queued()
        self.cluster.clock.advance(seconds)
        follow_the_clock(self.world)

    async def run_timer(self, server=0, fate="answered"):
        await self.history.run_timer(server, fate)
        deliver_and_expire(self.world)

    async def check_deliveries(self, server):
        space = self.actors["alice"].space
        await self.history.follow(space, server)
        for actor in self.world.members(space):
            await checks.check_news(self.history, actor, server)

    async def tidy(self):
        follow_the_clock(self.world)
        await self.run_timer()
        await self.check_deliveries(1)

    async def catch_up(self):
        await self.history.finish_all()
        for actor in [each for each in self.world.actors if each.paused]:
            await self.write(OWNER, "answered", "member.resume", subject=actor.handle)
        await self.run_timer()
        await super().catch_up()

    @rule(
        server=st.sampled_from([0, 1]),
        fate=timer_fates,
        seconds=st.sampled_from([SECONDS - 1, SECONDS]),
    )
    async def pass_time(self, server, fate, seconds):
        await self.wait(seconds)
        await self.run_timer(server, fate)
        await self.check_deliveries(1 - server)

    @rule(
        by=anyone,
        fate=fates,
        worker=workers,
        members=st.sampled_from([["bob"], ["alice", "carol"], list(WORKERS)]),
    )
    async def regroup(self, by, fate, worker, members):
        """Mail and a claim follow at once, perhaps in the same transaction."""
        await self.write(by, fate, "group.set", name="workers", members=members)
        fate = "held" if self.history.queued else "answered"
        await self.write(worker, fate, "message.send", to=["workers"], body="who is there?")
        await self.write(worker, fate, "task.claim", seconds=SECONDS)
        await self.history.commit_queued()
        for each in (worker, OWNER):
            await self.write(each, "answered", "group.set", name="workers", members=list(WORKERS))
