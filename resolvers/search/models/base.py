"""What an embedder is, whether it runs here or behind an endpoint."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# Each model has its own range of cosines. These show where it puts answers and other texts.
_EXAMPLES = {
    "When is the rent due?": "The landlord expects payment on the first of each month.",
    "Why did the build fail?": "Compilation stopped because a header file was missing.",
    "What does my sister eat?": "Mia has been a vegetarian since school and loves lentils.",
    "How do I get to the airport?": "Take the express train from the main station to Terminal 2.",
    "Who won the match?": "The visitors beat the home team three to one on Saturday.",
    "Which medicine helps with a headache?": "Ibuprofen eases most mild pain within an hour.",
}


class ModelError(Exception):
    """A model cannot be had or did not answer. The message gives the cause."""


def unit_length(vectors: Vectors) -> Vectors:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-12))


class Embedder(ABC):
    id: str  # changes whenever the vectors would
    dimensions: int
    _unrelated = 0.0
    _related = 1.0

    @abstractmethod
    async def embed(self, texts: Sequence[str], idle: bool = False) -> Vectors:
        """A row of length 1 for each passage. `idle` work gets only the CPU that is left."""

    @abstractmethod
    async def embed_question(self, text: str) -> Vectors: ...

    async def calibrate(self) -> None:
        passages = await self.embed(list(_EXAMPLES.values()))
        cosines = np.array([passages @ await self.embed_question(text) for text in _EXAMPLES])
        answers = np.eye(len(_EXAMPLES), dtype=bool)
        self.dimensions = passages.shape[1]
        self._unrelated = float(cosines[~answers].mean())
        self._related = max(float(cosines[answers].mean()), self._unrelated + 0.05)

    def closeness(self, cosine: float) -> float:
        """About 0 for an unrelated text and 1 for an answer, whatever the model."""
        return (cosine - self._unrelated) / (self._related - self._unrelated)
