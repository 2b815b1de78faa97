"""Where the server's changes go in a folder whose files have moved, or stand in their way."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from restante.app.client.sync.folder import conflict_path
from restante.app.client.sync.plan import Plan
from restante.app.client.sync.scan import Scan
from restante.app.client.sync.state import Link
from restante.schema.operations.memory.item_paths import collisions, fold, folders_of


class Move(NamedTuple):
    """What happens to a local file before anything is taken."""

    target: str
    items: tuple[str, str] | None = None  # the move on the server that it follows


@dataclass
class Routes:
    takes: dict[str, str]  # item -> the local file that gets its change
    moves: dict[str, Move] = field(default_factory=dict)
    conflicts: dict[str, str] = field(default_factory=dict)  # file -> the copy that it becomes


def make_routes(link: Link, scan: Scan, plan: Plan, items: Collection[str]) -> Routes:
    routes = Routes({item: plan.edits_to_follow.get(item, item) for item in items})
    arriving = [
        p for p, file in routes.takes.items() if p in link.remote and file not in scan.files
    ]
    if arriving:
        leaving = {item for item in items if item not in link.remote}.union(plan.moves_to_follow)
        _make_room(routes, link, scan, arriving, scan.files.keys() - leaving)
    if not routes.moves:  # or else room is made first, which may bring up new collisions
        for file, (old, new) in plan.moves_to_follow.items():
            routes.moves[file] = Move(routes.takes.get(new, new), (old, new))
    return routes


def _make_room(
    routes: Routes, link: Link, scan: Scan, arriving: list[str], staying: set[str]
) -> None:
    """A file gives way to a folder, and a local name to the server's unless it was renamed here."""
    found = collisions(sorted({*staying, *arriving}))
    if not found:
        return
    folders, old_folders = ({f for p in ps for f in folders_of(p)} for ps in (staying, link.base))
    respelled, redirected = {}, {}
    for item in arriving:
        if (file := found.get(item)) is None:
            continue
        theirs, mine = _where_they_part(item, file)
        if theirs in folders and theirs != item:
            continue  # the folder has both spellings, which the push reports
        if mine == file:
            routes.conflicts[file] = conflict_path(file, scan.files[file])
            routes.moves[file] = Move(routes.conflicts[file])
        elif theirs == item:
            copy = conflict_path(item, link.remote[item].digest)
            routes.takes[item] = routes.conflicts[item] = copy
        elif theirs in old_folders and mine not in old_folders:
            redirected[item] = mine + item.removeprefix(theirs), mine, theirs
        else:
            respelled[mine] = theirs
    # Where the renamed folder has no room for what arrives, it goes back to the server's name.
    still = collisions(sorted({*staying, *(file for file, _, _ in redirected.values())}))
    respelled |= {mine: theirs for file, mine, theirs in redirected.values() if file in still}
    routes.takes |= {
        item: to for item, (to, mine, _) in redirected.items() if mine not in respelled
    }
    for file in staying if respelled else ():
        for folder in respelled.keys() & folders_of(file):
            routes.moves[file] = Move(respelled[folder] + file.removeprefix(folder))


def _where_they_part(first: str, second: str) -> tuple[str, str]:
    """Each of two colliding paths, up to the name that collides."""
    starts = (accumulate(path.split("/"), "{}/{}".format) for path in (first, second))
    alike = [pair for pair in zip(*starts, strict=False) if fold(pair[0]) == fold(pair[1])]
    return next((pair for pair in alike if pair[0] != pair[1]), alike[-1])
