"""What an embedder is, whether it runs here or behind an endpoint."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# Each model has its own range of scores. These show where it puts answers and other texts.
EXAMPLES = {
    "When is the rent due?": "The landlord expects payment on the first of each month.",
    "Why did the build fail?": "Compilation stopped because a header file was missing.",
    "What does my sister eat?": "Mia has been a vegetarian since school and loves lentils.",
    "How do I get to the airport?": "Take the express train from the main station to Terminal 2.",
    "Who won the match?": "The visitors beat the home team three to one on Saturday.",
    "Which medicine helps with a headache?": "Ibuprofen eases most mild pain within an hour.",
}
_FIRST_ANSWER_ELSEWHERE = [
    "房东要求每月一号交房租。",
    "Хозяин ждёт плату первого числа каждого месяца.",
]
_LATIN = re.compile("[A-Za-z]+")
_OTHER_SCRIPT = re.compile(r"[^\W\d\0-\u024f\u1e00-\u1eff]")


class ModelError(Exception):
    """A model cannot be had or did not answer. The message gives the cause."""


def unit_length(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
    return vectors / lengths


class Embedder(ABC):
    id: str  # changes whenever the vectors would
    dimensions: int
    _unrelated = 0.0
    _related = 1.0
    is_multilingual = True

    @abstractmethod
    async def embed(self, texts: Sequence[str], idle: bool = False) -> Vectors:
        """A row of length 1 for each passage. `idle` work gets only the CPU that is left."""

    @abstractmethod
    async def embed_question(self, text: str) -> Vectors: ...

    def word_vectors(self, words: Sequence[str]) -> Vectors | None:
        """A row of length 1 for each word, if the model has them without being run."""
        return None

    async def calibrate(self) -> None:
        passages = await self.embed(list(EXAMPLES.values()))
        cosines = np.array([passages @ await self.embed_question(text) for text in EXAMPLES])
        answers = np.eye(len(EXAMPLES), dtype=bool)
        self.dimensions = passages.shape[1]
        self._unrelated = float(cosines[~answers].mean())
        self._related = max(float(cosines[answers].mean()), self._unrelated + 0.05)
        translated = await self.embed(_FIRST_ANSWER_ELSEWHERE) @ passages[0]
        self.is_multilingual = self.closeness(float(translated.max())) > 0.75

    def can_read(self, text: str) -> bool:
        """To an English model, all texts in another script look alike."""
        foreign = len(_OTHER_SCRIPT.findall(text))
        return self.is_multilingual or foreign <= len(_LATIN.findall(text))

    def closeness(self, cosine: float) -> float:
        """About 0 for an unrelated text and 1 for an answer, whatever the model."""
        return (cosine - self._unrelated) / (self._related - self._unrelated)
