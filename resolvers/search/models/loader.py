"""Gets a process's models ready in the background. Until then, search goes by words."""

import asyncio
import logging
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import aiohttp

from restante.resolvers.search.models.base import Embedder, ModelError
from restante.resolvers.search.models.endpoint import EndpointEmbedder
from restante.resolvers.search.models.sources import converted_folder
from restante.schema.operations.search.query import MODELS_OFF

if TYPE_CHECKING:
    from restante.resolvers.search.models._local import Reranker

log = logging.getLogger(__name__)

_LOADING = "is being loaded"
_FIRST_RETRY_SECONDS = 5.0
_LAST_RETRY_SECONDS = 600.0


@dataclass(frozen=True)
class ModelChoice:
    embedder: str | None = None
    reranker: str | None = None
    cache: Path = Path()
    url: str | None = None
    key: str | None = field(default=None, repr=False)


class Models:
    def __init__(self, choice: ModelChoice | None = None) -> None:
        self._choice = choice or ModelChoice()
        self.coming = self._choice.embedder is not None  # an embedder is here or on its way
        self.embedder: Embedder | None = None
        self.reranker: Reranker | None = None
        self._state = _LOADING  # of the first model that is missing

    @property
    def status(self) -> str | None:
        """What search has to do without, and why. None if nothing."""
        if self._choice.embedder is None:
            return MODELS_OFF
        if self.embedder is None:
            lack, model = "goes by words alone", self._choice.embedder
        elif self.reranker is None and self._choice.reranker:
            lack, model = "does not rerank", self._choice.reranker
        else:
            return None
        return f"Search {lack} for now: the model {Path(model).name} {self._state}."

    async def _prepared(self, model: str) -> Path:
        folder = await asyncio.to_thread(converted_folder, model, self._choice.cache)
        if folder.exists():
            return folder
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}._prepare", model, self._choice.cache),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env={"HF_HUB_DISABLE_TELEMETRY": "1", **os.environ},
        )
        said = "its process was ended"
        try:
            assert process.stdout
            async for line in process.stdout:
                kind, _, text = line.decode(errors="replace").strip().partition(" ")
                if kind == "failed":
                    said = text
                else:
                    self._state = f"is being prepared ({text})"
                    log.info("Preparing the search model %s: %s", model, text)
            if await process.wait():
                raise ModelError(said)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        return folder

    async def _local(self, model: str, kind: str) -> Any:
        """CTranslate2 is imported only by a process that needs it, and off the event loop."""
        folder = await self._prepared(model)
        local = await asyncio.to_thread(import_module, f"{__package__}._local")
        return await asyncio.to_thread(getattr(local, kind), folder)

    async def _load_embedder(self, model: str, http: aiohttp.ClientSession) -> None:
        if url := self._choice.url:
            embedder = EndpointEmbedder(http, url, model, self._choice.key)
        else:
            embedder = await self._local(model, "LocalEmbedder")
        await embedder.calibrate()
        self.embedder, self.coming = embedder, True

    async def _load_reranker(self, model: str) -> None:
        self.reranker = await self._local(model, "Reranker")

    async def _keep_trying(self, model: str | None, load: Callable[[str], Awaitable[None]]) -> None:
        pause = _FIRST_RETRY_SECONDS
        while model:
            try:
                await load(model)
            except Exception as error:
                state = f"cannot be loaded: {str(error).rstrip('.')}"
                if pause == _FIRST_RETRY_SECONDS or state != self._state:
                    log.warning("The search model %s %s. It will be tried again.", model, state)
                self._state, self.coming = state, self.embedder is not None
                await asyncio.sleep(pause)
                pause = min(pause * 4, _LAST_RETRY_SECONDS)
            else:
                self._state = _LOADING
                return

    async def run(self) -> None:
        """Loads the models, and keeps the connection to an endpoint until it is cancelled."""
        async with aiohttp.ClientSession() as http:
            await self._keep_trying(self._choice.embedder, lambda m: self._load_embedder(m, http))
            await self._keep_trying(self._choice.reranker, self._load_reranker)
            await asyncio.Future()
