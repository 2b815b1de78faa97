"""Taking, keeping and losing leases."""

from hypothesis import strategies as st

from tests.model.rules.base import HOUR, Base, callers, fates, indexes, pick, rule, weighted

_PATTERNS = (
    *("src/a.py", "SRC\\A.py", "src/bb.py", "src/db/x.sql", "deploy", "deploy/db", "src"),
    *("src/", "src/db/**", "src/*.py", "src/?.py", "**/*.sql", "*/db/*"),
)
_VERBS = ("renew", "release")
patterns = st.lists(st.sampled_from(_PATTERNS), min_size=1, max_size=2, unique_by=str.lower)
modes = weighted({"exclusive": 2, "shared": 1})
spans = st.sampled_from([60, HOUR])


class LeaseRules(Base):
    def acquisition(self, by, patterns, mode="exclusive", seconds=60):
        return self.call(by, "lease.acquire", patterns=patterns, mode=mode, seconds=seconds)

    async def _look_at_leases(self, by, paths):
        await self.read(by, "lease.list", limit=2)
        await self.read(by, "lease.check", paths=paths)

    @rule(by=callers, fate=fates, patterns=patterns, mode=modes, seconds=spans, paths=patterns)
    async def acquire(self, by, fate, patterns, mode, seconds, paths):
        await self.submit(by, fate, self.acquisition(by, patterns, mode, seconds))
        await self._look_at_leases(by, paths)

    @rule(
        by=callers,
        rival=callers,
        wanted=st.tuples(patterns, patterns),
        mode=modes,
        in_one_transaction=st.booleans(),
    )
    async def race_for_a_lease(self, by, rival, wanted, mode, in_one_transaction):
        """The rival also wants a pattern of the first, so that the two overlap."""
        first = self.acquisition(by, wanted[0], mode)
        second = self.acquisition(rival, [wanted[1][0], wanted[0][0]], mode)
        await self.compete((by, first), (rival, second), in_one_transaction)
        await self._look_at_leases(rival, wanted[0])

    async def _use(self, by, fate, lease, verb):
        """Then it asks for the same patterns anew."""
        seconds = 60 if verb == "renew" else None
        await self.write(by, fate, f"lease.{verb}", id=lease.id, seconds=seconds)
        await self.submit(by, "answered", self.acquisition(by, lease.patterns))

    @rule(by=callers, fate=fates, wait=st.sampled_from([0, 59, 60]), verbs=st.permutations(_VERBS))
    async def hold_a_lease(self, by, fate, wait, verbs):
        """A new one, kept until just before its end or just to it."""
        name = f"job:{len(self.history.calls)}"
        await self.submit(by, "answered", self.acquisition(by, [name]))
        for lease in [each for each in self.world.leases.values() if each.patterns == [name]]:
            for verb in verbs:
                self.cluster.clock.advance(wait)
                await self._use(by, fate, lease, verb)
                fate = "answered"
        await self._look_at_leases(by, [name])

    @rule(by=callers, fate=fates, lease=indexes, verb=st.sampled_from(_VERBS))
    async def use_any_lease(self, by, fate, lease, verb):
        """It may be another's, in another space, or long over."""
        if held := pick(self.world.leases.values(), lease):
            await self._use(by, fate, held, verb)
