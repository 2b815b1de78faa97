"""What each path needs, from its three versions: the base, the folder's and the server's."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from restante.app.client.blocking import Client
from restante.app.client.sync.moves import find_moves
from restante.app.client.sync.remote import read, texts
from restante.app.client.sync.scan import Scan, open_plain
from restante.app.client.sync.state import Link
from restante.schema.core.limits import TEXT_BYTES
from restante.schema.operations.memory.item_paths import folders_of

_MANY = 10  # files that vanish at once


@dataclass
class Plan:
    """Paths that changed on one side, which includes deletion, or on both."""

    remote: list[str] = field(default_factory=list)
    local: list[str] = field(default_factory=list)
    both: list[str] = field(default_factory=list)
    moved_here: dict[str, str] = field(default_factory=dict)  # old path -> new path
    # Items that were edited on the server and moved here, with the file that each is now.
    edits_to_follow: dict[str, str] = field(default_factory=dict)
    # Files that were changed here and moved on the server, with each item's old and new path.
    moves_to_follow: dict[str, tuple[str, str]] = field(default_factory=dict)

    @property
    def behind(self) -> set[str]:
        """What cannot be sent before the server's changes are taken."""
        return {*self.both, *self.edits_to_follow.values(), *self.moves_to_follow}


def make_plan(client: Client, link: Link, scan: Scan) -> Plan:
    """Also takes what both sides agree on as the base, and notes which deletions to hold back."""
    gone_here, gone_there = (
        {p: entry.digest for p, entry in link.base.items() if p not in side and not scan.hides(p)}
        for side in (scan.files, link.remote)
    )
    old_texts = partial(texts, client, link, link.base)
    came = {p: d for p, d in (scan.files | scan.unfit).items() if p not in link.base}
    here = find_moves(gone_here, came, old_texts, partial(_local_texts, scan))
    there = {}
    if any(p in here or scan.files.get(p, old) != old for p, old in gone_there.items()):
        came = {p: e.digest for p, e in link.remote.items() if p not in link.base}
        came = {p: digest for p, digest in came.items() if not scan.hides(p)}
        there = find_moves(gone_there, came, old_texts, partial(texts, client, link, link.remote))

    plan = Plan(moved_here=here)
    for old, new in there.items():
        file = here.get(old, old)
        if file == new:  # both sides made the same move
            link.base[new] = link.base.pop(old).moved_from(old)
        elif file in scan.files and file not in link.remote and new not in scan.files:
            is_changed = file != old or scan.files[old] != gone_there[old]
            plan.moves_to_follow |= {file: (old, new)} if is_changed else {}
    followed = {old for old, _ in plan.moves_to_follow.values()}
    for path in (gone_here.keys() & gone_there.keys()) - followed:
        link.base.pop(path, None)
    _compare(link, scan, plan)
    for old in plan.both:
        if old in here and here[old] in scan.files and here[old] not in link.remote:
            plan.edits_to_follow[old] = here[old]
    link.lost_deletions = [p for p in link.lost_deletions if p in link.base and p not in scan.files]
    link.held = _held(link, scan, plan)
    return plan


def _local_texts(scan: Scan, paths: Collection[str]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        with suppress(OSError), open_plain(scan.root / scan.spellings.of(path)) as opened:
            if len(data := opened.read(2 * TEXT_BYTES.default + 1)) <= 2 * TEXT_BYTES.default:
                yield path, data


def _compare(link: Link, scan: Scan, plan: Plan) -> None:
    for path in sorted({*link.base, *link.remote, *scan.files}):
        if scan.hides(path):
            # What is deleted on one side while it is ignored must not be deleted on the other.
            if scan.why_ignored(path) and not (path in link.remote and scan.exists(path)):
                link.base.pop(path, None)
            continue
        base, remote, mine = link.base.get(path), link.remote.get(path), scan.files.get(path)
        old, theirs = base and base.digest, remote and remote.digest
        if mine != theirs:
            (plan.local if theirs == old else plan.remote if mine == old else plan.both).append(
                path
            )
        elif remote and remote != base:
            link.set_base(path, remote)


def changed_modes(client: Client, link: Link, scan: Scan) -> tuple[list[str], list[str]]:
    """Files whose executable bit changed here, and those whose bit changed on the server.

    A bit that both sides agree on becomes the base.
    """
    shared = [path for path in scan.files if path in link.base and path in link.remote]
    unread = [path for path in shared if link.remote[path].executable is None]
    for _ in read(client, link, link.remote, unread):
        pass
    here, there = list[str](), list[str]()
    for path in shared:
        base, mine = link.base[path], path in scan.executables
        if mine != link.remote[path].executable:
            (there if mine == bool(base.executable) else here).append(path)
        elif mine != base.executable:
            link.base[path] = base._replace(executable=mine)
    return here, there


def _held(link: Link, scan: Scan, plan: Plan) -> list[str]:
    """Files whose going looks like a wipe or an unmount. They stay held when other files come."""
    gone = {path for path in plan.local if path not in scan.files}
    gone -= {*plan.moved_here, *link.lost_deletions}
    held = set(link.held) - {*plan.moved_here, *link.lost_deletions}
    is_bare = all(path.startswith(".") for path in scan.files)  # as `rm -r *` leaves it
    if (len(gone) > 1 and is_bare) or len(gone) >= max(_MANY, 0.9 * len(link.base)):
        held |= gone
    losses = Counter(folder for path in gone for folder in folders_of(path))
    suspect = {folder for folder in scan.empty if losses[folder] >= _MANY}
    suspect |= set(link.mounts) - scan.mounts
    held.update(path for path in gone if not suspect.isdisjoint(folders_of(path)))
    link.mounts = sorted(scan.mounts.union(filter(scan.hides, link.mounts)))
    return sorted(path for path in held if path in link.base and path not in scan.files)
