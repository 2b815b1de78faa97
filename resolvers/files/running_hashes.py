"""The hash so far of uploads whose parts come in order, so that a seal need not read them again.

Only a shortcut: another process, or this one after a restart, reads the blobs instead.
"""

import hashlib
from collections import OrderedDict
from typing import NamedTuple

_UPLOADS = 4096
_POINTS = 3  # the newest may belong to parts that never commit


class HashPoint(NamedTuple):
    """The hash of an upload's bytes up to `end`. It holds only if the blob `key` was accepted."""

    key: str
    end: int
    sha256: "hashlib._Hash"


class RunningHashes:
    def __init__(self) -> None:
        self._points: OrderedDict[str, list[HashPoint]] = OrderedDict()

    def of(self, transfer: str) -> list[HashPoint]:
        return self._points.get(transfer, [])

    def add(self, transfer: str, point: HashPoint) -> None:
        self._points[transfer] = [*self._points.pop(transfer, []), point][-_POINTS:]
        if len(self._points) > _UPLOADS:
            self._points.popitem(last=False)
