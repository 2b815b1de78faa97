"""Getting models from a hub, a folder or an endpoint, and what is said when that fails."""

import asyncio
import hashlib
import json

import numpy as np
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from pydantic import ValidationError
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from restante.app.server.settings import Settings
from restante.resolvers.search.models import loader
from restante.resolvers.search.models.base import ModelError
from restante.resolvers.search.models.sources import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from tests.support.embeddings import bag_of_words, require, run_endpoint, running_models


def tiny_model(folder, seed=0):
    """A BERT of one layer with random weights."""
    random, size = np.random.default_rng(seed), 16
    folder.mkdir(exist_ok=True)
    vocabulary = {word: n for n, word in enumerate(["?", "the", "is", "a"])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {
        "model_type": "bert", "hidden_act": "gelu", "hidden_size": size, "num_hidden_layers": 1,
        "num_attention_heads": 2, "layer_norm_eps": 1e-12, "vocab_size": 4, "type_vocab_size": 2,
        "max_position_embeddings": 32,
    }  # fmt: skip
    (folder / "config.json").write_text(json.dumps(config))
    rows = {"word": 4, "token_type": 2, "position": 32}
    shapes = {f"embeddings.{kind}_embeddings.weight": (n, size) for kind, n in rows.items()}
    linear = "attention.self.query attention.self.key attention.self.value attention.output.dense"
    parts = f"{linear} intermediate.dense output.dense attention.output.LayerNorm output.LayerNorm"
    for name in ["embeddings.LayerNorm", *(f"encoder.layer.0.{part}" for part in parts.split())]:
        shapes[f"{name}.weight"] = (size,) if "Norm" in name else (size, size)
        shapes[f"{name}.bias"] = (size,)
    weights = {name: random.normal(size=shape).astype("f4") for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    return folder


@pytest.fixture
async def hub(tmp_path, monkeypatch):
    """A model hub that has the tiny model under every name. Gives the paths asked of it."""
    folder, asked = tiny_model(tmp_path / "hub"), []

    async def answer(request):
        asked.append(request.path)
        if request.path.startswith("/api/"):
            files = [
                {"type": "file", "path": f.name, "size": 1, "oid": ""} for f in folder.iterdir()
            ]
            return web.json_response(files)
        body = (folder / request.path.rpartition("/")[2]).read_bytes()
        headers = {"X-Repo-Commit": "1" * 40, "ETag": hashlib.sha256(body).hexdigest()}
        return web.Response(body=body, headers=headers)

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    async with TestServer(app) as server:
        monkeypatch.setenv("HF_ENDPOINT", str(server.make_url("")))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("NO_PROXY", "*")
        yield asked


async def test_a_model_is_fetched_once(hub, tmp_path):
    chosen = {"embedding_model": "someone/tiny@v2", "model_cache": tmp_path / "cache"}
    async with running_models(**chosen) as first:
        assert (first.status, first.embedder.dimensions, first.reranker) == (None, 16, None)
    assert "/someone/tiny/resolve/v2/model.safetensors" in hub
    hub.clear()
    async with running_models(**chosen) as second:
        assert (second.embedder.id, hub) == (first.embedder.id, [])


async def test_a_default_model_with_other_bytes_is_refused(hub, tmp_path):
    async with running_models(embedding_model=DEFAULT_EMBEDDER, model_cache=tmp_path / "c") as got:
        assert (got.embedder, got.coming) == (None, False)
        assert "words alone" in got.status and "pinned digest" in got.status
    assert [file.suffix for file in (tmp_path / "c").iterdir()] in ([], [".lock"])


async def test_a_folders_model_gets_another_id_when_it_changes(tmp_path):
    ids = set()
    for seed in range(2):
        folder = str(tiny_model(tmp_path / "tiny", seed))
        chosen = {"embedding_model": folder, "reranking_model": folder, "model_cache": tmp_path}
        async with running_models(**chosen) as loaded:
            ids.add(loaded.embedder.id)
            assert loaded.coming and "does not rerank" in loaded.status
            assert "no cross-encoder" in loaded.status
    assert len(ids) == 2


async def test_the_default_models_compute_what_their_makers_publish():
    require(DEFAULT_EMBEDDER, DEFAULT_RERANKER)
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    berlin = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
        "kilometers.",
        "Berlin is well known for its museums.",
    ]
    async with running_models(embedding_model=DEFAULT_EMBEDDER) as loaded:
        vectors = await loaded.embedder.embed([*texts, "", "long " * 5000])
        assert vectors[:3] @ vectors[0] == pytest.approx([1, 0.666, 0.105], abs=0.02)
        assert await loaded.embedder.embed(texts, idle=True) == pytest.approx(vectors[:3], abs=0.01)
        scores = await loaded.reranker.scores("How many people live in Berlin?", berlin * 100)
        assert scores[0] - scores[1] == pytest.approx(8.607 + 4.320, abs=0.4)
        assert len(scores) < 100  # a question's time is bounded


async def test_an_endpoint_embeds():
    async with run_endpoint() as endpoint:
        chosen = {"embedding_model": "m", "embedding_url": f"{endpoint.url}/", "embedding_key": "k"}
        async with running_models(**chosen) as loaded:
            vectors = await loaded.embedder.embed(["one", "two"])
    assert vectors.tolist() == [bag_of_words("one"), bag_of_words("two")]
    assert endpoint.requests[-1] == ("Bearer k", {"model": "m", "input": ["one", "two"]})


def answering(embedding):
    return lambda: web.json_response({"data": [{"index": 0, "embedding": embedding}]})


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda: web.Response(status=401, text="bad key k"), "answered 401$"),
        (lambda: web.Response(text="<html>"), "lacks a vector"),
        (lambda: web.json_response({"data": []}), "lacks a vector"),
        (answering([1, 2]), "now have 2 numbers"),
        (answering([None] * 64), "no number"),
    ],
)
async def test_an_endpoints_bad_answer_is_an_error(answer, cause):
    async with (
        run_endpoint() as endpoint,
        running_models(embedding_model="m", embedding_url=endpoint.url) as loaded,
    ):
        endpoint.answer = answer
        with pytest.raises(ModelError, match=cause):
            await loaded.embedder.embed_question("one")


async def test_a_model_that_failed_is_tried_again(monkeypatch):
    monkeypatch.setattr(loader, "_FIRST_RETRY_SECONDS", 0.01)
    async with run_endpoint() as endpoint:
        endpoint.answer = lambda: web.Response(status=503)
        async with running_models(embedding_model="m", embedding_url=endpoint.url) as loaded:
            assert "answered 503" in loaded.status and not loaded.coming
            endpoint.answer = None
            while loaded.status:
                await asyncio.sleep(0.01)
            assert loaded.coming and loaded.embedder.dimensions == 64


@pytest.mark.parametrize("url", ["localhost:11434", "http://me:key@localhost/v1"])
def test_an_endpoints_url_is_checked(url):
    with pytest.raises(ValidationError, match="must look like"):
        Settings(embedding_url=url)
