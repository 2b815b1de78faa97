"""Keeps a reader from missing a post that its cursor passed while the post was closed to it.

Opening such a post again is like a grant: it changes that reader's scope, and nobody else's.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from restante.resolvers.access.cache import TREE, Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.preparing import read_first
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.inbox_view import SQL
from restante.resolvers.members.audience import audience
from restante.resolvers.topics.rules import POST, TOPIC

_Readers = dict[str, set[str]]  # by the id of a topic or a discussion

_POSTS_UNDER_LOCK = 200


async def _scan(context: Context, id: str, topics: list[str], after: int | None = None) -> _Readers:
    rows = await context.fetch(SQL.unseen_posts, topics, id, after)
    return {topic if topics else id: set(subjects) for topic, subjects in rows}


async def _yet_to_receive(unit: Unit, resource: Resource) -> _Readers:
    """Many posts are looked through before the lock is taken, and only later ones under it."""
    id, is_topic = resource.id, resource.row.type == "topic"
    topics = [each for each, _ in await unit.fetch(TREE.topics_below, id)] if is_topic else []

    async def scan(context: Context) -> tuple[int, _Readers]:
        below = [each for each, _ in await context.fetch(TREE.topics_below, id)]
        return context.space.seq, await _scan(context, id, below)

    # Only a change of authority moves a post, or gives an old one to a new consumer.
    many = await unit.fetch(SQL.nth_post, topics, _POSTS_UNDER_LOCK)
    scanned, earlier = (read_first(unit, id, scan) if many else None) or (None, {})
    later = await _scan(unit, id, topics, scanned)
    return {each: earlier.get(each, set()) | later.get(each, set()) for each in earlier | later}


async def _shut_out(unit: Unit, readers: _Readers) -> set[tuple[str, str]]:
    """The (topic or discussion, subject) pairs in which the subject may not read the topic."""
    pairs = set()
    for id, found in (await unit.find_ids(readers)).items():
        topic = found if found.row.type == "topic" else found.parent
        assert topic
        let_in = {member.id for member in await audience(unit, topic, readers[id])}
        pairs |= {(id, subject) for subject in readers[id] - let_in}
    return pairs


@asynccontextmanager
async def may_reopen(
    unit: Unit, resource: Resource, moves_to: Resource | None = None
) -> AsyncIterator[None]:
    """Goes around a change to who may read a topic or a discussion."""
    readers = await _yet_to_receive(unit, resource)
    before = await _shut_out(unit, readers)
    yield
    regained = {subject for _, subject in before - await _shut_out(unit, readers)}
    # A move can also bring a post under a ceiling.
    entered = [r.id for r in moves_to.lineage() if not resource.within([r.id])] if moves_to else []
    moved = {subject for subjects in readers.values() for subject in subjects if entered}
    if regained or moved:
        await unit.change_authority(SQL.change_scopes, list(regained), list(moved), entered)


async def before_grant_change(unit: Unit, resource: Resource, grantee: str, access: str) -> None:
    """Losing a grant must not lead back to an earlier scope, and revive that scope's cursors.

    They may have passed a post that has opened since, which was no news to the grant's holder.
    """
    if resource.row.type in TOPIC + POST:
        await unit.change_authority(SQL.leave_scope, grantee, resource.id, access)
