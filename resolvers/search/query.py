"""`search.query`: the passages that answer a question."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from functools import partial

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import reads
from restante.resolvers.engine.context import Context
from restante.resolvers.search.candidates import Candidate
from restante.resolvers.search.documents import Document
from restante.resolvers.search.entries import MARKS
from restante.resolvers.search.excerpts import Hit, joined
from restante.resolvers.search.gaps import find_gaps
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.passages import BLANK
from restante.resolvers.search.plan import plan_for, required_facts
from restante.resolvers.search.progress import Progress, when_caught_up
from restante.resolvers.search.question import Question, parse_question
from restante.resolvers.search.ranking import rank
from restante.resolvers.search.retrieval import SQL, Corpus, Found, find_candidates
from restante.resolvers.search.state import SearchState
from restante.resolvers.search.terms import Clause, parse
from restante.resolvers.search.visibility import find_scope, narrowed, space_of_scope, visible
from restante.resolvers.search.walk import Walk
from restante.schema.codec import format_time
from restante.schema.operations.search import query
from restante.schema.operations.search.lexical import parse_time_bound
from restante.schema.operations.search.query import Passage, PassagePage, QueryArguments
from restante.storage.postgres.database import Row, Sql

_REMEMBERED_CALLERS = 256


def _listing(arguments: QueryArguments) -> object:
    """What a cursor binds. The size of a page may change."""
    bound = {k: v for k, v in arguments.content().items() if k not in ("cursor", "limit")}
    return query.QUERY.name, bound


async def _ranked(
    context: Context, question: Question, found: Found
) -> list[tuple[float, Candidate]]:
    """Another page of the same candidates, or a shorter one, does not run the models again."""
    candidates, weights = list(found.passages), found.weights
    models, caller = context.services.part(Models), context.caller.subject
    remembered = context.services.part(SearchState).last_rankings
    shown = [(c.document, c.position, c.context, c.text, c.date, c.similarity) for c in candidates]
    digest = hashlib.sha256(
        repr((question, weights, found.total, shown, models.status)).encode()
    ).digest()
    last, order = remembered.pop(caller, (b"", []))
    if last != digest:
        ranked = await rank(question, weights, candidates, models, found.total)
        order = [(score, candidates.index(candidate)) for score, candidate in ranked]
    remembered[caller] = digest, order
    if len(remembered) > _REMEMBERED_CALLERS:
        remembered.popitem(last=False)
    return [(score, candidates[place]) for score, place in order]


async def _best(
    context: Context, arguments: QueryArguments, corpus: Corpus, question: Question
) -> tuple[list[Hit], str | None, str | None]:
    """A page, its cursor, and why meaning did not count."""
    models = context.services.part(Models)
    [start] = context.position(_listing(arguments), arguments.cursor, 0)
    questions = context.services.part(SearchState).questions
    await questions.enter(context.caller.subject)
    try:
        found = await find_candidates(context, corpus, question)
        ranked = await _ranked(context, question, found)
    finally:
        questions.leave(context.caller.subject)
    hits = joined([Hit.of(score, *found.passages[candidate]) for score, candidate in ranked])
    end = start + arguments.limit
    cursor = context.cursor(_listing(arguments), end) if end < len(hits) else None
    return hits[start:end], cursor, found.failure or models.status


async def _exact(
    context: Context, arguments: QueryArguments, corpus: Corpus
) -> tuple[list[Hit], str | None]:
    """Every document with all or any of the terms, each by the passage that has most of them."""
    clause = Clause(parse(arguments.terms), tuple(MARKS), arguments.mode.replace("best", "all"))
    plan = plan_for(corpus.queries, [clause], [*[None] * 4, corpus.after, corpus.before])
    walk = await Walk.resume(context, _listing(arguments), arguments.cursor)
    found: dict[tuple[str, str], tuple[float, Document]] = {}

    def take(row: Row, document: Document) -> None:
        found[document.key] = row["score"], document

    has_more = await walk.page(context, plan, arguments.limit, take)
    hits = []
    if found:
        phrase = max((term.text for term in clause.terms), key=len)
        wanted = (*zip(*found, strict=True), plan.ranking, phrase, *corpus[1:])
        for row in await context.fetch(SQL.best_of_documents, *wanted):
            score, document = found[row["resource"], row["item"]]
            if row["version"] == document.version:
                hits.append(Hit.of(score, row, document))
    return hits, walk.cursor(context, _listing(arguments)) if has_more else None


async def _shown(context: Context, hits: Sequence[Hit]) -> list[Passage]:
    members = await context.members({hit.document.author for hit in hits})

    def section(passage_context: str, document: Document) -> str:
        return passage_context.partition(" > ")[2] if document.caption else passage_context

    def own_date(date: datetime, document: Document) -> str | None:
        return None if date == document.modified_at else format_time(date)

    return [
        Passage(
            id=document.id,
            type=document.type,
            path=document.path,
            title=document.name if document.type == "file" else document.title,
            section=section(headings, document) or None,
            snippet=text.rstrip(BLANK),
            offset=start,
            author=members[document.author].subject,
            modified_at=format_time(document.modified_at),
            dated_at=own_date(date, document),
            score=round(score, 3),
        )
        for score, document, start, text, headings, date in hits
    ]


async def _of_scope(sql: Sql, arguments: QueryArguments) -> int | None:
    return await space_of_scope(sql, arguments.scope)


async def _page(
    context: Context, arguments: QueryArguments, scope: Resource, progress: Progress
) -> PassagePage:
    facts = {"type": arguments.type, "author": arguments.author, "tag": arguments.tag}
    required = await required_facts(context, facts)
    after, before = (
        parse_time_bound(b) if b else None for b in (arguments.after, arguments.before)
    )
    corpus = Corpus(
        narrowed(await visible(context, progress.topics, scope), *required), after, before
    )
    question = parse_question(arguments.terms, context.now)
    by_rank = arguments.mode == "best" and bool(question.lexemes)
    gaps = await find_gaps(context, corpus.queries, progress, meanings=by_rank)
    if by_rank:
        hits, cursor, notice = await _best(context, arguments, corpus, question)
    else:
        (hits, cursor), notice = await _exact(context, arguments, corpus), None
    return PassagePage(
        items=await _shown(context, hits),
        cursor=cursor,
        has_more=cursor is not None,
        index_behind=gaps.behind,
        notice=notice,
        not_indexed=None if arguments.cursor else gaps.omitted or None,
    )


@reads(query.QUERY, locate=_of_scope)
async def search(context: Context, arguments: QueryArguments) -> PassagePage:
    scope = await find_scope(context, arguments.scope)
    page = partial(_page, context, arguments, scope)
    return await when_caught_up(context, scope, arguments.type, page)
