"""An exact search as the index answers it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.search import labels
from restante.resolvers.search.documents import Document
from restante.resolvers.search.terms import Clause, Term, clauses
from restante.resolvers.search.topics import Topics
from restante.resolvers.search.visibility import narrowed, visible
from restante.resolvers.topics.rules import is_archived
from restante.schema.core import errors
from restante.schema.core.names import normal_forms
from restante.schema.operations.search.lexical import SearchArguments, parse_time_bound

_RANKED_LEXEMES = 64


@dataclass(frozen=True)
class Plan:
    filters: list[str]  # tsqueries, of which a match meets any
    wording: list[str]  # tsqueries for its text, of which it meets all
    ranking: list[str]  # lexemes
    order: str
    times: list[datetime | None]  # from and before when it was created, changed, and is dated
    clauses: list[Clause]
    terms: list[Term]  # those that a hit may show
    state: str

    @property
    def queries(self) -> list[str]:
        return narrowed(self.filters, labels.DOCUMENT, *self.wording)

    def accepts(self, document: Document) -> bool:
        """What the index cannot tell."""
        state = "archived" if is_archived(document.resource) else "active"
        return self.state in (state, "all") and all(c.holds(document.texts) for c in self.clauses)


async def required_facts(context: Context, facts: Mapping[str, str | None]) -> list[str]:
    """A tsquery for each of the filters `type`, `kind`, `tag`, `author` and `owner`."""
    given = {name: value for name, value in facts.items() if value}
    people = {name: given[name] for name in ("author", "owner") if name in given}
    members = await context.members(list(people.values()))
    # An unknown handle finds nothing, as an error would tell a stranger who is a member.
    given |= {name: members[value].id for name, value in people.items() if value in members}
    forms = {name: set(normal_forms(value)) for name, value in given.items()}
    return [f"({'|'.join(labels.fact(name, form) for form in forms[name])})" for name in forms]


async def _facts(context: Context, arguments: SearchArguments) -> list[str]:
    names = ("type", "kind", "tag", "author", "owner")
    required = await required_facts(context, {name: getattr(arguments, name) for name in names})
    if arguments.source_kind not in (None, "user"):
        required.append(labels.NOTHING)
    if arguments.has_attachment is not None:
        required.append(("" if arguments.has_attachment else "!") + labels.ATTACHMENT)
    if arguments.relation_type:
        required.append(
            labels.REPLY if arguments.relation_type == "reply_to" else labels.ATTACHMENT
        )
    return required


def plan_for(
    filters: list[str],
    asked: list[Clause],
    times: list[datetime | None],
    order: str = "relevance",
    state: str = "active",
) -> Plan:
    terms = [term for clause in asked if clause.mode != "none" for term in clause.terms]
    lexemes = list(dict.fromkeys(lexeme for term in terms for lexeme in term.lexemes))
    wording = [f"({query})" for clause in asked if (query := clause.tsquery())]
    return Plan(filters, wording, lexemes[:_RANKED_LEXEMES], order, times, asked, terms, state)


async def make_plan(
    context: Context, arguments: SearchArguments, scope: Resource, topics: Topics
) -> Plan:
    asked, required = clauses(arguments), await _facts(context, arguments)
    depth = arguments.depth if arguments.recursive else 1
    bounds = (
        arguments.created_after,
        arguments.created_before,
        arguments.updated_after,
        arguments.updated_before,
    )
    has_scope = scope.parent is not None or depth is not None
    if not (asked or required or has_scope or any(bounds) or arguments.state == "archived"):
        raise errors.INVALID_ARGUMENT(
            "There is nothing to search for. Give terms, or a filter such as scope or author.",
            field="terms",
        )
    filters = narrowed(await visible(context, topics, scope, arguments.state, depth), *required)
    times = [parse_time_bound(bound) if bound else None for bound in (*bounds, None, None)]
    return plan_for(filters, asked, times, arguments.order, arguments.state)
