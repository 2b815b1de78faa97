"""The state machines, and the place where they run."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, contextmanager

from tests.model.cluster import open_cluster
from tests.model.rules.batches import BatchRules
from tests.model.rules.files import FileRules
from tests.model.rules.recovery import RecoveryRules, RetryRules
from tests.model.rules.tasks import TaskRules
from tests.model.rules.team_mail import TeamMailRules
from tests.model.rules.trash import TrashRules
from tests.model.rules.webhooks import WebhookRules
from tests.model.rules.worker import WorkerRules


class Machine(RecoveryRules, WebhookRules, WorkerRules, FileRules, BatchRules):
    """Each instance is one history, in two new spaces."""


class TeamMachine(TaskRules, TeamMailRules, RetryRules):
    """The same for a team's work. Among all the other rules, a task would seldom get far."""


class TrashMachine(TrashRules, RetryRules):
    """The same for deleting and for quotas, which would starve the other rules."""


@contextmanager
def machines(database_url, data, kind=Machine):
    """Gives a maker of machines, and the count of what their histories reach.

    Hypothesis is not async, so the servers run on a loop of their own, and only during a step.
    """
    stack, reached = AsyncExitStack(), Counter()
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        cluster = runner.run(stack.enter_async_context(open_cluster(database_url, data)))
        try:
            yield lambda: kind(runner, cluster, reached), reached
        finally:
            runner.run(stack.aclose())
