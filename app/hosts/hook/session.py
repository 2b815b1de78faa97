"""What one session of a host has been told. Its hooks run in parallel, so each fact is a file."""

import hashlib
import os
import time
from contextlib import suppress

_KEPT_SECONDS = 14 * 86400


def state_path(config: str, *names: object) -> str:
    folder = os.path.join(config, "hooks")
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return os.path.join(folder, hashlib.sha256(ascii(names).encode()).hexdigest()[:32])


def forget_old(config: str) -> None:
    for entry in os.scandir(os.path.join(config, "hooks")):
        with suppress(OSError):  # another start may be at it too
            if entry.is_dir() and entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                import shutil

                shutil.rmtree(entry.path)


class Session:
    def __init__(self, config: str, *names: object) -> None:
        self._folder = state_path(config, *names)
        os.makedirs(self._folder, exist_ok=True)

    def get(self, name: str) -> str:
        try:
            with open(os.path.join(self._folder, name), "rb") as file:
                return file.read().decode()
        except FileNotFoundError:
            return ""

    def set(self, name: str, value: str) -> None:
        draft = os.path.join(self._folder, f".{os.urandom(8).hex()}")
        with open(draft, "wb") as file:
            file.write(value.encode())
        os.replace(draft, os.path.join(self._folder, name))

    def is_first_to_tell(self, item_id: str) -> bool:
        try:
            open(os.path.join(self._folder, f"told-{item_id.encode().hex()}"), "xb").close()
        except FileExistsError:
            return False
        return True
