"""Bounds the Git processes of one server: how many run at once, for how long, and where."""

import asyncio
import errno
import logging
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from restante.resolvers.git import program
from restante.resolvers.git.cache import PackCache
from restante.resolvers.git.repositories import Pack, Ref
from restante.schema.core import errors
from restante.schema.operations.git import repositories as git

log = logging.getLogger(__name__)


def _lay_out(folder: Path, default_branch: str, refs: Iterable[Ref]) -> None:
    (folder / "objects/pack").mkdir(parents=True)
    (folder / "refs").mkdir()
    (folder / "config").write_text(program.CONFIG)
    (folder / "HEAD").write_bytes(f"ref: {git.BRANCHES}{default_branch}\n".encode())
    lines = ["# pack-refs with: peeled fully-peeled sorted \n"]
    lines += [f"{oid} {name}\n" + (f"^{peeled}\n" if peeled else "") for name, oid, peeled in refs]
    (folder / "packed-refs").write_bytes("".join(lines).encode())


class GitRunner:
    def __init__(self, cache: PackCache) -> None:
        self.cache = cache
        self._places = asyncio.Semaphore(git.TRANSFERS.default)
        self._rations: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def place(self, subject: str) -> AsyncIterator[None]:
        """The right to run Git for a limited time. Anonymous readers count as one subject."""
        ration = self._rations.setdefault(subject, asyncio.Semaphore(git.TRANSFERS.default // 2))
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(git.QUEUE_SECONDS.default):
                    await held.enter_async_context(ration)
                    await held.enter_async_context(self._places)
            except TimeoutError:
                raise errors.SERVER_BUSY(
                    "Too many fetches and pushes are at work. Try again shortly.", retry_after=5
                ) from None
            try:
                async with asyncio.timeout(git.TRANSFER_SECONDS.default) as deadline:
                    yield
            except OSError as error:
                if deadline.expired():
                    raise git.GIT_TIMEOUT() from None
                if error.errno == errno.ENOSPC:
                    raise errors.STORAGE_CAPACITY_EXCEEDED() from error
                if error.filename:
                    log.error("The folder MSG_GIT_CACHE cannot be used: %s", error)
                    raise git.GIT_UNAVAILABLE() from None
                raise

    @asynccontextmanager
    async def repository(
        self, packs: Sequence[Pack], default_branch: str = "main", refs: Iterable[Ref] = ()
    ) -> AsyncIterator[Path]:
        """A bare repository of just these packs and refs, which no other request sees."""
        async with self.cache.scratch() as folder:
            await asyncio.to_thread(_lay_out, folder, default_branch, refs)
            await self.cache.provide(
                {
                    folder / f"objects/pack/{pack.name}.{suffix}": blob
                    for pack in packs
                    for suffix, blob in (("pack", pack.data), ("idx", pack.lookup))
                }
            )
            yield folder
