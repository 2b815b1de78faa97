"""What a caller may read in a scope, as a question to the index.

It is part of every statement of a search, so that nothing else takes room in the answer or counts
towards a score.
"""

from collections.abc import Collection, Iterable
from itertools import product

from restante.resolvers.access.authorizer import ALL_MAIL, ALL_MEMORY, allowed
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.locate import space_of
from restante.resolvers.search import labels
from restante.resolvers.search.topics import Topics
from restante.resolvers.topics.rules import is_archived
from restante.schema.core import errors
from restante.storage.postgres.database import Sql

_REMEMBERED = 256


async def space_of_scope(sql: Sql, scope: str | None) -> int | None:
    """The space in which a caller without a credential searches."""
    if scope is None:
        raise errors.AUTHENTICATION_REQUIRED("Without a credential, name a public topic as scope.")
    return await space_of(sql, scope)


async def find_scope(context: Context, name: str | None) -> Resource:
    if not name:
        return await context.folder(context.space.root)
    named, caller = await context.find(name), context.caller
    # A ceiling narrows the results anyway, so it need not cover the whole scope.
    if named and caller.is_member and allowed(caller, await context.grants(), named):
        return named
    return await context.authorize(named, name, field="scope")


def _in_any(ids: Iterable[str]) -> set[str]:
    return {label(id) for id in ids for label in (labels.open_to, labels.sealed_in)}


def _received(context: Context) -> set[str]:
    """The caller's mail and tasks."""
    caller = context.caller
    names = {caller.subject, *caller.groups, *([labels.OWNERS] if caller.role == "owner" else [])}
    return {labels.addressed(caller.subject), *(labels.in_team(context.space.id, n) for n in names)}


def _inside(context: Context, roots: Collection[str], topics: Iterable[Resource]) -> set[str]:
    """The places of all that is in these resources. What is sent to a subject is in its home."""
    places = _in_any([*roots, *(topic.id for topic in topics if topic.within(roots))])
    return places | _received(context) if context.caller.subject in roots else places


async def _singles(context: Context, scope: Resource) -> list[str]:
    """The posts and files that the scope or the ceiling names, if the caller may read them."""
    caller, grants = context.caller, await context.grants()
    named = [scope, *(await context.find_ids(caller.ceiling.resources or ())).values()]
    return [r.id for r in named if r.row.type in ("post", "file") and allowed(caller, grants, r)]


async def _held(context: Context, singles: list[str]) -> set[str]:
    """The labels by which the caller may read more than whole topics."""
    caller, grants, space = context.caller, await context.grants(), context.space.id
    held = set(map(labels.open_to, [*grants, *singles]))
    if caller.is_member:
        me = caller.subject
        held |= {labels.open_to(me), labels.kept_by(me), *_received(context)}
    if ALL_MAIL in grants:
        held.add(labels.all_mail(space))
    if ALL_MEMORY in grants:
        held.add(labels.all_memory(space))
    return held


async def _queries(
    context: Context,
    indexed: Topics,
    scope: Resource,
    state: str,
    depth: int | None,
    singles: list[str],
) -> list[str]:
    caller, grants, root = context.caller, await context.grants(), context.space.root
    folders = await context.folders(indexed.ids)
    topics = [folders[id] for id in indexed.ids if id in folders]  # the others were just removed
    archived = {topic.id for topic in topics if is_archived(topic)}

    bounds: list[set[str]] = []  # an entry needs a label out of each
    if (ceiling := caller.ceiling.resources) is not None and root not in ceiling:
        bounds.append(_inside(context, set(ceiling), topics))
    if scope.id != root or depth is not None:
        deepest = None if depth is None else len(scope.lineage()) + depth - 1
        near = [topic for topic in topics if deepest is None or len(topic.lineage()) <= deepest]
        bounds.append(_inside(context, {scope.id}, near))

    open_topics = {labels.open_to(t.id) for t in topics if allowed(caller, grants, t)}
    held = await _held(context, singles) - open_topics
    held.difference_update(labels.open_to(topic.id) for topic in topics if topic.deleted)
    open_topics.intersection_update(*bounds)
    closed = open_topics.intersection(map(labels.open_to, archived))
    if state == "archived":
        bounds.append({labels.ARCHIVED, *_in_any(archived)})
        whole = [f"{choice}&{labels.ARCHIVED}" for choice in indexed.choices(open_topics - closed)]
        whole += indexed.choices(closed)
    else:
        whole = indexed.choices(open_topics - closed if state == "active" else open_topics)
    queries = [*whole, *map("&".join, product(*map(indexed.choices, [held, *bounds])))]
    return narrowed(queries, f"!{labels.ARCHIVED}") if state == "active" else queries


async def visible(
    context: Context,
    indexed: Topics,
    scope: Resource,
    state: str = "active",
    depth: int | None = None,
) -> list[str]:
    """tsqueries, of which an entry meets any. Topics are judged once, not for each search."""
    caller, singles = context.caller, await _singles(context, scope)
    key = (caller.subject, caller.credential, scope.id, scope.path, state, depth, *singles)
    if (queries := indexed.answers.pop(key, None)) is None:
        queries = await _queries(context, indexed, scope, state, depth, singles)
    indexed.answers[key] = queries
    if len(indexed.answers) > _REMEMBERED:
        indexed.answers.popitem(last=False)
    return queries


def narrowed(queries: Iterable[str], *required: str) -> list[str]:
    return ["&".join([query, *required]) for query in queries]
