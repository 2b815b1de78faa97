"""Gives passages their vectors, the newest first.

A vector is stored as a signed byte for each dimension, and once more as just its signs.
"""

import hashlib
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from asyncpg import BitString, Range
from numpy.typing import NDArray

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.services import Services
from restante.resolvers.search import labels
from restante.resolvers.search.documents import SQL as INDEX
from restante.resolvers.search.index import index_transaction
from restante.resolvers.search.lanes import Lane
from restante.resolvers.search.models.base import Embedder
from restante.resolvers.search.passages import model_text
from restante.resolvers.search.state import SearchState
from restante.storage.postgres.sql import Queries

SQL = Queries("search/vectors")

_PASSAGES_AT_ONCE = 32
_REMEMBERED = 8192
_HOLD = timedelta(seconds=30)  # after a server dies while it embeds, the others wait this long


def model_label(embedder: Embedder) -> str:
    return labels.fact("model", embedder.id)


def signs_of(vector: NDArray[Any]) -> BitString:
    return BitString.frombytes(np.packbits(vector > 0).tobytes(), len(vector))


def quantised(vector: NDArray[Any]) -> bytes:
    return bytes(np.rint(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8))


def cosines(stored: Sequence[bytes], unit_vector: NDArray[Any]) -> list[float]:
    rows = np.frombuffer(b"".join(stored), np.int8).reshape(-1, len(unit_vector)).astype(np.float32)
    # Summed row by row: a matrix product rounds differently with the number of rows.
    found = (rows * unit_vector).sum(axis=1) / np.maximum(np.linalg.norm(rows, axis=1), 1)
    return list(map(float, found))


async def _embed(reader: Context, embedder: Embedder, texts: list[str], idle: bool) -> list[bytes]:
    recent = reader.services.part(SearchState).recent_vectors
    digests = [hashlib.sha256(f"{embedder.id} {text}".encode()).digest() for text in texts]
    known = {digest: recent[digest] for digest in digests if digest in recent}
    if new := {d: text for d, text in zip(digests, texts, strict=True) if d not in known}:
        vectors = await embedder.embed(list(new.values()), idle=idle)
        known.update(zip(new, map(quantised, vectors), strict=True))
    for digest, vector in known.items():
        recent[digest] = vector
        recent.move_to_end(digest)
    while len(recent) > _REMEMBERED:
        recent.popitem(last=False)
    return [known[digest] for digest in digests]


async def spaces_to_embed(services: Services, embedder: Embedder, lane: Lane) -> list[int]:
    since = services.part(SearchState).started_at
    return [id for (id,) in await services.database.fetch(SQL.spaces, lane, embedder.id, since)]


async def embed_chunk(reader: Context, embedder: Embedder, lane: Lane) -> bool:
    """Tells whether it did any. It holds no lock and no connection while the model runs."""
    since, model = reader.services.part(SearchState).started_at, embedder.id
    async with index_transaction(reader) as (context, _):
        held = await context.fetch(SQL.hold, lane, model, since, reader.now, reader.now + _HOLD)
    if not held:
        return False
    done: Range[int] = Range(empty=True)
    try:
        if waiting := held[0]["waiting"]:
            low, high = waiting[-1].lower, waiting[-1].upper
            rows = await reader.fetch(SQL.next_passages, low, high, _PASSAGES_AT_ONCE)
            # An endpoint may refuse an empty text, and with it all the others.
            texts = [model_text(row["context"], row["text"]) or "-" for row in rows]
            vectors = await _embed(reader, embedder, texts, idle=lane is not Lane.NOTES)
            await _store(reader, embedder, lane, [row["number"] for row in rows], vectors)
            done = Range(rows[-1]["number"] if len(rows) == _PASSAGES_AT_ONCE else low, high)
    finally:
        async with index_transaction(reader) as (context, _):
            await context.fetch(SQL.release, lane, model, done)
    return not done.isempty


async def _store(
    reader: Context, embedder: Embedder, lane: Lane, numbers: list[int], vectors: list[bytes]
) -> None:
    """Under the lane's lock, so that no vector outlives an entry that is being removed."""
    signs = [signs_of(np.frombuffer(vector, np.int8)) for vector in vectors]
    async with index_transaction(reader) as (context, _):
        await context.fetch(INDEX.take_lane, lane.lock, lane.lock.first_number)
        label = model_label(embedder)
        await context.fetch(SQL.put, numbers, signs, vectors, label, lane, embedder.id)
