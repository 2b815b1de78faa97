"""A backup on disk.

tables/NAME.tsv   a table in PostgreSQL's COPY text format
blobs/KEY         a blob
blobs.tsv         the key, size and digest of each blob
manifest.json     the size and digest of each .tsv file; written last
"""

import hashlib
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, BinaryIO, NamedTuple

import orjson
from pydantic import BaseModel, Field

from restante.flush import flush_file, flush_folder
from restante.storage.blobs.store import checked_key

FORMAT = 1
_BLOCK_BYTES = 1 << 20


class BackupError(Exception):
    """Stops a backup or a restore. The message says why, and what to do."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Sum(BaseModel):
    size: int
    digest: str


class Table(Sum):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: int = FORMAT
    release: str
    taken_at: datetime
    migrations: dict[int, str]
    sequences: dict[str, int]
    tables: dict[Annotated[str, Field(pattern=r"^[^/\\]+$")], Table]
    blob_list: Sum


class Blob(NamedTuple):
    key: str
    size: int
    digest: str


def sum_of(path: Path) -> Sum:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return Sum(size=file.tell(), digest=f"sha256:{digest}")


def listed_blobs(path: Path) -> Iterator[Blob]:
    with path.open(encoding="ascii") as lines:
        for line in lines:
            key, size, digest = line.split()
            yield Blob(checked_key(key), int(size), digest)


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """Flushed on leaving."""
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        yield file
        file.flush()
        flush_file(file.fileno())


class BackupFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.tables = root / "tables"
        self.blobs = root / "blobs"
        self.blob_list = root / "blobs.tsv"
        self.manifest = root / "manifest.json"
        self._draft = root / "manifest.new"

    def table(self, name: str) -> Path:
        return self.tables / f"{name}.tsv"

    async def read_blob(self, key: str) -> AsyncIterator[bytes]:
        with (self.blobs / key).open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                yield block

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A failure takes away all that was made, the folder and its new parents included."""
        new = [each for each in (self.root, *self.root.parents) if not each.exists()]
        try:
            self._create()
            try:
                yield
            except BaseException:
                for file in self.manifest, self._draft, self.blob_list:
                    file.unlink(missing_ok=True)
                shutil.rmtree(self.blobs, ignore_errors=True)
                shutil.rmtree(self.tables, ignore_errors=True)
                raise
        except BaseException:
            for folder in new:
                with suppress(OSError):  # another backup may have filled it
                    folder.rmdir()
            raise

    def _create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(self.root.iterdir()):
            unfinished = self.tables.is_dir() and not self.manifest.exists()
            raise BackupError(
                "folder_not_empty",
                f"{self.root} holds a backup that was not finished. Remove it, or name another."
                if unfinished
                else f"{self.root} is not empty. Name a new folder for each backup.",
            )
        self.root.chmod(0o700)
        self.tables.mkdir(mode=0o700)  # fails for the second of two backups into one folder

    def finish(self, manifest: Manifest) -> None:
        with private_file(self._draft) as file:
            file.write(manifest.model_dump_json(indent=1).encode() + b"\n")
        flush_folder(self.tables)
        flush_folder(self.root)
        self._draft.rename(self.manifest)
        flush_folder(self.root)
        flush_folder(self.root.absolute().parent)

    def check(self) -> Manifest:
        """The manifest, once every file is found to match it."""
        manifest = self._read_manifest()
        for name, table in manifest.tables.items():
            self._check_file(self.table(name), table)
        self._check_file(self.blob_list, manifest.blob_list)
        try:
            for blob in listed_blobs(self.blob_list):
                self._check_file(self.blobs / blob.key, blob)
        except ValueError:
            raise self.damaged(self.blob_list, "is not a list of blobs") from None
        return manifest

    def _read_manifest(self) -> Manifest:
        if not self.manifest.is_file():
            raise BackupError(
                "not_a_backup",
                f"{self.root} has no manifest.json, so it is not a backup or was never finished. "
                "Name the folder of a finished `msg admin backup`.",
            )
        try:
            members = orjson.loads(self.manifest.read_text(encoding="utf-8-sig"))
            if members["format"] > FORMAT:
                raise too_new(f"format {members['format']}")
            return Manifest.model_validate(members)
        except (ValueError, LookupError, TypeError):
            raise self.damaged(self.manifest, "is not a manifest") from None

    def _check_file(self, path: Path, expected: Sum | Blob) -> None:
        if not path.is_file():
            raise self.damaged(path, "is missing")
        found = sum_of(path)
        if found.size != expected.size:
            raise self.damaged(
                path,
                f"has {found.size} bytes instead of {expected.size}, as if it had been cut short "
                "or its line ends converted",
            )
        if found.digest != expected.digest:
            raise self.damaged(path, "does not match its digest")

    def damaged(self, path: Path, fault: str) -> BackupError:
        return BackupError(
            "backup_damaged",
            f"{path} {fault}. Nothing was restored. Copy the backup again byte for byte, or use "
            "another.",
        )


def too_new(sign: str) -> BackupError:
    return BackupError(
        "backup_too_new",
        f"A newer Restante made this backup ({sign}). Upgrade Restante to restore it.",
    )
