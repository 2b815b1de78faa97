"""Opens storage and builds the Executor on it, for the server and for `msg admin`."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from restante.app.settings import Settings
from restante.resolvers.cursors import Cursors
from restante.resolvers.executor import Executor
from restante.resolvers.git.cache import PackCache
from restante.resolvers.git.workshop import Workshop
from restante.resolvers.history import stamped_since
from restante.resolvers.services import Clock, Services, system_clock
from restante.resolvers.signals import Signals
from restante.schema.errors import RestanteError
from restante.schema.keys import SigningKey
from restante.storage.blobs import open_blob_store
from restante.storage.blobs.store import BlobStoreError
from restante.storage.database import UnusableDatabaseError, open_database, outage
from restante.storage.embedded import EmbeddedPostgresError, embedded_postgres
from restante.storage.migrate import migrate, server_key


@contextmanager
def storage_errors() -> Iterator[None]:
    try:
        yield
    except (UnusableDatabaseError, EmbeddedPostgresError, BlobStoreError) as error:
        raise RestanteError("storage_unusable", str(error)) from None
    except (OSError, RestanteError):
        raise
    except Exception as error:
        raise outage(error) or error from None


@asynccontextmanager
async def open_executor(settings: Settings, clock: Clock = system_clock) -> AsyncIterator[Executor]:
    """May raise `UnusableDatabaseError`, `EmbeddedPostgresError` or `BlobStoreError`."""
    async with AsyncExitStack() as stack:
        url = settings.database_url or stack.enter_context(embedded_postgres(settings.data))
        database = await stack.enter_async_context(
            open_database(
                url,
                allow_unflushed=settings.allow_unflushed,
                listen_url=settings.database_listen_url,
            )
        )
        await migrate(database)
        blobs = await stack.enter_async_context(
            open_blob_store(settings.data / "blobs", settings.s3_endpoint, settings.s3_bucket)
        )
        signals = Signals(database, notify=settings.notify)
        executor = Executor(
            Services(
                database=database,
                blobs=blobs,
                clock=clock,
                cursors=Cursors(await server_key(database, "cursor")),
                stamped_since=await stamped_since(database, clock()),
                receipt_key=SigningKey(await server_key(database, "receipt")),
                signals=signals,
                rate_limit=settings.rate_limit,
                workshop=Workshop(PackCache(settings.git_folder, settings.git_cache_bytes, blobs)),
            )
        )
        stack.push_async_callback(signals.finish)
        stack.push_async_callback(executor.commits.finish)
        yield executor
