"""Questions over 100,000 passages, against 1,000, with the default models.

A thousand passages of the manual are notes, indexed and embedded as any are. The rest are copies of
their entries, whose vectors are simulated by mixing real ones.
"""

import asyncio
import math
import random
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any
from unittest import mock

import asyncpg
import numpy as np

from restante.resolvers.search import labels, nearest, retrieval
from restante.resolvers.search.candidates import lexeme_weights
from restante.resolvers.search.models.base import Vectors, unit_length
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.models.sources import DEFAULT_EMBEDDER
from restante.resolvers.search.passages import split
from restante.resolvers.search.question import parse_question
from restante.resolvers.search.vectors import model_label, quantised, signs_of
from tests.bench.lab import Agent, Case, Lab
from tests.bench.load import load
from tests.bench.suites.mail import OK

SMALL, COLLECTIONS, COPIED_AT_ONCE = 1000, 100, 10_000
MANUAL = Path(__file__).parents[3] / "docs"
QUESTIONS = [
    "How do I restore a backup into an empty database?",
    "What happens when a message is sent twice with the same request id?",
    "Who may read a private topic?",
    "When does a token expire?",
    "How large can a file be?",
    "Why was my cursor refused?",
    "How are conflicts in memory resolved?",
    "Can the server run behind a proxy?",
    "What does a webhook receive?",
    "How do workers share an inbox?",
    "lease",
    "the server",
]


class Library:
    """A server on which `writer` may read all passages, and `reader` one collection in 100."""

    def __init__(self, writer: Agent, reader: Agent, connection: asyncpg.Connection) -> None:
        self.server, self.connection = writer.server, connection
        self.readers = {"all": writer, "1%": reader}
        self._chance = np.random.default_rng(1)
        embedder = self.server.executor.services.part(Models).embedder
        assert embedder
        self._embedder = embedder

    @classmethod
    async def found(cls, lab: Lab) -> "Library":
        server = await lab.server(MSG_EMBEDDING_MODEL=DEFAULT_EMBEDDER)
        loading = asyncio.create_task(server.executor.services.part(Models).run())
        lab.stack.callback(loading.cancel)
        writer, reader = await server.agent("writer"), await server.agent("reader")
        pages = sorted(MANUAL.rglob("*.md"))
        texts = [passage.text for page in pages for passage in split(page.read_text()).passages]
        texts = random.Random(1).sample(texts, SMALL)
        for n in range(COLLECTIONS):
            items = [{"path": f"{k}.md", "text": t} for k, t in enumerate(texts[n::COLLECTIONS])]
            await writer.call("memory.create", name=f"c{n}")
            change = {"expected_revision": 0, "mode": "delta", "items": items}
            await writer.call("memory.publish", collection=f"c{n}", **change)
        await writer.call("grant.set", id="@writer/memory/c0", to="reader", access="read")
        while (
            page := await writer.call("search.query", terms="ready")
        ).index_behind or page.notice:
            assert server.executor.services.part(Models).coming, page.notice
            await asyncio.sleep(1)
        connection = await asyncpg.connect(server.database_url)
        lab.stack.push_async_callback(connection.close)
        return cls(writer, reader, connection)

    def _copies(
        self, real: list[dict[str, Any]], vectors: Vectors, numbers: range
    ) -> tuple[list[Any], list[Any]]:
        """Each has the text of one real entry, in the document of another."""
        hosts, sources, *others = self._chance.integers(len(real), size=(4, len(numbers)))
        mixed = vectors[sources] + 0.7 * (vectors[others[0]] - vectors[others[1]])
        mixed += self._chance.normal(0, 0.015, mixed.shape)
        entries, embedded = [], []
        for number, host, source, vector in zip(numbers, hosts, sources, mixed, strict=True):
            facts = real[host]["labels"].split()
            facts = [label for label in facts if label not in (labels.DOCUMENT, labels.SAMPLED)]
            facts += [labels.SAMPLED] * (number % labels.SAMPLE_STEP == 0)
            own = {"number": number, "passage": 2 * number, "labels": " ".join(facts)}
            entry = real[source] | {name: real[host][name] for name in ("resource", "item")} | own
            entries.append(tuple(entry.values()))
            place = (entry["space"], number, entry["dated_at"])
            facts.append(model_label(self._embedder))
            embedded.append((*place, signs_of(vector), " ".join(facts), quantised(vector)))
        return entries, embedded

    async def grow(self, count: int) -> None:
        fetch = self.connection.fetch
        real = await fetch("select * from search_entries where start is not null order by number")
        _, vectors = await self._vectors("")
        first = real[-1]["number"] + 1
        for start in range(first, first + count - len(real), COPIED_AT_ONCE):
            numbers = range(start, min(start + COPIED_AT_ONCE, first + count - len(real)))
            entries, embedded = self._copies(list(map(dict, real)), vectors, numbers)
            await self.connection.copy_records_to_table("search_entries", records=entries)
            await self.connection.copy_records_to_table("search_vectors", records=embedded)
        await self.connection.execute("vacuum analyze")
        await self.connection.execute(
            "update search_embedded set numbers = numbers + int8multirange(int8range($1, $2)) "
            "where lane = 'notes'",
            first,
            first + count,
        )

    async def _vectors(self, label: str) -> tuple[list[int], Vectors]:
        rows = await self.connection.fetch(
            "select number, vector from search_vectors where strpos(labels, $1) > 0 order by 1",
            label,
        )
        stored = np.frombuffer(b"".join(row["vector"] for row in rows), np.int8)
        return [row["number"] for row in rows], unit_length(
            stored.reshape(len(rows), -1) * np.float32(1)
        )

    async def copied(self) -> None:
        """Waits until the server, and this process too, have the signs in memory."""
        await load(self.server.url, [self.asking("all").request()], 1, OK)
        await self.readers["all"].call("search.query", terms=QUESTIONS[0])
        await nearest.copy_signs(self.server.executor)
        await asyncio.sleep(15)

    def asking(self, share: str) -> Case:
        agent = self.readers[share]
        requests = cycle(agent.rest("search.query", {"terms": terms}) for terms in QUESTIONS)
        return Case(self.server.url, lambda: next(requests), OK, len(QUESTIONS), connections=1)

    async def recall(self, share: str) -> dict[str, float]:
        """How many of the ten that an exact scan puts first are found, over all questions."""
        executor, writer = self.server.executor, self.readers["all"]
        place = writer.subject
        if share != "all":
            place = (await writer.call("discovery.get", id="@writer/memory/c0")).id
        label, by_meaning, by_words = labels.open_to(place), 0, 0
        numbers, vectors = await self._vectors(label)
        space = await self.connection.fetchval("select max(id) from spaces")
        context, corpus = await executor.context(space), retrieval.Corpus([label], None, None)
        for text in QUESTIONS:
            vector = await self._embedder.embed_question(text)
            near = await nearest.nearest(context, *corpus, self._embedder, vector, len(numbers), 10)
            by_meaning += len({numbers[at] for at in np.argsort(vectors @ vector)[-10:]} & {*near})

            question = parse_question(text, context.now)
            total, counts = await retrieval._counts(context, corpus, list(question.lexemes))
            weights = lexeme_weights(question, total, counts)
            asking = partial(retrieval._by_words, context, corpus, question, total, counts, weights)
            pruned = await asking()
            with mock.patch.object(retrieval, "_SCORED", math.inf):
                missed = {*(await asking())[:10]}.difference(pruned)  # fewer than ten may match
            by_words += 10 - len(missed)
        return {"meaning": by_meaning / len(QUESTIONS), "words": by_words / len(QUESTIONS)}


async def run(lab: Lab, passages: int = 100_000) -> None:
    count = max(lab.size(passages), 2 * SMALL)
    small, large = await Library.found(lab), await Library.found(lab)
    await large.grow(count)
    await large.copied()
    base, *timings = await lab.time(small.asking("all"), *map(large.asking, large.readers))
    for share, timing in zip(large.readers, timings, strict=True):
        case = f"at {count:,} passages, reader of {share}"
        lab.report(f"Question {case}, against {SMALL:,}", timing.p50, "ms", base.p50, at_most=1.5)
        for way, found in (await large.recall(share)).items():
            lab.report(f"Of an exact scan's best ten by {way}, {case}", found, "hits", at_least=9.8)
