from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from restante.app.cli import inputs
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.s3_options import s3_options

if TYPE_CHECKING:
    from restante.app.server.settings import Settings
    from restante.storage.backup.store import Store
    from restante.storage.blobs.ownership import Ownership

T = TypeVar("T")


def _run(frame: Frame, flags: dict[str, Any], work: "Callable[[Ownership], Awaitable[T]]") -> T:
    from restante.app.cli.backups import with_store
    from restante.app.server.runtime import open_executor

    async def run(store: "Store", settings: "Settings") -> T:
        await store.require_used()
        async with open_executor(settings, claim_blobs=False) as executor:
            return await work(executor.services.blobs.pair)

    return with_store(frame, flags, run)


@click.group()
def command() -> None:
    """Move the database's blobs, or make it the owner of a blob store."""


@command.command()
@click.option(
    "--from",
    "origin",
    metavar="PLACE",
    callback=inputs.not_empty,
    help="A folder, or ENDPOINT/BUCKET. [default: where the database last had them]",
)
@s3_options
@pass_frame
def move(frame: Frame, /, origin: str | None, **flags: Any) -> None:
    """Move the blobs into the store that the settings name.

    Restart the servers with those settings afterwards. If it is interrupted, run it again.
    """
    from restante.storage.blobs import open_blob_store
    from restante.storage.blobs.move import Moved, move_blobs
    from restante.storage.blobs.ownership import Ownership, WrongBlobStore

    async def work(target: Ownership) -> Moved:
        record = await target.record()
        if not (place := origin or (record and (record["leaving"] or record["place"]))):
            raise WrongBlobStore("The database has not recorded its blob store. Give --from.")
        bucket = place.rstrip("/").rsplit("/", 1) if "://" in place else ()
        async with open_blob_store(Path(place).expanduser(), *bucket) as store:
            return await move_blobs(await Ownership.of(target.sql, store), target)

    line = "{target} now has the {blobs:,} blobs ({size:,} bytes) of {source}. Serve with it."
    frame.show(asdict(_run(frame, flags, work)), lambda data: [line.format(**data)])


@command.command("take-over")
@click.option("--allow-missing", is_flag=True, help="Even if it lacks the database's blobs.")
@s3_options
@pass_frame
def take_over(frame: Frame, /, allow_missing: bool, **flags: Any) -> None:
    """Make this database the only owner of the store that the settings name.

    The database that had it can no longer start on it, add to it or delete from it.
    """

    async def work(pair: "Ownership") -> dict[str, str]:
        await pair.take_over(allow_missing=allow_missing)
        return {"store": pair.store.place, "database": pair.database}

    line = "The blob store {store} now belongs to {database}."
    frame.show(_run(frame, flags, work), lambda data: [line.format(**data)])
