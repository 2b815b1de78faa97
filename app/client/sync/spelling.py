"""The Unicode form in which one side has its names. Sync itself knows paths only composed."""

from collections.abc import Iterable

from restante.schema.core.names import composed
from restante.schema.operations.memory.item_paths import folders_of


class Spellings:
    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._known: dict[str, str] = {}
        for path in paths:
            self.add(path)

    def add(self, path: str) -> str:
        """Gives the spelling that the path has from now on."""
        if path.isascii():
            return path
        path = self.of(path)
        for part in (path, *folders_of(path)):
            self._known.setdefault(composed(part), part)
        return path

    def set(self, path: str) -> None:
        """For a path that exists just so, even if its folder also exists in another form."""
        if not path.isascii():
            self._known[composed(path)] = path

    def of(self, path: str) -> str:
        """As much of the path as is known in that form, and the rest as given."""
        if not path.isascii():
            for part in (path, *folders_of(path)):
                if known := self._known.get(composed(part)):
                    return known + path[len(part) :]
        return path
