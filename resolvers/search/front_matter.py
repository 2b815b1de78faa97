"""What a note's YAML front matter says of it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time
from typing import NamedTuple

import yaml

from restante.resolvers.search.dates import dates_in

_BLOCK = re.compile(
    r"\ufeff?---[ \t]*[\r\n](.{0,8000}?[\r\n])(?:---|\.\.\.)[ \t]*(?![^\r\n])", re.S
)
_UNPRINTABLE = re.compile("[\0\ud800-\udfff]")
_MOST_BRACKETS = 200  # the parser's time is quadratic in their depth
_DATES = ("updated", "modified", "lastmod", "date", "created")  # the first that it has counts


class FrontMatter(NamedTuple):
    end: int = 0
    title: str = ""
    tags: tuple[str, ...] = ()
    date: datetime | None = None
    says_more: bool = False  # than this, so that it is a passage too


def printable(text: str) -> str:
    """With a space for each character that PostgreSQL cannot store."""
    return _UNPRINTABLE.sub(" ", text)


def day_in(text: str) -> datetime | None:
    """The start of the first day that the text names."""
    days = (first for _, _, (first, last) in dates_in(text) if first == last)
    return next((datetime.combine(day, time(), UTC) for day in days), None)


def _moment(text: str) -> datetime | None:
    if day := day_in(text):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return day


def _texts(node: yaml.Node) -> list[str]:
    members = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [printable(one.value) for one in members if isinstance(one, yaml.ScalarNode)]


def front_matter(body: str) -> FrontMatter:
    """A block that is no YAML mapping is ordinary text."""
    block = _BLOCK.match(body)
    if not block or sum(map(block[1].count, "[{")) > _MOST_BRACKETS:
        return FrontMatter()
    try:  # Nodes keep each value as it was typed, and an alias is not expanded.
        root = yaml.compose(block[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError):
        return FrontMatter()
    if not isinstance(root, yaml.MappingNode):
        return FrontMatter()
    fields = {"".join(_texts(key)).casefold(): _texts(value) for key, value in root.value}
    tags = (tag.strip("# ") for text in fields.get("tags", ()) for tag in text.split(","))
    dates = (_moment(text) for name in _DATES for text in fields.get(name, ()))
    return FrontMatter(
        block.end(),
        " ".join(fields.get("title", ())),
        tuple(dict.fromkeys(filter(None, tags))),
        next(filter(None, dates), None),
        bool(fields.keys() - {"title", "tags", *_DATES}),
    )
