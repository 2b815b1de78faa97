"""Where a model's files come from, and where its converted form is kept."""

import hashlib
from pathlib import Path

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

# The commit of each on the model hub, and `digest` of its files there.
PINNED = {
    DEFAULT_EMBEDDER: (
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "6b531308ef401ea0248e0374d57cc464790446bf341aaa089f6d5bae02693302",
    ),
    DEFAULT_RERANKER: (
        "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        "a1cadfb633618fbc6a9852a552c3030eaa627925ddfe86fbefa86951dbc3bd98",
    ),
}

REQUIRED_FILES = ("config.json", "tokenizer.json", "model.safetensors")
FILES = ("1_Pooling/config.json", "config_sentence_transformers.json", *REQUIRED_FILES)

_FORMAT = 2  # of what `convert` writes


def local_folder(model: str) -> Path | None:
    """A name on the hub is `owner/name`, so a path must show that it is one."""
    path = Path(model).expanduser()
    return path.absolute() if path.is_absolute() or model.startswith(".") else None


def _present(folder: Path) -> list[Path]:
    return [folder / name for name in FILES if (folder / name).is_file()]


def digest(folder: Path) -> str:
    whole = hashlib.sha256()
    for file in _present(folder):
        with file.open("rb") as content:
            whole.update(hashlib.file_digest(content, "sha256").digest())
    return whole.hexdigest()


def converted_folder(model: str, cache: Path) -> Path:
    """It exists only once it is complete. A local model whose files change gets a new one."""
    version: object = PINNED.get(model)
    if folder := local_folder(model):
        version = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in _present(folder)]
    key = hashlib.sha256(repr((_FORMAT, model, version)).encode()).hexdigest()[:16]
    return cache / f"{Path(model).name}-{key}"
