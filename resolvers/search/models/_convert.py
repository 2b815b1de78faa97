"""Turns a BERT-like model, as the model hub stores it, into 8-bit weights for CTranslate2."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs
from ctranslate2.specs.common_spec import EmbeddingsMerge
from safetensors.numpy import load_file

ARCHITECTURES = ("bert", "xlm-roberta")
_MOST_TOKENS = 256
_E5 = re.compile(r"\be5-")  # these need prompts that their files do not give


class _Weights:
    def __init__(self, file: Path) -> None:
        self._named = {
            name.removeprefix("bert.").removeprefix("roberta."): value
            for name, value in load_file(file).items()
        }

    def __contains__(self, name: str) -> bool:
        return f"{name}.weight" in self._named

    def get(self, name: str, part: str = "weight") -> Any:
        return self._named[f"{name}.{part}"].astype(np.float32, copy=False)

    def set_linear(self, spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([self.get(name) for name in names])
        spec.bias = np.concatenate([self.get(name, "bias") for name in names])

    def set_norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self.get(name), self.get(name, "bias")


def _encoder(config: dict[str, Any], weights: _Weights) -> Any:
    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights.get("embeddings.word_embeddings")
    encoder.embeddings[1].weight = weights.get("embeddings.token_type_embeddings")
    # RoBERTa numbers positions from after its padding token.
    first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    encoder.position_encodings.encodings = weights.get("embeddings.position_embeddings")[first:]
    weights.set_norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        at, attention = f"encoder.layer.{number}", layer.self_attention
        projections = (f"{at}.attention.self.{part}" for part in ("query", "key", "value"))
        weights.set_linear(attention.linear[0], *projections)
        weights.set_linear(attention.linear[1], f"{at}.attention.output.dense")
        weights.set_norm(attention.layer_norm, f"{at}.attention.output.LayerNorm")
        weights.set_linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        weights.set_linear(layer.ffn.linear_1, f"{at}.output.dense")
        weights.set_norm(layer.ffn.layer_norm, f"{at}.output.LayerNorm")
    return encoder


def _pieces(weights: _Weights) -> Any:
    """What each piece of a word means alone: its input vector less their mean, in 8 bits."""
    pieces = weights.get("embeddings.word_embeddings")
    pieces = pieces - pieces.mean(axis=0)
    pieces *= 127 / max(pieces.max(), -pieces.min())
    return np.rint(pieces, out=pieces).astype(np.int8)


def _json(file: Path) -> dict[str, Any]:
    return json.loads(file.read_bytes()) if file.exists() else {}


def convert(source: Path, target: Path, name: str, digest: str) -> None:
    """Besides CTranslate2's files, `target` gets the tokenizer, `usage.json` and `pieces.npy`."""
    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") not in ARCHITECTURES or config.get("hidden_act") != "gelu":
        raise ValueError(f"only these architectures run here: {', '.join(ARCHITECTURES)}")
    weights = _Weights(source / "model.safetensors")
    # A cross-encoder's score is a linear function of its pooled first token.
    pooler, head = "pooler.dense", "classifier"
    if "classifier.dense" in weights:
        pooler, head = "classifier.dense", "classifier.out_proj"
    scores = head in weights
    spec = specs.TransformerEncoderModelSpec(_encoder(config, weights), pooling_layer=scores)
    if scores:
        weights.set_linear(spec.pooler_dense, pooler)
    else:
        np.save(target / "pieces.npy", _pieces(weights))
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.register_vocabulary(list(map(str, range(config["vocab_size"]))))  # it is only given ids
    spec.validate()
    spec.optimize("int8")
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    prompts = _json(source / "config_sentence_transformers.json").get("prompts") or {}
    if not prompts and _E5.search(Path(name).name):
        prompts = {"query": "query: ", "passage": "passage: "}
    usage = {
        "id": hashlib.sha256(json.dumps([digest, prompts]).encode()).hexdigest()[:16],
        "dimensions": config["hidden_size"],
        "most_tokens": min(config["max_position_embeddings"] - 2, _MOST_TOKENS),
        "has_token_types": config["type_vocab_size"] > 1,
        "first_token": bool(_json(source / "1_Pooling/config.json").get("pooling_mode_cls_token")),
        "question_prompt": prompts.get("query") or "",
        "passage_prompt": prompts.get("document") or prompts.get("passage") or "",
        "head": scores and np.append(weights.get(head)[-1], weights.get(head, "bias")[-1]).tolist(),
    }
    (target / "usage.json").write_text(json.dumps(usage))
