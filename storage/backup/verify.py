"""Reads every blob that the database refers to, while servers write."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from restante.storage.backup.folder import Blob, listed_blobs
from restante.storage.backup.store import SQL, Store, fault_of
from restante.storage.blobs.store import for_each
from restante.storage.postgres.sql import InSpace


@dataclass
class Fault:
    key: str
    problem: str
    resources: list[dict[str, str]] = field(default_factory=list)


@dataclass
class Findings:
    blobs: int = 0
    size: int = 0
    faults: list[Fault] = field(default_factory=list)


async def verify_blobs(store: Store) -> Findings:
    findings, faults = Findings(), dict[str, Fault]()

    async def check(blob: Blob) -> None:
        findings.blobs += 1
        findings.size += blob.size
        if problem := await fault_of(store.blobs, blob):
            faults[blob.key] = Fault(blob.key, problem)

    await store.require_its_blobs()
    with TemporaryDirectory() as scratch:
        async with store.snapshot():
            await store.list_references(listing := Path(scratch, "blobs.tsv"))
        await for_each(listed_blobs(listing), check)
    if faults:
        async with store.snapshot():
            for key in await store.unreferenced(list(faults)):  # rightly deleted meanwhile
                del faults[key]
            for space in {int(key.partition("/")[0]) for key in faults}:
                holders = await InSpace(store.connection, space).fetch(SQL.holders, list(faults))
                for key, id, type, path in holders:
                    faults[key].resources.append({"id": id, "type": type, "path": path})
    findings.faults = [faults[key] for key in sorted(faults)]
    return findings
