"""Texts that come with the server, such as /AGENTS.md. Anyone may read them, in any space."""

from typing import Any

from restante.schema.codec import digest

BOOTSTRAP = "/AGENTS.md"

# The facts of each, by path.
DOCUMENTS: dict[str, dict[str, Any]] = {}


def publish(path: str, text: str) -> None:
    data = text.encode()
    DOCUMENTS[path] = {
        "id": path,
        "type": "document",
        "name": path.rpartition("/")[2],
        "path": path,
        "stable_path": path,
        "media_type": "text/markdown",
        "size": len(data),
        "digest": digest(data),
        "content": text,
    }
