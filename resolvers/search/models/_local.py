"""Runs converted models on this machine's CPU. CTranslate2 releases the GIL while it computes."""

import asyncio
import json
import os
import sys
from bisect import bisect
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import tokenizers

from restante.resolvers.search.models.base import (
    EXAMPLES,
    Embedder,
    ModelError,
    Vectors,
    unit_length,
)

# Larger batches are no faster, but take more memory and keep a question waiting.
_BATCH_TOKENS = 256
_TOKENS_A_QUESTION = 1500  # about 22 short notes
_MOST_THREADS = 4
_MOST_WAITING = 8  # questions for each thread

tokenizers.set_max_threads(1)


def _encoder(folder: Path, threads: int = 1) -> Any:
    return ctranslate2.Encoder(
        str(folder), compute_type="int8", inter_threads=threads, intra_threads=1
    )


def _idle_encoder(folder: Path) -> Any:
    """On Linux a priority is a thread's own, and the threads that it starts inherit it."""

    def load() -> Any:
        if sys.platform == "linux":
            os.nice(19)
        return _encoder(folder)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(load).result()


class _Model:
    def __init__(self, folder: Path) -> None:
        self.usage = json.loads((folder / "usage.json").read_bytes())
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).compile()

    def _tokenize(self, texts: Sequence[str | tuple[str, str]]) -> list[tokenizers.Encoding]:
        truncation = tokenizers.Truncation(self.usage["most_tokens"])
        return self._tokenizer.encode_batch(texts, padding=None, truncation=truncation)

    def _outputs(
        self, encoder: Any, texts: list[tokenizers.Encoding]
    ) -> Iterator[tuple[list[int], Any]]:
        """For each batch of texts of like length, their indexes and the encoder's output."""
        waiting = sorted(range(len(texts)), key=lambda index: -len(texts[index]))
        has_types = self.usage["has_token_types"]
        while waiting:
            size = max(_BATCH_TOKENS // len(texts[waiting[0]]), 1)
            batch, waiting = waiting[:size], waiting[size:]
            output = encoder.forward_batch(
                [texts[index].ids for index in batch],
                token_type_ids=[[t * has_types for t in texts[index].type_ids] for index in batch],
            )
            yield batch, output


class LocalEmbedder(_Model, Embedder):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        if self.usage["head"]:
            raise ModelError("it is a cross-encoder, which gives no embeddings")
        self.id = self.usage["id"]
        self._pieces = np.load(folder / "pieces.npy", mmap_mode="r")
        self._encoder, self._idle_encoder = _encoder(folder), _idle_encoder(folder)
        # A question thus waits for one batch of passages at most.
        self._questions, self._passages, self._idle = (ThreadPoolExecutor(1) for _ in range(3))

    def _vectors(self, encoder: Any, texts: list[str]) -> Vectors:
        vectors = np.empty((len(texts), self.usage["dimensions"]), np.float32)
        tokens = self._tokenize(texts)
        for batch, output in self._outputs(encoder, tokens):
            for index, states in zip(batch, np.array(output.last_hidden_state), strict=True):
                pooled = 1 if self.usage["first_token"] else len(tokens[index])
                vectors[index] = states[:pooled].mean(axis=0)
        return unit_length(vectors)

    def word_vectors(self, words: Sequence[str]) -> Vectors:
        pieces = [word.ids[1:-1] or word.ids for word in self._tokenize(words)]
        vectors = np.zeros((len(words), self._pieces.shape[1]), np.float32)
        for length in set(map(len, pieces)):
            alike = [index for index, ids in enumerate(pieces) if len(ids) == length]
            vectors[alike] = self._pieces[[pieces[index] for index in alike]].sum(
                axis=1, dtype=np.int16
            )
        return unit_length(vectors)

    async def embed(self, texts: Sequence[str], idle: bool = False) -> Vectors:
        return await asyncio.get_running_loop().run_in_executor(
            self._idle if idle else self._passages,
            self._vectors,
            self._idle_encoder if idle else self._encoder,
            [self.usage["passage_prompt"] + text for text in texts],
        )

    async def embed_question(self, text: str) -> Vectors:
        vectors = await asyncio.get_running_loop().run_in_executor(
            self._questions, self._vectors, self._encoder, [self.usage["question_prompt"] + text]
        )
        return vectors.ravel()


class Reranker(_Model):
    """A cross-encoder: it reads a question together with a passage, and scores the answer."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        if not self.usage["head"]:
            raise ModelError("it is no cross-encoder")
        self._head = np.array(self.usage["head"])
        self._threads = min(os.cpu_count() or 1, _MOST_THREADS)
        self._encoder = _encoder(folder, self._threads)
        self._pool = ThreadPoolExecutor(self._threads)
        self._asking = 0
        questions, answers = list(EXAMPLES), list(EXAMPLES.values())
        self._unrelated = max(self._logits(questions[0], answers[1:]))

    def _logits(self, question: str, passages: Sequence[str]) -> list[float]:
        pairs = self._tokenize([(question, passage) for passage in passages])
        pairs = pairs[: bisect(list(accumulate(map(len, pairs))), _TOKENS_A_QUESTION)]
        scores = [0.0] * len(pairs)
        for batch, output in self._outputs(self._encoder, pairs):
            for index, pooled in zip(batch, np.array(output.pooler_output), strict=True):
                scores[index] = float(pooled @ self._head[:-1] + self._head[-1])
        return scores

    async def scores(self, question: str, passages: Sequence[str]) -> list[float]:
        """Logits, with 0 for an unrelated text: for as many of the first passages as a question's
        share of the CPU allows, and for none while too many questions are waiting."""
        if self._asking >= self._threads * _MOST_WAITING:
            return []
        self._asking += 1
        try:
            loop = asyncio.get_running_loop()
            logits = await loop.run_in_executor(self._pool, self._logits, question, passages)
            return [logit - self._unrelated for logit in logits]
        finally:
            self._asking -= 1
