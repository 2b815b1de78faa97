"""The memory tool's files and folders, as the items of a collection."""

import posixpath
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from anthropic.tools import ToolError

from restante.app.client.blocking import Client
from restante.app.client.sync import remote
from restante.app.client.sync.remote import Data
from restante.schema.codec import digest, dump_json
from restante.schema.core.limits import REQUEST_BYTES, TEXT_BYTES
from restante.schema.core.names import composed

ROOT = "/memories"


def item_path(path: str) -> str:
    """Relative to the collection, and empty for the collection itself."""
    inside = posixpath.normpath(path.removeprefix(ROOT).lstrip("/"))
    if not f"{path}/".startswith(f"{ROOT}/") or f"{inside}/".startswith("../"):
        raise ToolError(f"{path} is outside {ROOT}. Every path must stay within it.")
    return "" if inside == "." else composed(inside)


def missing(path: str) -> ToolError:
    return ToolError(f"{path} does not exist. View {ROOT} to see what does.")


@dataclass
class Draft:
    """A collection at one revision, and the changes that are to make the next."""

    client: Client
    head: Data
    written: list[Data] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    # By path: the digest of what the model knows to be there, once the command has succeeded.
    seen: dict[str, str] = field(default_factory=dict)

    def _read(self, **selection: Any) -> list[Data]:
        at = {"collection": self.head["id"], "revision": self.head["revision"]}
        return list(remote.items(self.client, "memory.read", **at, **selection))

    def find(self, path: str, *, names_only: bool = False) -> list[Data]:
        """The item at a path, or else all the items below it."""
        inside = item_path(path)
        found = self._read(paths=[inside]) if inside else []
        return found or self._read(folder=inside or None, names_only=names_only)

    def file(self, path: str) -> Data:
        if not (found := self.find(path, names_only=True)):
            raise missing(path)
        if not is_file(path, found):
            raise ToolError(f"{path} is a directory. Name a file in it.")
        return found[0]

    def text(self, item: Data) -> str:
        if not item["file"]:
            return str(item["text"])
        with TemporaryDirectory() as folder:
            remote.save_item(self.client, item, copy := Path(folder, "item"))
            try:
                return copy.read_bytes().decode()
            except UnicodeDecodeError:
                raise ToolError(f"{ROOT}/{item['path']} is not UTF-8 text.") from None

    def require_free(self, path: str) -> None:
        if not item_path(path) or self.find(path, names_only=True):
            raise ToolError(f"{path} already exists. Edit it, or choose another path.")

    def _write(self, path: str, text: str, metadata: Data | None = None) -> str:
        content: Data = {"text": text}
        if len(data := text.encode(errors="replace")) > TEXT_BYTES.default:
            name = posixpath.basename(path)
            content = {"file": self.client.upload(data, name=name, folder=self.head["id"]).id}
        self.written.append({"path": path, "metadata": metadata} | content)
        return digest(data)

    def create(self, path: str, text: str) -> None:
        self.seen[path] = self._write(path, text)

    def edit(self, item: Data, text: str) -> None:
        written, path = self._write(item["path"], text, item["metadata"]), composed(item["path"])
        if self.seen.get(path) == item["digest"]:  # or the model has yet to see another's change
            self.seen[path] = written

    def delete(self, item: Data) -> None:
        self.deleted.append(item["path"])
        self.seen.pop(composed(item["path"]), None)

    def move(self, item: Data, path: str) -> None:
        self.written.append(
            {key: item[key] for key in ("text", "file", "metadata")} | {"path": path}
        )
        self.seen[path] = self.seen.get(composed(item["path"])) or item["digest"]
        self.delete(item)

    def require_unchanged(self, item: Data) -> None:
        """A line number or a deletion means the file as the model last saw it."""
        if self.seen.get(composed(item["path"]), item["digest"]) != item["digest"]:
            raise ToolError(
                f"Another writer has changed {ROOT}/{item['path']} since you viewed it, so "
                "nothing was done. View it again."
            )

    def publish(self) -> None:
        changes: Data = {"items": self.written, "delete": self.deleted}
        if len(manifest := dump_json(changes)) > REQUEST_BYTES.default // 2:
            changes = {"manifest": self.client.upload(manifest, name="memory-manifest.json").id}
        self.client.memory_publish(
            collection=self.head["id"],
            expected_revision=self.head["revision"],
            expected_revision_id=self.head["revision_id"],
            mode="delta",
            **changes,
        )


def is_file(path: str, found: list[Data]) -> bool:
    return bool(found) and composed(found[0]["path"]) == item_path(path)
