"""The files that belong to the items in a queue: attachments that came, and those to go out."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from restante.app.client.files_download import local_name
from restante.app.client.sync.state import flush
from restante.app.client.watching import Data
from restante.schema.operations.leases.globs import segments

if TYPE_CHECKING:
    from restante.app.client.blocking import Client


class Folders:
    def __init__(self, state_file: Path) -> None:
        self._top = state_file.with_name(f"{state_file.name}-files")

    def _of(self, item_id: str) -> Path:
        return self._top / local_name(item_id)

    def _make(self, folder: Path) -> None:
        self._top.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)

    def _settle(self, path: Path) -> None:
        """A new file survives a power cut only once every folder that leads to it is flushed."""
        for folder in path.parents[: path.parents.index(self._top.parent) + 1]:
            flush(folder)

    def attachments(self, item: Data) -> dict[Path, str]:
        """The local path of each attachment, with its id. Namesakes get a number in front."""
        paths: dict[Path, str] = {}
        taken = set()
        for number, file in enumerate((item.get("message") or {}).get("attachments", ()), 1):
            name = local_name(file["name"])
            while (folded := segments(name)[0]) in taken:
                name = f"{number}-{name}"
            taken.add(folded)
            paths[self._of(item["item_id"]) / "in" / name] = file["id"]
        return paths

    def download(self, client: "Client", item: Data) -> None:
        for path, file in self.attachments(item).items():
            self._make(path.parent)
            client.download(file, path, overwrite=True)
            self._settle(path)

    def keep(self, item_id: str, source: Path) -> Path:
        """A durable copy of a file to send, under its own name."""
        path = self._of(item_id) / os.urandom(8).hex() / source.name
        self._make(path.parent)
        shutil.copyfile(source, path)
        flush(path)
        self._settle(path)
        return path

    def remove(self, item_id: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._of(item_id))
