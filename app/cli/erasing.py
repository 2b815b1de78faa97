"""What `msg admin purge`, `scrub` and `restore` do so that removed bytes are really gone."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from restante.app.cli.frame import Frame
from restante.app.server.settings import Settings
from restante.resolvers.engine.executor import Executor
from restante.resolvers.files.cleanup import clean_up
from restante.storage.backup.scrub import overwrite_log, rewrite_tables
from restante.storage.backup.store import Store
from restante.storage.blobs import BlobStoreUnavailable


@asynccontextmanager
async def deleting_blobs(frame: Frame, executor: Executor) -> AsyncIterator[None]:
    """Those that are discarded inside it are deleted at its end."""
    blobs = executor.services.blobs
    while seconds := await blobs.seconds_until_deleting():
        frame.note(
            f"msg: PostgreSQL has restarted or is a copy. Waiting {seconds:.0f} s to see "
            f"that no other server uses {blobs.place}."
        )
        await asyncio.sleep(seconds)
    yield
    try:
        await blobs.erase_discarded(executor.services.clock())
    except BlobStoreUnavailable as error:  # as where a policy protects old versions
        frame.note(f"msg: A versioned bucket may still hold the bytes. {error}")
    while await clean_up(executor):
        pass
    await blobs.seconds_until_deleting()  # raises if the store was lost meanwhile


async def rewrite_files(store: Store, settings: Settings, wanted: bool) -> dict[str, bool]:
    """PostgreSQL's, in which old rows stay behind."""
    await store.reconnect_if_dropped()
    rewritten = wanted and await rewrite_tables(store.connection)
    if log_overwritten := rewritten and not settings.database_url:
        await overwrite_log(store.connection)
    return {"rewritten": rewritten, "log_overwritten": log_overwritten}
