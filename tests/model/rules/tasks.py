"""A planner's tasks, and workers that finish them, give them back or fall silent."""

from hypothesis import strategies as st

from tests.model.reference.state import Task
from tests.model.reference.tasks import LAPSES
from tests.model.rules.base import HOUR, By, fates, indexes, pick, rule, weighted
from tests.model.rules.team import OWNER, SECONDS, TeamRules, anyone, workers

_LATER = f"{SECONDS}s"
# For each task of a plan, its fields. `after` names keys, which are the places in this list.
_PLANS = {
    "a chain": [{}, {"after": ["0"], "priority": 3}],
    "a join": [{"after": ["1", "2"], "priority": 3}, {}, {"priority": 1}],
    "times": [{"start_at": _LATER, "priority": 2}, {}, {"due_at": _LATER}],
    "a cycle": [{}, {"after": ["0", "2"]}, {"after": ["1"]}],
}
takers = weighted({"workers": 3, "all": 1, "bob": 1})
states = weighted(
    {"done": 4, "ready": 2, "failed": 2, "needs_input": 2, "working": 1, "cancelled": 1, None: 1}
)
fences = st.sampled_from(["none", "attempt", "claim"])


class TaskRules(TeamRules):
    def _planning(self, by, plan, to="workers"):
        name = f"plan {len(self.history.calls)}"
        tasks = [
            {"key": str(place), "title": name, "body": f"step {place}", **fields}
            for place, fields in enumerate(plan)
        ]
        return self.call(by, "task.create", tasks=tasks, to=[to])

    async def _new_tasks(self, *plan):
        await self.submit(By(), "answered", self._planning(By(), plan))
        return self.world.all(Task)[-len(plan) :]

    def _claiming(self, by, task=None):
        return self.call(by, "task.claim", id=task and task.id, seconds=SECONDS)

    def _updating(self, by, task, state, fence="none", attempt=1, **fields):
        """`fence` is how it names its attempt, if the task has had that many."""
        attempt = min(attempt, len(task.claims))
        id = task.claims[attempt - 1] if attempt and fence == "claim" else task.id
        fields |= {"attempt": attempt if attempt and fence == "attempt" else None}
        note = f"note {len(self.history.calls)}"
        return self.call(by, "task.update", id=id, state=state, note=note, **fields)

    async def _look_at_board(self, by):
        await self.read(by, "task.list", limit=200)

    async def set_up(self):
        await super().set_up()
        await self._new_tasks({})

    async def tidy(self):
        await super().tidy()
        await self._look_at_board(OWNER)

    @rule(by=anyone, fate=fates, plan=st.sampled_from(list(_PLANS)), to=takers, worker=workers)
    async def plan(self, by, fate, plan, to, worker):
        await self.submit(by, fate, self._planning(by, _PLANS[plan], to))
        await self.submit(worker, fate, self._claiming(worker))
        await self._look_at_board(worker)

    @rule(by=anyone, fate=fates, task=st.none() | indexes)
    async def claim_a_task(self, by, fate, task):
        named = None if task is None else pick(self.world.all(Task), task)
        await self.submit(by, fate, self._claiming(by, named))
        await self.read(by, "identity.whoami")

    @rule(by=workers, rival=workers, in_one_transaction=st.booleans(), fence=fences)
    async def race_for_a_task(self, by, rival, in_one_transaction, fence):
        """Two workers claim, and then both say that the best task is done."""
        task, _ = await self._new_tasks({"priority": len(self.history.calls)}, {"after": ["0"]})
        await self.compete(*((w, self._claiming(w)) for w in (by, rival)), in_one_transaction)
        endings = [(w, self._updating(w, task, "done", fence)) for w in (by, rival)]
        await self.compete(*endings, in_one_transaction)
        await self._look_at_board(by)

    @rule(
        by=workers,
        fate=fates,
        wait=weighted({0: 2, SECONDS - 1: 1, SECONDS: 3}),
        successor=st.none() | workers,
        state=states,
        fence=fences,
    )
    async def work_on_a_task(self, by, fate, wait, successor, state, fence):
        """A worker takes a lease and its time, another may take over, and then it reports."""
        task, _ = await self._new_tasks({}, {"after": ["0"]})
        await self.submit(by, "answered", self._claiming(by, task))
        lease = {"patterns": [task.id], "mode": "exclusive", "seconds": HOUR, "task": task.id}
        await self.write(by, "answered", "lease.acquire", **lease)
        await self.submit(by, "answered", self._updating(by, task, None, fence))
        await self.wait(wait)
        if successor:
            await self.submit(successor, "answered", self._claiming(successor, task))
            await self.read(successor, "message.thread", id=task.id)
        await self.submit(by, fate, self._updating(by, task, state, fence))
        await self._look_at_board(by)
        await self.run_timer()  # a lease ends when the lapse is stored
        await self.read(by, "lease.list", limit=200)

    @rule(by=workers, fate=fates, state=states)
    async def ask_the_planner(self, by, fate, state):
        """The claim outlasts its time, until the planner answers or decides otherwise."""
        [task] = await self._new_tasks({"due_at": _LATER})
        await self.submit(by, "answered", self._claiming(by, task))
        await self.submit(by, "answered", self._updating(by, task, "needs_input"))
        await self.wait(SECONDS)
        planner = by._replace(who="alice")
        await self.submit(planner, fate, self._updating(planner, task, state))
        await self.submit(by, "answered", self._updating(by, task, "done", "claim"))

    @rule(by=workers, fate=fates, ending=st.sampled_from(["done", "failed", "cancelled"]))
    async def give_back_blocked(self, by, fate, ending):
        """Then the planner tries the dependency the other way round, and ends the blocker."""
        task, blocker = await self._new_tasks({}, {})
        await self.submit(by, "answered", self._claiming(by, task))
        await self.submit(by, fate, self._updating(by, task, "ready", after=[blocker.id]))
        for change in ({"state": None, "after": [task.id]}, {"state": ending}):
            await self.submit(By(), "answered", self._updating(By(), blocker, **change))
            await self.submit(by, "answered", self._claiming(by, task))

    @rule(by=workers, give_back=weighted({False: 2, True: 1}))
    async def never_finish(self, by, give_back):
        """Lapses fail a task and giving back does not. The planner reopens it, then cancels it."""
        [task] = await self._new_tasks({})
        for _ in range(LAPSES):
            await self.submit(by, "answered", self._claiming(by, task))
            if give_back:
                await self.submit(by, "answered", self._updating(by, task, "ready"))
            else:
                await self.wait(SECONDS)
        await self.submit(by, "answered", self._claiming(by, task))
        await self.submit(By(), "answered", self._updating(By(), task, "ready"))
        await self.submit(by, "answered", self._claiming(by, task))
        await self.submit(By(), "answered", self._updating(By(), task, "cancelled"))

    @rule(
        by=anyone,
        fate=fates,
        task=indexes,
        state=states,
        fence=fences,
        attempt=st.sampled_from([1, LAPSES]),
        after=weighted({None: 4, 0: 1, 1: 1}),
    )
    async def update_any_task(self, by, fate, task, state, fence, attempt, after):
        """It may be another's, in another space, or long done."""
        tasks = self.world.all(Task)
        after = None if after is None else [pick(tasks, after).id]
        call = self._updating(by, pick(tasks, task), state, fence, attempt, after=after)
        await self.submit(by, fate, call)
        await self._look_at_board(by)
