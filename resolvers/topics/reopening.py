"""Keeps a reader from missing a post that its cursor passed while the post was closed to it.

Opening such a post again is like a grant: it changes that reader's scope, and nobody else's.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from restante.resolvers.access.cache import TREE, Resource
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.inbox_view import SQL
from restante.resolvers.members.audience import audience
from restante.resolvers.topics.rules import POST, TOPIC


async def _shut_out(unit: Unit, readers: Mapping[str, Sequence[str]]) -> set[tuple[str, str]]:
    """The (post, subject) pairs in which the subject may not read the post's topic."""
    pairs = set()
    for id, post in (await unit.find_ids(readers)).items():
        assert post.parent
        let_in = {member.id for member in await audience(unit, post.parent, readers[id])}
        pairs |= {(id, subject) for subject in readers[id] if subject not in let_in}
    return pairs


@asynccontextmanager
async def may_reopen(
    unit: Unit, resource: Resource, moves_to: Resource | None = None
) -> AsyncIterator[None]:
    """Goes around a change to who may read a topic or a discussion."""
    is_topic = resource.row.type == "topic"
    topics = await unit.fetch(TREE.topics_below, resource.id) if is_topic else []
    rows = await unit.fetch(SQL.unseen_posts, [id for id, _ in topics], resource.id)
    readers = {row["post"]: row["subjects"] for row in rows}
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
