"""Models for tests: the real ones from the user's cache, and a mock of an embeddings API."""

import asyncio
import os
import zlib
from contextlib import asynccontextmanager, suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from restante.app.server.runtime import model_choice
from restante.app.server.settings import Settings
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.models.sources import (
    DEFAULT_EMBEDDER,
    DEFAULT_RERANKER,
    converted_folder,
)

MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
REAL_MODELS = (DEFAULT_EMBEDDER, DEFAULT_RERANKER, MULTILINGUAL_EMBEDDER, MULTILINGUAL_RERANKER)


def require(*names):
    cached = all(converted_folder(name, Settings().model_cache).exists() for name in names)
    if not cached and not os.environ.get("CI"):
        pytest.skip("the models are not in the cache; .ci/prepare/models.sh fetches them")


async def settled(models):
    """Waits until all are loaded, or one has failed."""
    while models.status and "is being" in models.status:
        await asyncio.sleep(0.01)


@asynccontextmanager
async def running_models(**settings):
    models = Models(model_choice(Settings(**settings)))
    running = asyncio.create_task(models.run())
    try:
        await settled(models)
        yield models
    finally:
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running


def bag_of_words(text):
    vector = [0.0] * 64
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector


class Endpoint:
    """Answers as OpenAI's API does, unless `answer` is set to a function that gives a response."""

    def __init__(self):
        self.url, self.answer, self.requests = None, None, []

    async def handle(self, request):
        body = await request.json()
        self.requests.append((request.headers.get("Authorization"), body))
        if self.answer:
            return self.answer()
        rows = [{"index": n, "embedding": bag_of_words(t)} for n, t in enumerate(body["input"])]
        return web.json_response({"data": rows[::-1]})


@asynccontextmanager
async def run_endpoint():
    endpoint, app = Endpoint(), web.Application()
    app.router.add_post("/v1/embeddings", endpoint.handle)
    async with TestServer(app) as server:
        endpoint.url = str(server.make_url("/v1"))
        yield endpoint
