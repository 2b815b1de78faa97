"""Warns a space's owners, as of agents that are out of control. Writers do none of this work."""

import asyncio
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from restante.resolvers.engine import screening
from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.brakes import budget_day
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.mail.notices import tell_owners
from restante.schema.operations.identity.member import LOOP_MESSAGES
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("identity/warnings")

_PAUSE_SECONDS = 2
_WITHIN = timedelta(hours=1)
_LATEST_WRITERS = 100
_LARGEST_CIRCLE = 8
_TURNS_TAKEN = 0.75  # the share of messages that follow another agent's


class _Notice(NamedTuple):
    once: str
    kind: str
    title: str
    body: str


_NO_POLICY = _Notice(
    "no policy on secrets",
    "secrets.unchecked",
    "This space does not check for secrets",
    "New spaces refuse mail, posts, memory and files that hold a key or token. This one is older, "
    "and stores whatever it is given. To have it refuse them too: `msg secrets set --mode refuse`",
)


def _reached_from(start: str, agents: Mapping[str, Row]) -> frozenset[str] | None:
    """Everyone that its mail leads to. None if that includes one who also talks to others."""
    reached, waiting = {start}, [start]
    while waiting:
        if (agent := agents.get(waiting.pop())) is None:
            return None
        waiting += (new := set(agent["audience"].split()) - reached)
        reached |= new
    return frozenset(reached)


def _answer_each_other(circle: list[Row]) -> bool:
    """As opposed to sending each other two unrelated streams."""
    order = sorted((seq, agent["subject"]) for agent in circle for seq in agent["seqs"])
    turns = sum(one != other for (_, one), (_, other) in pairwise(order))
    return turns >= _TURNS_TAKEN * len(order) or all(agent["only_replies"] for agent in circle)


def _circles(rows: list[Row]) -> Iterator[list[Row]]:
    agents = {row["subject"]: row for row in rows}
    reached = {id: _reached_from(id, agents) for id in agents}
    for ids in set(reached.values()):
        if ids and 1 < len(ids) <= _LARGEST_CIRCLE and all(reached[id] == ids for id in ids):
            circle = [agents[id] for id in ids]
            if _answer_each_other(circle):
                yield circle


async def _notices(context: Context) -> list[_Notice]:
    day, since, count = budget_day(context.now), context.now - _WITHIN, LOOP_MESSAGES.default
    notices = [
        _Notice(
            f"{id} spent {budget} {day}",
            "budget.spent",
            f"@{handle} has spent its budget",
            f"@{handle} has made its {budget} writes of today, and can write again at 00:00 UTC. "
            f"To allow more: `msg member set {handle} --daily-writes N`",
        )
        for id, handle, budget in await context.fetch(SQL.budgets_spent, day, since)
    ]
    takes_texts = context.space.id in context.services.secret_policies  # so it matters now
    if takes_texts and not await context.fetch(screening.SQL.policy):
        notices.append(_NO_POLICY)
    rows = await context.fetch(SQL.fixed_audiences, _LATEST_WRITERS, count, since, _LARGEST_CIRCLE)
    for circle in _circles(rows):
        handles = sorted(agent["handle"] for agent in circle)
        names = f"@{', @'.join(handles[:-1])} and @{handles[-1]}"
        notices.append(
            _Notice(
                f"{names} loop {day}",
                "loop.suspected",
                f"{names} keep answering each other",
                f"Within an hour, {names} have each sent {count} messages in a row to nobody but "
                f"each other. If that is a loop, stop it: `msg member pause {handles[0]}`",
            )
        )
    return notices


async def warn_owners(executor: Executor, space: int) -> None:
    context = await executor.context(space)
    told = context.cache.warnings  # spares a transaction; the stored request is what decides
    for notice in await _notices(context):
        if notice.once not in told:
            await executor.transact(space, partial(tell_owners, **notice._asdict()))
            told.add(notice.once)


@periodic(every=0)
async def watch_spaces(executor: Executor) -> bool:
    """Looks at each space a moment after it has had a commit."""
    changed: set[int] = set()
    executor.services.signals.listeners.append(changed.add)
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        for space in sorted(changed - {0}):
            changed.remove(space)
            try:
                await warn_owners(executor, space)
            except Exception as error:
                as_refusal(error)  # logs it
