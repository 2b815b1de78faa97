"""Measures what a pack grows to before Git unpacks it, for which Git has no limit of its own."""

import mmap
import struct
import zlib
from pathlib import Path

from restante.schema.core import errors
from restante.schema.core.limits import KIB
from restante.schema.operations.git import repositories as git

_OFFSET_DELTA, _REF_DELTA = 6, 7
_HEADER = struct.Struct(">4sII")
_ID_BYTES = 20
_STEP = 16 * KIB  # inflates to 16 MiB at most
_NUMBER_BYTES = 10


def _number(data: bytes | mmap.mmap, at: int) -> tuple[int, int]:
    """A number in groups of seven bits, lowest first, and the offset after it."""
    value = 0
    for count in range(_NUMBER_BYTES):
        byte = data[at + count]
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, at + count + 1
    raise ValueError


def _inflate(pack: mmap.mmap, at: int, size: int) -> tuple[bytes, int]:
    """How a zlib stream of `size` bytes begins, and the offset after it."""
    stream, start, step = zlib.decompressobj(), b"", min(size + 64, _STEP)
    while not stream.eof:
        if not (piece := pack[at : at + step]):
            raise ValueError
        inflated = stream.decompress(piece)
        start += inflated[: 2 * _NUMBER_BYTES - len(start)]
        at, size, step = at + len(piece), size - len(inflated), _STEP
        if size < 0:
            raise ValueError
    return start, at - len(stream.unused_data)


def _check_object(size: int) -> None:
    if size > git.OBJECT_BYTES.default:
        raise errors.LIMIT_EXCEEDED(
            f"An object has {size} bytes, and may have {git.OBJECT_BYTES.default}. "
            "Move large files to Git LFS with `git lfs migrate import`."
        )


def _walk(pack: mmap.mmap) -> int:
    signature, _version, count = _HEADER.unpack_from(pack)
    if signature != b"PACK":
        raise ValueError
    if count > git.PACK_OBJECTS.default:
        raise too_large(f"{git.PACK_OBJECTS.default} objects")
    at, total = _HEADER.size, 0
    for _ in range(count):
        header, at = _number(pack, at)
        kind, size = header >> 4 & 7, header >> 7 << 4 | header & 15
        _check_object(size)
        if kind == _OFFSET_DELTA:
            _, at = _number(pack, at)
        elif kind == _REF_DELTA:
            at += _ID_BYTES
        start, at = _inflate(pack, at, size)
        if kind in (_OFFSET_DELTA, _REF_DELTA):  # it begins with the sizes of base and result
            result, _ = _number(start, _number(start, 0)[1])
            _check_object(result)
            size = max(size, result)
        total += size
        if total > git.INFLATED_BYTES.default:
            raise too_large(f"{git.INFLATED_BYTES.default} bytes once inflated")
    if at + _ID_BYTES != len(pack):
        raise ValueError
    return int(count)


def too_large(most: str) -> errors.RestanteError:
    return errors.LIMIT_EXCEEDED(f"A push may hold {most}. Push the older commits first.")


def count_objects(path: Path) -> int:
    """How many objects a pack has, if it keeps to the limits."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as pack:
            return _walk(pack)
    except (ValueError, IndexError, struct.error, zlib.error):
        raise git.INVALID_PACK("The pack is damaged or was cut short. Push again.") from None
