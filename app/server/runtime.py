"""Opens storage and builds the Executor on it, for the server and for `msg admin`."""

import hashlib
import logging
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from urllib.parse import parse_qsl, urlsplit

from restante.app.client.profiles import config_folder
from restante.app.server.settings import Settings
from restante.resolvers.engine.cursors import Cursors
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.history import stamped_since
from restante.resolvers.engine.ledger import Ledger
from restante.resolvers.engine.services import Clock, Services, system_clock
from restante.resolvers.engine.signals import Signals
from restante.resolvers.files.running_hashes import RunningHashes
from restante.resolvers.git.cache import PackCache
from restante.resolvers.git.runner import GitRunner
from restante.resolvers.oauth.documents import Documents
from restante.resolvers.oauth.seals import Seals
from restante.resolvers.search.models.loader import ModelChoice, Models
from restante.resolvers.search.models.sources import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from restante.resolvers.search.state import SearchState
from restante.schema.codec import dump_json
from restante.schema.core.errors import RestanteError
from restante.schema.keys import SigningKey
from restante.storage.blobs import open_blob_store
from restante.storage.blobs.folder import FolderBlobStore
from restante.storage.blobs.owned import OwnedBlobStore
from restante.storage.blobs.ownership import WrongBlobStore
from restante.storage.blobs.store import BlobStore, BlobStoreError
from restante.storage.embedded import EmbeddedPostgresError, embedded_postgres
from restante.storage.postgres.database import UnusableDatabaseError, open_database, outage
from restante.storage.postgres.migrate import migrate, server_key

log = logging.getLogger(__name__)


@contextmanager
def storage_errors() -> Iterator[None]:
    try:
        yield
    except WrongBlobStore as error:
        raise RestanteError("wrong_blob_store", str(error)) from None
    except (UnusableDatabaseError, EmbeddedPostgresError, BlobStoreError) as error:
        raise RestanteError("storage_unusable", str(error)) from None
    except (OSError, RestanteError):
        raise
    except Exception as error:
        raise outage(error) or error from None


def place_of(settings: Settings, receipt_key: SigningKey) -> str:
    """Tells a database from its copies, which have the same keys but are kept elsewhere."""
    place: object = os.path.realpath(settings.data)
    if settings.database_url:
        url = urlsplit(settings.database_url)
        named = [p for p in sorted(parse_qsl(url.query)) if p[0] in ("host", "port", "dbname")]
        place = [url.netloc.rpartition("@")[2], url.path, named]
    return hashlib.sha256(dump_json([receipt_key.id, place])).hexdigest()[:16]


def model_choice(settings: Settings) -> ModelChoice:
    embedder, reranker = settings.embedding_model, settings.reranking_model
    if embedder == "none":
        return ModelChoice()
    # The default reranker knows only English, and would undo a multilingual embedder's work.
    if not reranker and embedder == DEFAULT_EMBEDDER:
        reranker = DEFAULT_RERANKER
    return ModelChoice(
        embedder,
        None if reranker == "none" else reranker,
        settings.model_cache,
        settings.embedding_url,
        settings.embedding_key,
    )


@asynccontextmanager
async def open_executor(
    settings: Settings, clock: Clock = system_clock, *, claim_blobs: bool = True
) -> AsyncIterator[Executor]:
    """May raise `UnusableDatabaseError`, `EmbeddedPostgresError` or `BlobStoreError`.

    Without `claim_blobs` it neither needs nor creates the blob store that the settings name.
    """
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
        store = await stack.enter_async_context(
            open_blob_store(settings.data / "blobs", settings.s3_endpoint, settings.s3_bucket)
        )
        blobs = await OwnedBlobStore.open(database, store)
        if claim_blobs:
            await blobs.create()
        receipt_key = SigningKey(await server_key(database, "receipt"))
        # The profiles' folder outlives a data folder, and a bucket outlives this machine.
        stores: list[BlobStore] = [blobs] if claim_blobs or await blobs.is_own() else []
        try:
            stores.insert(0, await FolderBlobStore.open(config_folder() / "records"))
        except BlobStoreError as error:
            log.warning("Only the blob store keeps the ledger. %s", error)
        signals = Signals(database, notify=settings.notify)
        executor = Executor(
            Services(
                database=database,
                blobs=blobs,
                clock=clock,
                cursors=Cursors(await server_key(database, "cursor")),
                stamped_since=await stamped_since(database, clock()),
                receipt_key=receipt_key,
                signals=signals,
                ledger=Ledger(database, stores, place_of(settings, receipt_key)),
                rate_limit=settings.rate_limit,
                parts={
                    GitRunner: GitRunner(
                        PackCache(settings.git_folder, settings.git_cache_bytes, blobs)
                    ),
                    RunningHashes: RunningHashes(),
                    Seals: Seals(await server_key(database, "oauth")),
                    Documents: Documents(),
                    Models: Models(model_choice(settings)),
                    SearchState: SearchState(clock()),
                },
            )
        )
        stack.push_async_callback(signals.finish)
        stack.push_async_callback(executor.commits.finish)
        yield executor
