"""An embedder behind OpenAI's `/embeddings` API, which Ollama, vLLM and others also serve."""

import hashlib
from collections.abc import Sequence

import aiohttp
import numpy as np
import orjson

from restante.resolvers.search.models.base import Embedder, ModelError, Vectors, unit_length

_PASSAGES_SECONDS = 120
_QUESTION_SECONDS = 5


class EndpointEmbedder(Embedder):
    def __init__(self, http: aiohttp.ClientSession, url: str, model: str, key: str | None) -> None:
        self._http = http
        self._url = f"{url.rstrip('/').removesuffix('/embeddings')}/embeddings"
        self._model = model
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.dimensions = 0

    async def calibrate(self) -> None:
        await super().calibrate()
        self.id = hashlib.sha256(f"{self._model} {self.dimensions}".encode()).hexdigest()[:16]

    async def _post(self, texts: Sequence[str], seconds: float) -> bytes:
        try:
            async with self._http.post(
                self._url,
                json={"model": self._model, "input": [text or " " for text in texts]},
                headers=self._headers,
                timeout=aiohttp.ClientTimeout(seconds),
                allow_redirects=False,
            ) as answer:
                if answer.status != 200:  # its body may quote the key or the text
                    raise ModelError(f"the embedding endpoint answered {answer.status}")
                return await answer.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = type(error).__name__
            raise ModelError(f"the embedding endpoint did not answer ({cause})") from None

    async def _vectors(self, texts: Sequence[str], seconds: float) -> Vectors:
        body = await self._post(texts, seconds)
        try:
            rows = {row["index"]: row["embedding"] for row in orjson.loads(body)["data"]}
            vectors = np.array([rows[index] for index in range(len(texts))], np.float32)
            _, dimensions = vectors.shape
        except (ValueError, LookupError, TypeError):
            raise ModelError("the embedding endpoint's answer lacks a vector for a text") from None
        if not dimensions or self.dimensions not in (0, dimensions):
            raise ModelError(f"the embedding endpoint's vectors now have {dimensions} numbers")
        if not np.isfinite(vectors).all():
            raise ModelError("the embedding endpoint's vectors hold what is no number")
        return unit_length(vectors)

    async def embed(self, texts: Sequence[str], idle: bool = False) -> Vectors:
        return await self._vectors(texts, _PASSAGES_SECONDS)

    async def embed_question(self, text: str) -> Vectors:
        return (await self._vectors([text], _QUESTION_SECONDS)).ravel()
