"""Asking a question of all that the caller may read."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.core.limits import MIB, Limit
from restante.schema.core.models import (
    Arguments,
    Named,
    Subject,
    SubjectName,
    Timestamp,
    doc,
    record,
)
from restante.schema.core.registry import AgentTool, Operation
from restante.schema.operations.search.lexical import HitType, QueryText, Scope, TimeBound
from restante.schema.operations.topics.content import Tag

INDEXED_FILE_BYTES = Limit(
    "max_indexed_file_bytes", 4 * MIB, "How much of a text file or long note is searched."
)
QUEUED_QUESTIONS = Limit(
    "max_queued_questions", 128, "Searches of one caller that wait to be ranked on one process."
)
NOT_INDEXED_SHOWN = 3
MODELS_OFF = "Search goes by words alone: MSG_EMBEDDING_MODEL is `none`."


def _not_blank(terms: str) -> str:
    if not terms.strip():
        raise ValueError("must be a question or some words")
    return terms


class QueryArguments(Arguments):
    terms: Annotated[QueryText, AfterValidator(_not_blank)] = Field(
        description="A question, or keywords."
    )
    mode: Annotated[
        Literal["best", "all", "any"], Named("QueryMode", "How passages are chosen.")
    ] = Field("best", description='all, any: every item with these words or "phrases".')
    scope: Scope | None = Field(None, description="Only in this topic, home or collection.")
    type: HitType | None = Field(None, description="Only this type.")
    author: SubjectName | None = Field(None, description="Only by this handle.")
    tag: Tag | None = Field(None, description="Only with this tag, of a post or in front matter.")
    after: TimeBound | None = Field(None, description="Only from this date or time on.")
    before: TimeBound | None = Field(None, description="Only before this date or time.")
    limit: Annotated[int, Field(ge=1, le=100)] = Field(10, description="The most hits to return.")
    cursor: Annotated[str, Field(min_length=1, max_length=512)] | None = Field(
        None, description="Continues a search. Repeat its other arguments."
    )


@record
class Passage:
    """A part of something that the caller may read. One item can give several."""

    id: str = doc("The resource; for a memory item, its collection, a slash and its path.")
    type: HitType = doc("What it is part of.")
    path: str = doc("The place of that in the resource tree.")
    title: str | None = doc("A message's or task's title, a post's summary or a file's name.")
    section: str | None = doc("The headings above the passage, and the item's tags.")
    snippet: str = doc("The passage, as it was written. Empty where only a name was found.")
    offset: int = doc("Where it begins: in characters or, in a file or a long note, in bytes.")
    author: Subject = doc("Who wrote it.")
    modified_at: Timestamp = doc("When the item last changed.")
    dated_at: Timestamp | None = doc(
        "The date that its heading, front matter or name gives, if any. `after` and `before` "
        "go by this, or else by `modified_at`."
    )
    score: float = doc("Higher is better. It depends only on what the caller may read.")


@record
class NotIndexed:
    """Something whose text a search does not look at, or not all of it."""

    path: str = doc("Its place in the resource tree.")
    reason: Annotated[
        Literal["not_text", "too_long", "failed"], Named("NotIndexedReason", "Why it is left out.")
    ] = doc(
        "`not_text`: it is not UTF-8, so only its name is found. `too_long`: only its first "
        "`max_indexed_file_bytes` are searched. `failed`: the server's log says why."
    )


@record
class PassagePage:
    """Passages, the best first. None where nothing fits."""

    items: list[Passage] = doc("This page.")
    cursor: str | None = doc("Continues after this page, if another may follow.")
    has_more: bool = doc("Whether another page may follow.")
    index_behind: int = doc("Above 0 until the words and meanings of the scope are all indexed.")
    notice: str | None = doc("Why the ranking is by words alone, or lacks a model, if so.")
    not_indexed: list[NotIndexed] | None = doc(
        f"On the first page: the newest {NOT_INDEXED_SHOWN} such items in the scope. Images, "
        "sound and video are found by name and are not listed."
    )


QUERY = Operation(
    "search.query",
    QueryArguments,
    PassagePage,
    "read",
    "Find the passages of memory, mail, posts, tasks and text files that answer a question.",
    permission="anyone",
    agent_tool=AgentTool(
        "search",
        "Ask memory, mail, posts, tasks and files a question; gives the passages that answer it. "
        "Use it before you write a note or ask someone.",
        omit=("tag", "limit"),
    ),
)
