"""What must be on disk before a request is sent, so that a second run can finish the first."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from restante.app.client.errors import INVALID_PROFILE
from restante.app.client.profiles import draft, private_folder
from restante.schema.core.errors import RestanteError


class Entry:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self.values: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {}
        except ValueError:
            raise RestanteError(
                INVALID_PROFILE, f"The journal entry {path} is damaged. Restore or remove it."
            ) from None

    def save(self, **values: Any) -> None:
        self.values |= values
        with draft(self._path.parent, json.dumps(self.values)) as path:
            path.replace(self._path)

    def keep(self, **fresh: Any) -> list[Any]:
        """What an earlier run saved under these names, or else these values, now saved."""
        self.save(**fresh | self.values)
        return [self.values[name] for name in fresh]

    def discard(self) -> None:
        self.values = {}
        self._path.unlink(missing_ok=True)


@contextmanager
def journal(*intent: str | None) -> Iterator[Entry]:
    """The entry for one intent, locked. It stays unless the block ends without an error."""
    folder = private_folder("journal")
    name = hashlib.sha256(json.dumps(intent).encode()).hexdigest()
    # Intents share a few lock files, so none is left behind for each.
    with FileLock(folder / f".lock-{name[0]}", mode=0o600):
        entry = Entry(folder / f"{name}.json")
        yield entry
        entry.discard()
