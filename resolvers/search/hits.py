"""Found documents as a search's result."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from restante.resolvers.engine.context import Context
from restante.resolvers.search.documents import Document
from restante.resolvers.search.snippets import Snippets
from restante.schema.codec import format_time
from restante.schema.core.models import Ref
from restante.schema.operations.search.lexical import (
    FacetCount,
    FacetName,
    SearchArguments,
    SearchHit,
    TextField,
)

_FACET_VALUES = 50


class Found(NamedTuple):
    score: float
    document: Document
    snippet: str | None
    matched_in: list[TextField] | None


def show(snippets: Snippets, arguments: SearchArguments, score: float, document: Document) -> Found:
    texts, wanted = document.texts, arguments.fields or ("snippet", "matched_in")
    snippet = matched_in = None
    if arguments.snippet and "snippet" in wanted and texts["body"]:
        snippet = snippets.of(texts["body"])
    if arguments.explain and "matched_in" in wanted:
        matched_in = [field for field, text in texts.items() if snippets.has_match(text)]
    return Found(score, document, snippet, matched_in)


async def build_hits(
    context: Context, arguments: SearchArguments, found: Sequence[Found]
) -> list[SearchHit]:
    people = {id for one in found for id in (one.document.author, one.document.owner)}
    members, hits = await context.members(people), []
    for score, document, snippet, matched_in in found:
        hit = SearchHit(
            id=document.id,
            type=document.type,
            ref=Ref(id=document.resource.id, revision=document.revision),
            revision=document.revision,
            name=document.name,
            path=document.path,
            title=document.title,
            author=members[document.author].subject,
            owner=members[document.owner].subject,
            created_at=format_time(document.created_at),
            modified_at=format_time(document.modified_at),
            score=round(score, 6),
            snippet=snippet,
            matched_in=matched_in,
        )
        if arguments.fields:
            vars(hit).update(dict.fromkeys(vars(hit).keys() - {"id", "type", *arguments.fields}))
        hits.append(hit)
    return hits


class Facets:
    def __init__(self, names: Iterable[FacetName]) -> None:
        self._counts = {name: Counter[str]() for name in names}

    def add(self, document: Document) -> None:
        values: dict[FacetName, Sequence[str]] = {
            "type": [document.type],
            "author": [document.author],
            "tag": document.resource.row.tags or [],
        }
        for name, counts in self._counts.items():
            counts.update(values[name])

    async def counted(self, context: Context) -> list[FacetCount]:
        members = await context.members(self._counts.get("author", ()))
        return [
            FacetCount(
                facet=name,
                value=members[value].subject.handle if name == "author" else value,
                count=count,
            )
            for name, counts in self._counts.items()
            for value, count in counts.most_common(_FACET_VALUES)
        ]
