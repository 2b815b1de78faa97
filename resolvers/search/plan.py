"""A search as the index answers it. Who may read what is part of the question, so that what the
caller may not read takes no room in the answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from restante.resolvers.access.authorizer import allowed
from restante.resolvers.access.cache import Resource
from restante.resolvers.access.observing import observed_folders
from restante.resolvers.engine.context import Context
from restante.resolvers.search import labels
from restante.resolvers.search.documents import Document
from restante.resolvers.search.terms import Clause, Term, clauses
from restante.resolvers.topics.rules import is_archived
from restante.schema.core import errors
from restante.schema.core.names import normal_forms
from restante.schema.operations.search.lexical import SearchArguments, parse_time_bound

_WIDEST_CHOICE = 48  # the index slows down with each alternative, so more are checked row by row
_CHOICES = 4
_RANKED_LEXEMES = 64


@dataclass(frozen=True)
class Plan:
    filters: list[str]  # tsqueries, of which a match meets all
    wording: list[str]  # the same, for its text
    ranking: list[str]  # lexemes, each with the space that ends it
    wide_choices: list[list[str] | None]  # a document needs one place out of each
    times: list[datetime | None]
    clauses: list[Clause]
    terms: list[Term]  # those that a hit may show
    state: str

    def accepts(self, document: Document) -> bool:
        """What the index cannot tell."""
        state = "archived" if is_archived(document.resource) else "active"
        return self.state in (state, "all") and all(c.holds(document.texts) for c in self.clauses)


def _inside(context: Context, ids: Iterable[str], topics: Iterable[Resource]) -> set[str]:
    """The places of all that is in these resources. What is sent to a subject is in its home."""
    roots, me = set(ids), context.caller.subject
    every = roots.union(topic.id for topic in topics if topic.within(roots))
    places = {label(id) for id in every for label in (labels.open_to, labels.sealed_in)}
    return places | {labels.addressed(me)} if me in roots else places


async def _choices(context: Context, arguments: SearchArguments) -> tuple[list[set[str]], bool]:
    """Sets of places, and whether the scope is narrower than the space."""
    caller, grants, root = context.caller, await context.grants(), context.space.root
    every_topic = await context.topics()
    topics = [topic for topic in every_topic if allowed(caller, grants, topic)]
    archived = {topic.id for topic in every_topic if is_archived(topic)}
    readable = {topic.id for topic in topics}.union(grants)
    if arguments.state == "active":
        readable -= archived
    audience = set(map(labels.open_to, readable))
    if caller.is_member:
        audience |= {labels.open_to(caller.subject), labels.addressed(caller.subject)}
        audience.update(map(labels.sealed_in, await observed_folders(context, "sent")))
        audience.update(map(labels.open_to, await observed_folders(context, "memory")))
    choices = [audience]
    if caller.ceiling.resources is not None and root not in caller.ceiling.resources:
        choices.append(_inside(context, caller.ceiling.resources, every_topic))
    if arguments.state == "archived":
        choices.append({labels.ARCHIVED, *map(labels.open_to, archived)})

    scope = await context.folder(root)
    if arguments.scope and (named := await context.find(arguments.scope)) != scope:
        # A ceiling narrows the results anyway, so it need not cover the whole scope.
        visible = named and allowed(caller, grants, named)
        scope = (
            named if named and visible else await context.resource(arguments.scope, field="scope")
        )
    depth = arguments.depth if arguments.recursive else 1
    if depth is not None:
        deepest = len(scope.lineage()) + depth - 1
        every_topic = [topic for topic in every_topic if len(topic.lineage()) <= deepest]
    narrowed = scope.id != root or depth is not None
    if narrowed:
        choices.append(_inside(context, [scope.id], every_topic))
    return choices, narrowed


async def _facts(context: Context, arguments: SearchArguments) -> list[str]:
    facts = {"type": arguments.type, "kind": arguments.kind}
    people = {"author": arguments.author, "owner": arguments.owner}
    members = await context.members([name for name in people.values() if name])
    # An unknown handle finds nothing, as an error would tell a stranger who is a member.
    facts |= {k: members[v].id if v in members else v for k, v in people.items() if v}
    required = [labels.fact(name, value) for name, value in facts.items() if value]
    if arguments.tag:
        forms = {labels.fact("tag", form) for form in normal_forms(arguments.tag)}
        required.append(f"({'|'.join(sorted(forms))})")
    if arguments.source_kind not in (None, "user"):
        required.append(labels.NOTHING)
    if arguments.has_attachment is not None:
        required.append(("" if arguments.has_attachment else "!") + labels.ATTACHMENT)
    if arguments.relation_type:
        required.append(
            labels.REPLY if arguments.relation_type == "reply_to" else labels.ATTACHMENT
        )
    return required


async def make_plan(context: Context, arguments: SearchArguments) -> Plan:
    asked, required = clauses(arguments), await _facts(context, arguments)
    choices, narrowed = await _choices(context, arguments)
    bounds = (
        arguments.created_after,
        arguments.created_before,
        arguments.updated_after,
        arguments.updated_before,
    )
    if not (asked or required or narrowed or any(bounds) or arguments.state == "archived"):
        raise errors.INVALID_ARGUMENT(
            "There is nothing to search for. Give terms, or a filter such as scope or author.",
            field="terms",
        )
    if arguments.state == "active":
        required.append(f"!{labels.ARCHIVED}")
    narrow = [choice or {labels.NOTHING} for choice in choices if len(choice) <= _WIDEST_CHOICE]
    required += [f"({'|'.join(choice)})" for choice in narrow]
    wide = [list(choice) for choice in choices if len(choice) > _WIDEST_CHOICE]
    terms = [term for clause in asked if clause.mode != "none" for term in clause.terms]
    lexemes = dict.fromkeys(lexeme for term in terms for lexeme in term.lexemes)
    return Plan(
        filters=required,
        wording=[f"({query})" for clause in asked if (query := clause.tsquery())],
        ranking=[f"{lexeme} " for lexeme in lexemes][:_RANKED_LEXEMES],
        wide_choices=[*wide, *[None] * (_CHOICES - len(wide))],
        times=[parse_time_bound(bound) if bound else None for bound in bounds],
        clauses=asked,
        terms=terms,
        state=arguments.state,
    )
