"""Stored results: transient ones go whole, and under retention the others leave only a hash."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Any

import orjson

from restante.resolvers.engine.result_format import LASTING, PLAIN, TRANSIENT, compressed, header
from restante.resolvers.engine.sweeping import GRACE, Sweep, sweeps
from restante.resolvers.engine.unit import Unit
from restante.resolvers.retention.items import SQL as ITEMS
from restante.resolvers.retention.policy import cutoffs
from restante.storage.postgres.rows import RequestRow
from restante.storage.postgres.sql import Queries

SQL = Queries("retention/requests")

# However short retention is, a retry gets its first result for this long.
RESULTS_KEPT = timedelta(days=30)

_HASH_BYTES, _ENTRY_BYTES = 12, 16  # the macro `spent` reads them
_RUN_ENTRIES = 64
_RESULTS_IN_A_TURN = 400
_EPOCH = datetime.fromtimestamp(0, UTC)
# Those of the first release's operations whose resolvers now set `effect_ends`, to about its time.
_TRANSIENT_OPERATIONS = ("inbox.ack", "inbox.claim", "inbox.renew", "lease.renew")


def _entry(holder: str, id: str, fingerprint: bytes = bytes(_ENTRY_BYTES)) -> bytes:
    hash = hashlib.sha256(f"{holder} {id}".encode()).digest()[:_HASH_BYTES]
    return (hash + fingerprint)[:_ENTRY_BYTES]


def _runs(first: bytes, stored: bytes, added: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The run with these entries too, split evenly if it has become too long."""
    old = (stored[at : at + _ENTRY_BYTES] for at in range(0, len(stored), _ENTRY_BYTES))
    entries = sorted([*old, *added])
    length = ceil(len(entries) / ceil(len(entries) / _RUN_ENTRIES))
    for at in range(0, len(entries), length):
        yield entries[at][:_HASH_BYTES] if at else first, b"".join(entries[at : at + length])


async def keep_hashes(unit: Unit, spent: Iterable[Iterable[Any]]) -> None:
    """Of each holder, id and fingerprint, so that the macro `spent` knows them for good."""
    if entries := [_entry(*each) for each in spent]:
        added: defaultdict[tuple[bytes, bytes], list[bytes]] = defaultdict(list)
        found = await unit.fetch(SQL.runs, [entry[:_HASH_BYTES] for entry in entries])
        for entry, (first, stored) in zip(entries, found, strict=True):
            added[first, stored].append(entry)
        runs = [run for key, new in added.items() for run in _runs(*key, new)]
        await unit.fetch(SQL.put_runs, *zip(*runs, strict=True))


async def _spend(unit: Unit) -> int:
    if not (cutoff := (await cutoffs(unit)).mail):
        return 0
    before = header(LASTING, max(min(cutoff, unit.now - RESULTS_KEPT), _EPOCH))
    if rows := await unit.fetch(SQL.remove, LASTING, before, _RESULTS_IN_A_TURN):
        await keep_hashes(unit, rows)
        await unit.fetch(ITEMS.retain_after, 0)  # only such a space is asked for spent requests
    return len(rows)


async def _compress_plain(unit: Unit) -> int:
    changed = []
    for found in await unit.fetch(SQL.plain, PLAIN, _RESULTS_IN_A_TURN // 4):
        row = RequestRow(*found)
        kind = TRANSIENT if row.operation.startswith(_TRANSIENT_OPERATIONS) else LASTING
        time = datetime.fromisoformat(orjson.loads(row.result)["committed_at"])
        changed.append((*row[1:3], header(kind, time) + compressed(row, row.result)))
    if changed:
        await unit.fetch(SQL.rewrite, *zip(*changed, strict=True))
    return len(changed)


@sweeps
async def remove_results(sweep: Sweep) -> None:
    while await sweep.turn(_compress_plain):
        pass
    ended = header(TRANSIENT, sweep.now - GRACE)
    await sweep.drain(SQL.remove, TRANSIENT, ended, counted_as="results")
    while count := await sweep.turn(_spend):
        sweep.removed["results"] += count
