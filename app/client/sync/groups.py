"""Which of a folder's changes are published together, so that no move is left half done."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from restante.app.client.sync.plan import Plan
from restante.app.client.sync.scan import Scan
from restante.app.client.sync.state import Link
from restante.schema.operations.memory.item_paths import collision_fault, collisions, folders_of


@dataclass
class Groups:
    """Changes in the order in which to publish them, each group whole or not at all."""

    paths: list[list[str]] = field(default_factory=list)
    # New paths whose name is taken until a deletion in the same or an earlier group.
    blockers: dict[str, str] = field(default_factory=dict)
    # New paths that are no known move. A binary file's edits cannot be told from a new file.
    arrivals: set[str] = field(default_factory=set)


def waits_for(path: str) -> str:
    return f"stays as it is on the server until {path} can be sent"


def make_groups(link: Link, scan: Scan, plan: Plan, changes: set[str]) -> Groups:
    """What cannot be sent joins `scan.refused`, and so does all that belongs with it."""
    deleted = changes - scan.files.keys()
    new = {path for path in changes - deleted if path not in link.remote}
    clashes = collisions(sorted({*link.remote, *new})) if new else {}
    blockers = {path: clashes[path] for path in new & clashes.keys()}
    partners = _partners(link, scan, plan, deleted)
    ties = [*partners.items(), *((path, clashes[path]) for path in deleted & clashes.keys())]
    ties += [(path, blockers[path]) for path in partners.values() if path in blockers]
    groups = _connected(changes, ties)

    faults: dict[str, str] = {}
    if unknown := _unreadable_arrival(link, scan):
        faults |= dict.fromkeys(deleted - partners.keys(), waits_for(unknown) + ", or is ignored")
    while True:
        known = len(faults)
        if blockers:
            after = {*link.remote, *new} - (deleted - faults.keys()) - (new & faults.keys())
            still = collisions(sorted(after))
            faults |= {path: collision_fault(still[path]) for path in new & still.keys()}
        for group in groups:
            if stuck := next((p for p in group if p in faults or p not in changes), None):
                faults |= {p: waits_for(stuck) for p in group if p in changes and p not in faults}
        if len(faults) == known:
            break
    scan.refused |= faults

    def place(group: list[str]) -> tuple[bool, bool, str]:
        """Lone deletions go last: they may be moves that were edited beyond recognition."""
        return deleted.issuperset(group), deleted.isdisjoint(group), group[0]

    ready = (group for group in groups if faults.keys().isdisjoint(group))
    return Groups(sorted(ready, key=place), blockers, new - {*partners.values(), *faults})


def _partners(link: Link, scan: Scan, plan: Plan, deleted: set[str]) -> dict[str, str]:
    """For each deletion, the unsent file that may be what became of it."""
    if not deleted:
        return {}
    unsent = scan.unfit | {
        path: digest
        for path, digest in scan.files.items()
        if path not in link.remote or link.remote[path].digest != digest
    }
    by_digest = {digest: path for path, digest in unsent.items()}
    by_name = {path.rpartition("/")[2]: path for path in unsent if path not in link.base}
    likely = {
        path: plan.moved_here.get(path)
        or by_digest.get(link.base[path].digest)
        or by_name.get(path.rpartition("/")[2])
        for path in deleted
    }
    return {path: partner for path, partner in likely.items() if partner and partner in unsent}


def _unreadable_arrival(link: Link, scan: Scan) -> str | None:
    """A new file or folder that cannot be read, so that anything may have moved there."""
    if not scan.unreadable:
        return None
    known = {part for path in link.base for part in (path, *folders_of(path))}
    return min(scan.unreadable - known, default=None)


def _connected(paths: Iterable[str], ties: Iterable[tuple[str, str]]) -> list[list[str]]:
    neighbours: Mapping[str, list[str]] = defaultdict(list)
    for first, second in ties:
        neighbours[first].append(second)
        neighbours[second].append(first)
    groups, seen = [], set()
    for start in sorted(paths):
        if start not in seen:
            seen.add(start)
            group = [start]
            for path in group:  # it grows on the way
                fresh = sorted(set(neighbours.get(path, ())) - seen)
                seen.update(fresh)
                group += fresh
            groups.append(group)
    return groups
