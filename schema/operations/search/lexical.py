"""Finding messages, posts, memory items and files by their words."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from restante.schema.core.limits import Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    Long,
    Named,
    Ref,
    ResourceName,
    Subject,
    SubjectName,
    Timestamp,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.mail.message import Kind
from restante.schema.operations.topics.content import Tag

QUERY_LENGTH = Limit("max_query_length", 512, "Characters in one text argument of a search.")
COUNTED_MATCHES = Limit("max_ranked_matches", 1000, "The best matches, which `facets` counts.")
SEARCH_MILLISECONDS = Limit(
    "max_search_milliseconds", 1000, "After this a search answers with what it has found."
)
CATCH_UP_ITEMS = Limit(
    "max_search_catch_up", 2000, "Feed items that a search indexes itself before it answers."
)


def parse_time_bound(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("must be a date or a time, as in 2030-01-31T12:00:00Z") from None


def _time_bound(text: str) -> str:
    parse_time_bound(text)
    return text


def _scope_name(scope: Any) -> Any:
    match scope:
        case {"id": str(id)}:
            return id
        case {"subject": str(subject)} if len(scope) == 1:
            return subject if subject.startswith(("u_", "@")) else f"@{subject}"
        case dict():
            raise ValueError('must be an id or a path, {"id": ...} or {"subject": ...}')
    return scope


# In JSON, a Ref or record that an earlier result gave will do too, and so will a subject.
Scope = Annotated[ResourceName, BeforeValidator(_scope_name)]
QueryText = Annotated[str, Field(max_length=QUERY_LENGTH.default)]
TimeBound = Annotated[str, Field(max_length=40), AfterValidator(_time_bound)]
HitType = Annotated[
    Literal["message", "post", "memory", "file", "task"],
    Named("HitType", "What a search can find."),
]
TextField = Annotated[
    Literal["name", "body", "metadata"],
    Named("TextField", "Titles and summaries count as name, and tags and kinds as metadata."),
]
FacetName = Annotated[Literal["type", "author", "tag"], Named("FacetName", "What to count by.")]
HitField = Annotated[
    Literal[
        "id", "type", "ref", "revision", "name", "path", "title", "author", "owner",
        "created_at", "modified_at", "score", "snippet", "matched_in",
    ],
    Named("HitField", "A field of a hit."),
]  # fmt: skip


class SearchArguments(Arguments):
    terms: QueryText | None = Field(None, description='Words, or "a phrase".')
    scope: Scope | None = Field(None, description="Only in this topic, home or collection.")
    exact: QueryText | None = Field(None, description="Whole words and their punctuation, as is.")
    not_terms: QueryText | None = Field(None, description="Leave out what has any of these.")
    title: QueryText | None = Field(None, description="Words that the name or title must have.")
    mode: Annotated[Literal["all", "any"], Named("SearchMode", "How many terms must match.")] = (
        Field("all", description="How many terms must match.")
    )
    field: Annotated[
        Literal["all", "name", "body", "metadata"], Named("SearchField", "Where to look.")
    ] = Field("all", description="Where to look for the words.")
    type: HitType | None = Field(None, description="Only this type.")
    author: SubjectName | None = Field(None, description="Only by this handle.")
    owner: SubjectName | None = Field(None, description="Only what this subject owns.")
    tag: Tag | None = Field(None, description="Only with this tag, of a post or in front matter.")
    kind: Kind | None = Field(None, description="Only messages of this kind.")
    state: Annotated[
        Literal["active", "archived", "all"], Named("SearchState", "Which states to search.")
    ] = Field("active", description="What lies in an archived topic counts as archived.")
    created_after: TimeBound | None = Field(None, description="At or after this date or time.")
    created_before: TimeBound | None = Field(None, description="Before this date or time.")
    updated_after: TimeBound | None = Field(None, description="At or after this date or time.")
    updated_before: TimeBound | None = Field(None, description="Before this date or time.")
    has_attachment: bool | None = Field(None, description="Only with, or only without, files.")
    relation_type: (
        Annotated[Literal["reply_to", "attachment"], Named("SearchRelation", "A link to another.")]
        | None
    ) = Field(None, description="Only replies, or only what has attachments.")
    source_kind: (
        Annotated[
            Literal["user", "operation", "release"], Named("SourceKind", "Where content is from.")
        ]
        | None
    ) = Field(None, description="Subjects write all that is searched, so only `user` matches.")
    depth: Annotated[int, Field(ge=1, le=64)] | None = Field(
        None, description="Levels of topics to search, with the scope as the first."
    )
    recursive: bool = Field(True, description="False is the same as a depth of 1.")
    order: Annotated[
        Literal["relevance", "updated", "created", "name"],
        Named("SearchOrder", "Best first, newest first, or by name."),
    ] = Field("relevance", description="Which come first.")
    snippet: bool = Field(True, description="Show the matching part of each text.")
    explain: bool = Field(False, description="Tell in which fields each hit matched.")
    fields: Annotated[list[HitField], Field(max_length=30)] | None = Field(
        None, description="Fill only these fields of each hit, beside `id` and `type`."
    )
    facets: Annotated[list[FacetName], Field(max_length=3)] | None = Field(
        None, description="Count the best matches by these, on the first page."
    )
    suggest: bool = Field(
        False, description="Complete or correct the last word of `terms`, on the first page."
    )
    limit: Annotated[int, Field(ge=1, le=100)] = Field(50, description="The most hits to return.")
    cursor: Annotated[str, Field(min_length=1, max_length=65536)] | None = Field(
        None, description="Continues a search. Send it alone."
    )


@record
class SearchHit:
    """Something that the caller may read. Fields that `fields` leaves out are null."""

    id: Id = doc("The resource; for a memory item, its collection, a slash and its path.")
    type: HitType = doc("What it is.")
    ref: Ref | None = doc("The resource or collection, at the revision that matched.")
    revision: str | None = doc("That revision.")
    name: str | None = doc("Its name; for a memory item, its path in the collection.")
    path: str | None = doc("Its place in the resource tree.")
    title: str | None = doc("A message's title or a post's summary.")
    author: Subject | None = doc("Who wrote it.")
    owner: Subject | None = doc("Whose it is.")
    created_at: Timestamp | None = doc("When it was created.")
    modified_at: Timestamp | None = doc("When it last changed.")
    score: float | None = doc("Higher is better. It depends on this hit and the query alone.")
    snippet: str | None = doc("The matching part of its text, as plain text.")
    matched_in: list[TextField] | None = doc("With `explain`: where the terms are.")


@record
class FacetCount:
    """How many matches share a value."""

    facet: FacetName = doc("What was counted by.")
    value: str = doc("A type, a handle or a tag.")
    count: int = doc("Among the best `max_ranked_matches`.")


@record
class SearchPage:
    """Hits, in the order asked for."""

    items: list[SearchHit] = doc("This page.")
    cursor: str | None = doc("Continues after this page, if another may follow.")
    has_more: bool = doc("Whether another page may follow.")
    next: str | None = doc("The URL of that page.")
    next_requires_auth: bool | None = doc("Whether that URL needs the caller's proof.")
    cut_short: bool = doc(
        "Whether time ran out before all matches were ranked, or `facets` counts only some."
    )
    index_behind: Long = doc("How many of the newest changes the search did not see, up to 10,000.")
    facets: list[FacetCount] | None = doc("The counts that were asked for.")
    suggestions: list[str] | None = doc("With `suggest`: words from names and titles, best first.")


SEARCH_1 = Operation(
    "discovery.lexical_search",
    SearchArguments,
    SearchPage,
    "read",
    "Find messages, posts, memory items and files that the caller may read.",
    permission="anyone",
)
SEARCH_2 = replace(SEARCH_1, version=2)
SEARCH_3 = replace(SEARCH_1, version=3)
SEARCH_4 = replace(SEARCH_1, version=4)
SEARCH = replace(SEARCH_1, version=5)
VERSIONS = (SEARCH_1, SEARCH_2, SEARCH_3, SEARCH_4, SEARCH)
