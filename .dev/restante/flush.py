"""Making changes to files and folders survive a power cut."""

import errno
import os
import sys
from pathlib import Path

_NOT_OFFERED = (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL)  # as by a network file system


def flush_file(fd: int) -> None:
    """On macOS, fsync leaves the bytes in the drive's cache, and only F_FULLFSYNC empties that."""
    if sys.platform == "darwin":
        import fcntl  # The client uses this too, and Windows has none.

        try:
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _NOT_OFFERED:
                raise
    os.fsync(fd)


def flush_folder(folder: Path) -> None:
    """Flush a folder's entries: flushing a file does not save its name."""
    fd = os.open(folder, os.O_RDONLY)
    try:
        flush_file(fd)
    finally:
        os.close(fd)
