"""Passages get vectors in the background, and lose them with their text."""

import asyncio
import zlib

import numpy as np
import pytest

from restante.resolvers.search import nearest
from restante.resolvers.search.models.base import Embedder, ModelError, unit_length
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.state import SearchState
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


async def test_signs_in_memory_give_what_a_scan_gives(own, dana, monkeypatch):
    for name, value in {
        "SCANNED": 0,
        "_COMPARED": 3,
        "_LOOKUP_COST": 0.01,
        "_COPIED_AT_ONCE": 7,
    }.items():
        monkeypatch.setattr(nearest, name, value)
    other = await dana.space.agent("other")
    await notes(other, {f"{n}": "car" for n in range(12)})
    await notes(dana, {f"{n}": f"car tulip{n}" for n in range(20)} | {"98": "car"})
    await settled(dana)
    await settled(other)
    state = own.executor.services.part(SearchState)

    async def by_both():
        with monkeypatch.context() as patch:
            patch.delattr(nearest.SQL, "scan")
            copied = await snippets(dana, "automobile")
        with monkeypatch.context() as patch:
            patch.setattr(nearest, "SCANNED", 1000)
            assert copied == await snippets(dana, "automobile")
        return copied

    await nearest.copy_signs(own.executor)
    assert "car" in await by_both()
    await remember(dana, 1, {"98": "tulip", "99": "car car"})
    await settled(dana)
    assert "car car" in await by_both()

    [signs] = state.signs.values()
    for numbers, _ in signs._pages:  # as after the index is built again
        numbers[:] = numbers[::-1]
    assert "car car" in await snippets(dana, "automobile")
    assert all(copy is not signs for copy in state.signs.values())
