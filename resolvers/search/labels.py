"""Lexemes that no text yields. They put filters, places and readers into the text's own index."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache

from restante.resolvers.access.cache import Resource
from restante.schema.codec import b64

# The index cannot give matches newest first, but it can give those of one run of feed items.
BLOCK_SIZE = 4096
SAMPLE_STEP = 32

DOCUMENT = "~d"  # the entry has all the words of its document
PASSAGE = "~p"  # it is a passage, and maybe its document's only one
SAMPLED = "~s"  # one passage in SAMPLE_STEP, from which the counts of common words are estimated
INCOMPLETE = "~incomplete"  # the entry has an `omission`
ARCHIVED = "~archived"
ATTACHMENT = "~attachment"
NOTHING = "~nothing"  # no entry has it
REPLY = "~reply"

OWNERS = "~owners"


def block(space: int, seq: int) -> str:
    return f"~{space}.{seq // BLOCK_SIZE}"


@lru_cache(maxsize=8192)
def fact(name: str, value: str) -> str:
    """For a type, an author, an owner, a tag or a kind, say. Every entry stores several, so
    they are short. Each hit is authorized again, so no one's right to read rests on them."""
    return "~" + b64(hashlib.blake2b(f"{name} {value}".encode(), digest_size=9).digest())


def open_to(id: str) -> str:
    """It is or lies in this resource, whose readers may read it."""
    return fact("open to", id)


def sealed_in(id: str) -> str:
    """It is or lies in this resource, but is private: reading that gives no right to read it."""
    return fact("sealed in", id)


def addressed(subject: str) -> str:
    return fact("addressed", subject)


def in_team(space: int, name: str) -> str:
    """It belongs to a task that this subject or group may read. OWNERS are in every team."""
    return fact(f"team in {space}", name)


def kept_by(subject: str) -> str:
    """This subject may read it as its owner, wherever it lies."""
    return fact("kept by", subject)


def all_mail(space: int) -> str:
    return f"~{space}.mail"


def all_memory(space: int) -> str:
    return f"~{space}.memory"


def in_a_topic(space: int, *, sealed: bool) -> str:
    """It has `sealed_in`, or else `open_to`, of some topic."""
    return f"~{space}.{'sealed' if sealed else 'open'}"


def places(resource: Resource) -> Iterator[str]:
    """Where it lies, up to its topic or home, and who may read it whatever the grants.

    Topics move and change their visibility, so a query names all that it means. Together with
    `visibility.py` this must agree with the authorizer, or hidden text would sway scores.
    """
    own, sealed = resource.row, False
    yield from map(addressed, own.readers or ())
    if own.team is not None:
        yield from (in_team(own.space, name) for name in (*own.team, OWNERS))
    for row in resource.lineage():
        sealed |= row.type == "message"
        yield (sealed_in if sealed else open_to)(row.id)
        if row.type == "user" and own.owner not in (None, row.id):
            yield kept_by(str(own.owner))
        if row.type == "topic":
            yield in_a_topic(row.space, sealed=sealed)
        if row.type in ("topic", "user"):
            return
        if row.type in ("message", "collection"):
            yield (all_mail if row.type == "message" else all_memory)(row.space)
        if row.owner and (row.type == "message" or row.visibility == "private"):
            sealed = True
            yield kept_by(row.owner)
