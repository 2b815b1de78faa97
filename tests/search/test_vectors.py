"""Passages get vectors in the background, and lose them with their text."""

import asyncio
import os
import zlib

import numpy as np
import pytest

from restante.resolvers.search import nearest
from restante.resolvers.search.models.base import Embedder, ModelError, unit_length
from restante.resolvers.search.models.loader import Models
from tests.search.test_lexical import remember
from tests.search.test_query import FILLER, ask, notes, snippets
from tests.support.agents import Space
from tests.support.files import upload

SYNONYMS = {"automobile": "car", "physician": "doctor"}


class WordEmbedder(Embedder):
    """A text's vector is the sum of a random one for each word, so tests know what is near."""

    _related = 0.6

    def __init__(self, dimensions=96):
        self.id, self.dimensions = f"words {dimensions}", dimensions
        self.embedded, self.down = [], False
        self.idle_time = asyncio.Event()
        self.idle_time.set()

    def _vector(self, text):
        if self.down:
            raise ModelError("The model is down.")
        seeds = [zlib.crc32(SYNONYMS.get(word, word).encode()) for word in text.split()] or [0]
        return sum(np.random.default_rng(seed).normal(size=self.dimensions) for seed in seeds)

    async def embed(self, texts, idle=False):
        if idle:
            await self.idle_time.wait()
        self.embedded += texts
        return unit_length(np.array(list(map(self._vector, texts)), np.float32))

    async def embed_question(self, text):
        return unit_length(self._vector(text).astype(np.float32))


def use(server, embedder):
    models = server.executor.services.part(Models)
    models.embedder, models.coming = embedder, True
    return embedder


@pytest.fixture
async def own(new_server):
    return await new_server()


@pytest.fixture
def embedder(own):
    return use(own, WordEmbedder())


@pytest.fixture
async def dana(own, embedder):
    return await (await Space.add(own)).agent("dana")


async def settled(agent, **narrower):
    while (await ask(agent, "anything new", **narrower))["index_behind"]:
        await asyncio.sleep(0.02)


async def first(agent, terms):
    return (await snippets(agent, terms))[0]


async def vector_count(server):
    [(count,)] = await server.executor.services.database.fetch(
        "select count(*) from search_vectors"
    )
    return count


async def test_memory_is_found_by_meaning_while_mail_and_files_wait(dana, embedder):
    embedder.idle_time.clear()
    await dana.send(dana, "doctor")
    await upload(dana, b"doctor", name="a")
    await notes(dana, {"a": "car", "b": "tulip"})
    await settled(dana, type="memory")
    assert await first(dana, "automobile") == "car"
    page = await ask(dana, "physician")
    assert page["index_behind"] == 2
    other = await dana.space.agent("other")
    assert (await ask(other, "physician"))["index_behind"] == 0
    embedder.idle_time.set()
    await settled(dana)
    assert (await snippets(dana, "physician"))[:2] == ["doctor"] * 2
    assert await snippets(other, "physician") == []


async def test_an_edit_embeds_only_what_it_changed_and_a_purge_leaves_nothing(own, dana, embedder):
    old = f"# One\n\n{FILLER}\n\n# Two\n\n"
    await notes(dana, {"a": old + "car"})
    sent = await dana.send(dana, "doctor")
    await settled(dana)
    assert await vector_count(own) == 3
    embedder.embedded.clear()
    await remember(dana, 1, {"a": old + "tulip"})
    assert "car" not in await snippets(dana, "automobile")
    await settled(dana)
    assert ["tulip" in text for text in embedder.embedded] == [True]
    await dana.space.root("root.purge", id=sent["id"])
    assert await vector_count(own) == 2


async def test_another_model_replaces_the_vectors(own, dana):
    await notes(dana, {"a": "car", "b": "tulip"})
    await settled(dana)
    wider = use(own, WordEmbedder(250))
    wider.down = True
    page = await ask(dana, "tulip")
    assert (len(page["items"]), page["index_behind"]) == (1, 2)
    assert page["notice"] == "Search goes by words alone for now. The model is down."
    wider.down = False
    await remember(dana, 1, {"c": "doctor"})
    await settled(dana)
    assert await first(dana, "automobile") == "car"
    assert await vector_count(own) == 3


async def test_a_large_corpus_is_searched_by_pgvectors_index_where_there_is_one(
    own, dana, monkeypatch
):
    monkeypatch.setattr(nearest, "SCANNED", 0)
    monkeypatch.setattr(nearest, "_COMPARED", 5)
    other = await dana.space.agent("other")
    await notes(other, {f"{n}": "car" for n in range(6)})
    await notes(dana, {f"{n}": f"tulip{n}" for n in range(20)} | {"a": "car"})
    await settled(dana)
    await settled(other)
    assert await first(dana, "automobile") == "car"
    if os.environ.get("MSG_TEST_PGVECTOR"):  # not the embedded server's, which can crash it
        await own.executor.services.database.fetch("create extension vector")
        monkeypatch.delattr(nearest.SQL, "scan")
    await nearest.build_wanted_graph(own.executor)
    assert await first(dana, "automobile") == "car"
