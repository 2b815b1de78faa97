"""Lexemes that no text yields. They put filters, places and readers into the text's own index."""

import hashlib
from functools import lru_cache

from restante.resolvers.access.cache import Resource
from restante.schema.codec import b64

# Documents are numbered in each space, and labelled with the block of each size that they fall in.
# The index cannot give matches newest first, but it can give those of one block.
BLOCK_SIZES = (2**12, 2**16, 2**20)

ARCHIVED = "~archived"
ATTACHMENT = "~attachment"
NOTHING = "~nothing"  # no document has it
REPLY = "~reply"


def block(space: int, level: int, number: int) -> str:
    return f"~{space}.{level}.{number // BLOCK_SIZES[level]}"


@lru_cache(maxsize=8192)
def fact(name: str, value: str) -> str:
    """For a type, an author, an owner, a tag or a kind, say. Every document stores several, so
    they are short; no one's right to read rests on them."""
    return "~" + b64(hashlib.blake2b(f"{name} {value}".encode(), digest_size=9).digest())


def open_to(id: str) -> str:
    """It is or lies in this resource, whose readers may read it."""
    return fact("open to", id)


def sealed_in(id: str) -> str:
    """It is or lies in this resource, but only those that it is `addressed` to may read it."""
    return fact("sealed in", id)


def addressed(subject: str) -> str:
    return fact("addressed", subject)


def places(resource: Resource) -> list[str]:
    """Where it lies, up to its topic or home. Topics move, so a query names all that it means."""
    row, ids = resource.row, []
    for above in resource.lineage():
        ids.append(above.id)
        if above.type in ("topic", "user"):
            break
    if row.readers is None:
        return [open_to(id) for id in ids]
    people = {*row.readers, row.owner} if row.owner else row.readers
    return [*map(sealed_in, ids), *map(addressed, people)]
