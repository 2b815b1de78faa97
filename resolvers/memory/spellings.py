"""Finding the Unicode form in which a collection has a path.

Each name in a path keeps the spelling that it was first stored in, and any canonically equal
spelling means it. The first format let a deleted name come back in another form, so a
collection's history may have several.
"""

from collections.abc import Collection
from typing import NamedTuple

from restante.resolvers.engine.context import Context
from restante.resolvers.memory.heads import SQL
from restante.resolvers.memory.versions import computed
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.names import composed, normal_forms
from restante.schema.operations.memory.item_paths import fold, path_fault


class _Walk(NamedTuple):
    """A path whose start has been looked up."""

    starts: list[str]  # the spellings of that start, the one to write first
    rest: str  # each name with a slash before it, as in `starts`

    def past_plain_names(self) -> "_Walk":
        """ASCII has only one form."""
        if self.rest.isascii():
            return _Walk([start + self.rest for start in self.starts], "")
        first = next(at for at, character in enumerate(self.rest) if not character.isascii())
        cut = self.rest.rindex("/", 0, first)
        return _Walk([start + self.rest[:cut] for start in self.starts], self.rest[cut:])

    @property
    def name(self) -> str:
        return self.rest.split("/", 2)[1]

    def guesses(self) -> list[str]:
        forms = dict.fromkeys(normal_forms(self.name))
        return [f"{start}/{form}" for start in self.starts for form in forms]


async def _step(context: Context, collection: str, walks: dict[str, _Walk]) -> dict[str, _Walk]:
    """Look up the next name of each path."""

    def questions() -> tuple[dict[str, list[str]], list[str], list[str]]:
        guesses = {path: walk.guesses() for path, walk in walks.items()}
        asked = {guess[1:] for each in guesses.values() for guess in each}
        return guesses, [*asked], [*map(fold, {each[0][1:] for each in guesses.values()})]

    guesses, *asked = await computed(len(walks), questions)
    rows = await context.select(SQL.spellings, collection, *asked)

    def answers() -> dict[str, _Walk]:
        stored = {f"/{path}" for path, live in rows if not live}
        chosen = {composed(f"/{path}"): f"/{path}" for path, live in rows if live}
        onward = {}
        for path, walk in walks.items():
            given = guesses[path][0]
            found = [guess for guess in guesses[path] if guess in stored]
            here = next((guess for guess in found if guess.startswith(f"{walk.starts[0]}/")), given)
            starts = [*dict.fromkeys([chosen.setdefault(composed(given), here), *found])]
            onward[path] = _Walk(starts, walk.rest[len(walk.name) + 1 :]).past_plain_names()
        return onward

    return await computed(len(walks), answers)


async def spellings(
    context: Context, collection: str, paths: Collection[str]
) -> dict[str, list[str]]:
    """For each path of an item or a folder: the spelling to write, then others in the history."""

    def start() -> dict[str, _Walk]:
        return {path: _Walk([""], f"/{path}").past_plain_names() for path in paths}

    walks = await computed(len(paths), start)
    while unfinished := {path: walk for path, walk in walks.items() if walk.rest}:
        # The shallowest first, so that equal names are looked up together.
        depth = min(walk.starts[0].count("/") for walk in unfinished.values())
        level = {path: w for path, w in unfinished.items() if w.starts[0].count("/") == depth}
        walks |= await _step(context, collection, level)
    return {path: [start[1:] for start in walk.starts] for path, walk in walks.items()}


async def all_spellings(context: Context, collection: str, paths: Collection[str]) -> list[str]:
    found = await spellings(context, collection, paths)
    return sorted({spelling for each in found.values() for spelling in each})


async def paths_to_write(
    context: Context, collection: str, paths: Collection[str]
) -> dict[str, str]:
    accented = [path for path in paths if not path.isascii()]
    written = dict(zip(paths, paths, strict=True))
    for path, (spelling, *_) in (await spellings(context, collection, accented)).items():
        if spelling != path and (fault := path_fault(spelling)):
            raise errors.INVALID_ARGUMENT(
                f"In the Unicode form that its folder has here, {quoted(path)} {fault}.",
                field="items",
            )
        written[path] = spelling
    return written
