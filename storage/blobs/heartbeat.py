"""The right to delete from a store, which only one copy of its owning database has.

A disk snapshot or a promoted replica looks just like the database that it was made from. So servers
write the time into the database and then into the store, every minute. A database whose time is
behind the store's is an older copy. One that is level, but is not the instance that wrote the time,
may be a fresh copy or the same database after a restart: it waits to see if the other goes on.
"""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from restante.storage.blobs.ownership import SQL, TAKE_OVER, Ownership, WrongBlobStore

RENEW_SECONDS = 60
QUIET_SECONDS = 150.0


class _Heartbeat(BaseModel):
    id: str
    database: str
    instance: str
    renewed_at: float


class OlderCopy(WrongBlobStore):
    """The database may read and add blobs, but what it would delete may be in use."""


def _instance(pair: Ownership) -> str:
    facts = pair.facts
    if not facts["folder"]:
        return f"{facts['oid']} {facts['started_at']}"
    # The embedded PostgreSQL restarts with each command, so its folder and machine stand for it.
    marks = [facts["oid"]]
    with suppress(OSError):
        marks.append(Path(facts["folder"]).stat().st_ino)
        marks.append(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
    return " ".join(map(str, marks))


def _is_copied_with_the_database(pair: Ownership) -> bool:
    folder = pair.facts["folder"]
    return bool(folder) and Path(pair.store.place).parent == Path(folder).resolve().parent.parent


async def seconds_to_wait(pair: Ownership, id: str) -> float:
    """Until this database may delete; 0 if it may now. Raises OlderCopy if it never may."""
    try:
        heartbeat = _Heartbeat.model_validate_json(await pair.store.read_label("heartbeat") or b"")
    except ValidationError:
        return 0
    record = await pair.record()  # after the heartbeat, as a renewal writes it before
    others = (heartbeat.id, heartbeat.database) != (id, pair.database)
    if not record or others or _is_copied_with_the_database(pair):
        return 0
    if heartbeat.renewed_at > record["renewed_at"]:
        raise OlderCopy(
            f"A later state of this database has used the blob store {pair.store.place}, so this "
            "copy deletes nothing there. If it replaces the other for good, as after a failover "
            f"or a recovery, run {TAKE_OVER}."
        )
    if heartbeat.instance == _instance(pair):
        return 0
    return max(0.0, float(heartbeat.renewed_at + QUIET_SECONDS - record["now"]))


async def renew(pair: Ownership, id: str) -> None:
    """Only for a database that has no seconds to wait."""
    if _is_copied_with_the_database(pair):
        return
    for (renewed_at,) in await pair.sql.fetch(SQL.renew, id):
        heartbeat = _Heartbeat(
            id=id, database=pair.database, instance=_instance(pair), renewed_at=renewed_at
        )
        await pair.store.write_label("heartbeat", heartbeat.model_dump_json().encode())
