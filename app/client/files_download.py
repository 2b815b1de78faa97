"""Downloading into a partial file, which gets its name only once its digest is right."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from restante.app.client.errors import INVALID_ANSWER
from restante.app.client.files import (
    BLOCK_BYTES,
    FILE_EXISTS,
    Connection,
    LocalPath,
    Patience,
    Progress,
    no_progress,
    raise_refusal,
    streams,
)
from restante.app.client.options import Setup
from restante.flush import flush_file
from restante.schema.codec import unb64
from restante.schema.core.errors import RestanteError

_NAME_BYTES = 240
# Separators, what Windows forbids, controls and direction marks; and a start that would hide the
# file, make it an option of a command, or name a device.
_UNSAFE = re.compile(
    r'[/\\:*?"<>|\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]|^[.~ -]|[. ]$'
    r"|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))"
)


@dataclass(frozen=True)
class Downloaded:
    """A verified local copy."""

    id: str
    path: Path
    size: int
    digest: str


def local_name(name: str) -> str:
    """A sender's name for a file, as one harmless name in a folder."""
    return _UNSAFE.sub("_", name.encode()[-_NAME_BYTES:].decode(errors="ignore")) or "_"


def _exists(path: Path) -> RestanteError:
    return RestanteError(
        FILE_EXISTS, f"{str(path)!r} exists already. Name another file, or ask to overwrite it."
    )


def _holds(path: Path, size: int, digest: str) -> bool:
    if not path.is_file() or path.stat().st_size != size:
        return False
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}" == digest


def _blocks(client: Connection, setup: Setup, opened: Any, start: int) -> Iterator[bytes]:
    """Some bytes from `start` on: all the rest, or one part."""
    if streams(setup):
        path = f"/_files/{opened['target']['id']}"
        with client.http("GET", path, headers={"Range": f"bytes={start}-"}) as response:
            if response.status != 206 and (start or response.status != 200):
                raise_refusal(client.server, response)
            yield from response.stream(BLOCK_BYTES)
    else:
        part = {"offset": start, "length": opened["part_bytes"]}
        part["transfer_id"] = opened["transfer_id"]
        yield unb64(client.call("transfer.part_get", part)["data"])


def _fill(
    client: Connection, setup: Setup, opened: Any, file: IO[bytes], progress: Progress
) -> bool:
    """Append what the file lacks, and tell whether the whole is right."""
    sha256, size, patience = hashlib.sha256(), opened["size"], Patience(setup)
    while block := file.read(BLOCK_BYTES):
        sha256.update(block)
    while (start := file.tell()) < size:
        progress(start, size)
        try:
            for block in _blocks(client, setup, opened, start):
                file.write(block)
                sha256.update(block)
                if file.tell() > size:
                    return False
                progress(file.tell(), size)
            if file.tell() == start:
                return False
        except RestanteError as error:
            if not patience.outlasts(error):
                raise
            patience.wait(error, reached=file.tell())
    return bool(f"sha256:{sha256.hexdigest()}" == opened["digest"])


def _open_partial(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)


def _publish(partial: Path, path: Path, overwrite: bool) -> None:
    if not overwrite:
        try:
            path.touch(exist_ok=False)  # claims the name, also where there are no hard links
        except FileExistsError:
            raise _exists(path) from None
    partial.replace(path)


def download(
    client: Connection,
    setup: Setup,
    file: str,
    to: LocalPath,
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Downloaded:
    progress = progress or no_progress
    opened = client.call("transfer.open", {"direction": "download", "target": {"id": file}})
    path, size, digest = Path(to), opened["size"], opened["digest"]
    if os.fspath(to).endswith(("/", os.sep)):
        path.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        path /= local_name(opened["name"])
    path.parent.stat()  # so that it is the missing folder that an error names
    done = Downloaded(opened["target"]["id"], path, size, digest)
    if _holds(path, size, digest):
        return done
    if os.path.lexists(path) and not (overwrite and (path.is_file() or path.is_symlink())):
        raise _exists(path)  # not even when asked is a folder or a device replaced

    tag = hashlib.sha256(os.fsencode(path.name) + digest.encode()).hexdigest()[:24]
    partial = path.with_name(f".restante-{tag}.part")
    with open(partial, "r+b", opener=_open_partial) as output:
        resumed = os.fstat(output.fileno()).st_size
        right = _fill(client, setup, opened, output, progress)
        if resumed and not right:  # what an earlier run left was damaged
            output.truncate(output.seek(0))
            right = _fill(client, setup, opened, output, progress)
        output.flush()
        flush_file(output.fileno())
    if not right:
        partial.unlink()
        raise RestanteError(
            INVALID_ANSWER,
            f"The bytes that arrived do not have the digest {digest}, so nothing was saved. "
            "Check the server's storage, and any proxy in front of it.",
        )
    try:
        _publish(partial, path, overwrite)
    except (RestanteError, FileNotFoundError):
        if not _holds(path, size, digest):  # or the same download beside this one was first
            raise
    return done
