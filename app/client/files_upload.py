"""Uploading: in one call, as a raw stream, or in parts.

Nothing is kept on this machine to resume by. The request id that opens the transfer follows from
the file, so the same file meets its earlier transfer again, whether open or sealed.
"""

import hashlib
import io
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO, Any

from restante.app.client.files import (
    BLOCK_BYTES,
    FILE_CHANGED,
    Connection,
    LocalPath,
    Patience,
    Progress,
    no_progress,
    raise_refusal,
    streams,
)
from restante.app.client.options import Setup
from restante.schema.codec import b64, canonical_json, digest
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import KIB, PATH_BYTES
from restante.schema.core.result import Result
from restante.schema.operations.files.file import DIGEST_MISMATCH, FILE_BYTES, UPLOAD, File
from restante.schema.operations.files.transfer import (
    CHUNK_CONFLICT,
    SEAL,
    SIZE_MISMATCH,
    TRANSFER_CLOSED,
)

Source = LocalPath | bytes | IO[bytes]

_ONE_CALL_BYTES = 512 * KIB
# Someone else, or an earlier connection of ours, got there first: the status tells what is left.
_OVERTAKEN = (CHUNK_CONFLICT.name, TRANSFER_CLOSED.name)


def _id_from(*facts: object) -> str:
    return "upload-" + hashlib.sha256(canonical_json(facts)).hexdigest()[:40]


def _stamp(file: IO[bytes]) -> list[int]:
    status = os.fstat(file.fileno())
    return [status.st_ino, status.st_size, status.st_mtime_ns]


class _Reader:
    """Hashes the file on the way, so that an upload in one go reads it only once."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self.size = size
        self._file = file
        self._hashed = 0
        self._sha256 = hashlib.sha256()

    def blocks(self, start: int, end: int, block_bytes: int = BLOCK_BYTES) -> Iterator[bytes]:
        self._hash_to(start)
        self._file.seek(start)
        for offset in range(start, end, block_bytes):
            length = min(block_bytes, end - offset)
            block = self._file.read(length)
            if len(block) < length:
                raise _changed()
            if offset + length > self._hashed:
                self._sha256.update(memoryview(block)[self._hashed - offset :])
                self._hashed = offset + length
            yield block

    def _hash_to(self, offset: int) -> None:
        if offset > self._hashed:
            for _ in self.blocks(self._hashed, offset):
                pass

    def digest(self) -> str:
        self._hash_to(self.size)
        return f"sha256:{self._sha256.hexdigest()}"


def _changed() -> RestanteError:
    return RestanteError(
        FILE_CHANGED, "The file changed while it was being uploaded. Try again once it is at rest."
    )


class _Upload:
    def __init__(
        self, client: Connection, setup: Setup, reader: _Reader, opened: Any, progress: Progress
    ) -> None:
        self._client, self._setup, self._reader, self._progress = client, setup, reader, progress
        self._named = {"transfer_id": opened["transfer_id"]}
        self._part_bytes: int = opened["part_bytes"]

    def _counted(self, start: int, end: int, block_bytes: int) -> Iterator[bytes]:
        for block in self._reader.blocks(start, end, block_bytes):
            yield block
            start += len(block)
            self._progress(start, self._reader.size)

    def _send(self, start: int, end: int) -> None:
        client = self._client
        if streams(self._setup):
            with client.http(
                "PUT",
                f"/-/transfer/{self._named['transfer_id']}/{start}",
                headers={"Content-Length": str(end - start)},
                body=self._counted(start, end, BLOCK_BYTES),
            ) as response:
                raise_refusal(client.server, response)
            return
        for block in self._counted(start, end, self._part_bytes):
            part = {"offset": start, "data": b64(block), "digest": digest(block)}
            client.call("transfer.part_put", self._named | part)
            start += len(block)

    def fill(self) -> bool:
        """Send what is missing. False if the transfer has ended without a file."""
        patience = Patience(self._setup)
        while True:
            status = self._client.call("transfer.status", self._named | {"limit": 500})
            if not status["missing"]:
                return status["state"] in ("open", "sealed")
            try:
                for start, end in status["missing"]:
                    self._progress(start, self._reader.size)
                    self._send(start, end)
            except RestanteError as error:
                if not patience.outlasts(error) and error.code not in _OVERTAKEN:
                    raise
                patience.wait(error, reached=status["missing"][0][0])

    def seal(self) -> File | None:
        """None if the transfer holds other bytes: the file was different then, or was purged.

        None too if it was sealed earlier, and its file has been deleted since.
        """
        whole = {"final_size": self._reader.size, "final_digest": self._reader.digest()}
        result = self._client.request("transfer.seal", self._named | whole)
        if result.error and result.error.code in (DIGEST_MISMATCH.name, SIZE_MISMATCH.name):
            self._client.request("transfer.cancel", self._named)  # refused if sealed: no matter
            return None
        if result.error and result.error.code == errors.NOT_FOUND.name:
            return None
        return SEAL.load_result(result.unwrap()).file


@contextmanager
def _seekable(source: Source) -> Iterator[tuple[IO[bytes], bool]]:
    """The source as a file that can be read again, and whether it is the caller's own."""
    if isinstance(source, bytes):
        yield io.BytesIO(source), False
    elif isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size:  # those in /proc claim to be empty
                yield file, True
            else:
                with _seekable(file) as copy:
                    yield copy
    else:
        with tempfile.TemporaryFile() as spool:
            while block := source.read(BLOCK_BYTES):
                _check_size(spool.tell())
                spool.write(block)
            yield spool, False


def _check_size(size: int) -> None:
    if size > FILE_BYTES.default:
        raise errors.LIMIT_EXCEEDED(f"A file may be {FILE_BYTES.default} bytes. Split this one.")


def _went_elsewhere(result: Result) -> bool:
    """Whether an earlier run has used this request id, for a folder that has been deleted since."""
    return bool(result.error and (result.error.data or {}).get("committed"))


def _still_there(client: Connection, stored: File, about: dict[str, Any]) -> bool:
    """An earlier run's file may have been purged, deleted or renamed since."""
    now = client.request("file.get", {"id": stored.id})
    if now.error:  # a ceiling may leave the question open
        return now.error.code != errors.NOT_FOUND.name and stored.digest == about["digest"]
    return all(now.unwrap()[fact] == about[fact] for fact in ("name", "digest"))


def _in_one_call(client: Connection, about: dict[str, Any], data: str) -> File:
    rounds = count()
    while True:
        request_id = _id_from(about, next(rounds))
        result = client.request("file.upload", about | {"data": data}, request_id=request_id)
        if _went_elsewhere(result):
            continue
        stored = UPLOAD.load_result(result.unwrap())
        if not result.envelope.get("replayed") or _still_there(client, stored, about):
            return stored


def upload(
    client: Connection,
    setup: Setup,
    source: Source,
    *,
    name: str | None = None,
    media_type: str | None = None,
    folder: str | None = None,
    intent: str | None = None,
    progress: Progress | None = None,
) -> File:
    progress = progress or no_progress
    if name is None:
        name = Path(source).name if isinstance(source, str | os.PathLike) else "file"
        name = re.sub(r"[\\\x00-\x1f\x7f\ud800-\udfff]", "_", name)
    about: dict[str, Any] = {"name": name, "media_type": media_type}
    with _seekable(source) as (file, on_disk):
        size = file.seek(0, os.SEEK_END)
        _check_size(size)
        stamp = _stamp(file) if on_disk else None
        reader = _Reader(file, size)

        def check_unchanged() -> None:
            if stamp and _stamp(file) != stamp:
                raise _changed()

        if size <= _ONE_CALL_BYTES and setup.transport != "path_get":
            data = b64(b"".join(reader.blocks(0, size)))
            check_unchanged()
            about |= {"folder": folder, "digest": reader.digest()}
            stored = _in_one_call(client, about, data)
            progress(size, size)
            return stored

        about |= {"direction": "upload", "size": size, "target": folder and {"id": folder}}
        if setup.transport == "path_get":
            about["max_path_bytes"] = PATH_BYTES.default
        identity = intent or stamp or reader.digest()
        for round in count():
            result = client.request(
                "transfer.open", about, request_id=_id_from(about, identity, round)
            )
            if _went_elsewhere(result):
                continue
            transfer = _Upload(client, setup, reader, result.unwrap(), progress)
            if transfer.fill():
                check_unchanged()
                sealed, earlier = transfer.seal(), result.envelope.get("replayed")
                if sealed and not (earlier and sealed.name != name):  # renamed since
                    progress(size, size)
                    return sealed
            if not result.envelope.get("replayed"):  # no earlier run is to blame
                break
    raise RestanteError(
        FILE_CHANGED,
        "The transfer was cancelled, or received other bytes than the file now has. Try again.",
    )
