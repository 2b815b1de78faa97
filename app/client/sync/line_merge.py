"""Three-way merge of lines. It gives up wherever it would have to guess."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from restante.app.client.sync.alignment import between, kept_lines

T = TypeVar("T")

Lines = tuple[bytes, ...]
# What to put before the base's line of that number, where they and we both inserted there.
Join = Callable[[int, Lines, Lines], Lines | None]


def changed(base: T, ours: T, theirs: T) -> T:
    return theirs if ours == base else ours


class _Hunk(NamedTuple):
    """Puts `lines` in place of the base's lines [start, end)."""

    start: int
    end: int
    lines: Lines

    @property
    def grows(self) -> bool:
        return len(self.lines) > self.end - self.start

    @property
    def places(self) -> range:
        """What it covers, where line n is 2n + 1 and the gap before that line is 2n."""
        return range(
            2 * self.start + (self.start < self.end), 2 * self.end + (self.start == self.end)
        )


def _hunks(base: Lines, edited: Lines) -> Iterator[_Hunk]:
    """Each takes in all the lines that its edit may have touched."""
    for old, new in between(kept_lines(base, edited), base, edited):
        lines = edited[new]
        if len(lines) == len(base[old]) and set(lines).isdisjoint(base[old]):
            # Line for line, so that both sides may share part of it.
            yield from (_Hunk(at, at + 1, (line,)) for at, line in enumerate(lines, old.start))
        else:
            yield _Hunk(old.start, old.stop, lines)


def _clash(first: _Hunk, second: _Hunk) -> bool:
    if first.end != second.start:
        return first.end > second.start
    if first.start == second.end:  # two insertions at one place have no order
        return True
    # Side by side they merge, unless that could repeat a line that both added.
    return (first.grows or second.grows) and not set(first.lines).isdisjoint(second.lines)


def _appendix(base: Lines, hunks: list[_Hunk]) -> Lines:
    """What the last hunk adds at the end, if it does nothing else."""
    if not hunks or hunks[-1].end < len(base):
        return ()
    lines, kept = hunks[-1].lines, base[hunks[-1].start :]
    return lines[len(kept) :] if lines[: len(kept)] == kept else ()


def _both_appended(theirs: Lines, ours: Lines) -> Lines:
    """Notes and logs grow at the end, where both additions can stay: the earlier one first."""
    shorter, longer = sorted((theirs, ours), key=len)
    return longer if longer[: len(shorter)] == shorter else theirs + ours


def _accounted_for(merged: Lines, base: Lines, ours: Lines, theirs: Lines) -> bool:
    """False if each side removed another copy of a line, or moved it to another place."""
    result, old, mine, others = map(Counter, (merged, base, ours, theirs))
    return (mine & others).keys() <= result.keys() and result <= old + (mine - old) + (others - old)


def _as_insertions(base: Lines, hunk: _Hunk) -> list[_Hunk]:
    """A hunk that only inserts, without the repeated lines that it took in. Any other as it is."""
    at, inserted = hunk.start, defaultdict[int, list[bytes]](list)
    for line in hunk.lines:
        if at < hunk.end and line == base[at]:
            at += 1
        else:
            inserted[at].append(line)
    if at < hunk.end:
        return [hunk]
    return [_Hunk(place, place, tuple(lines)) for place, lines in inserted.items()]


def _narrowed(base: Lines, hunks: list[_Hunk], rivals: list[_Hunk]) -> list[_Hunk]:
    taken = {place for rival in rivals for place in rival.places}
    return [
        part
        for hunk in hunks
        for part in ([hunk] if taken.isdisjoint(hunk.places) else _as_insertions(base, hunk))
    ]


def _settle(ours: _Hunk, theirs: _Hunk, join: Join) -> list[_Hunk] | None:
    """What can stand for two hunks that clash, where insertions may be joined."""
    first, second = sorted((ours, theirs))
    if first.end != second.start:
        return None
    if first.start == second.end:
        lines = join(ours.start, theirs.lines, ours.lines)
        return None if lines is None else [ours._replace(lines=lines)]
    if not any(line.strip() for line in {*first.lines} & {*second.lines}):
        return [first, second]
    # One side's edit may hold all that the other inserted next to it.
    if first.start == first.end and second.lines[: len(first.lines)] == first.lines:
        return [second]
    if second.start == second.end and first.lines[-len(second.lines) :] == second.lines:
        return [first]
    return None


def _combined(mine: set[_Hunk], others: set[_Hunk], join: Join | None) -> list[_Hunk] | None:
    hunks: list[_Hunk] = []
    for hunk in sorted(mine | others):
        pair = {hunk, *hunks[-1:]}
        if pair <= mine or pair <= others or not _clash(hunks[-1], hunk):
            hunks.append(hunk)
            continue
        ours, theirs = (hunk, hunks.pop()) if hunk in mine else (hunks.pop(), hunk)
        if not join or (settled := _settle(ours, theirs, join)) is None:
            return None
        hunks += settled
    return hunks


def merge_lines(base: Lines, ours: Lines, theirs: Lines, join: Join | None = None) -> Lines | None:
    """Without `join`, two insertions at one place conflict, except at the end."""
    mine, others = list(_hunks(base, ours)), list(_hunks(base, theirs))
    if all(added := (_appendix(base, others), _appendix(base, mine))):
        if (both := join(len(base), *added) if join else _both_appended(*added)) is None:
            return None
        mine[-1] = others[-1] = _Hunk(len(base), len(base), both)
    if join:
        mine, others = _narrowed(base, mine, others), _narrowed(base, others, mine)
    if (hunks := _combined(set(mine), set(others), join)) is None:
        return None
    lines: list[bytes] = []
    position = 0
    for hunk in hunks:
        lines += [*base[position : hunk.start], *hunk.lines]
        position = hunk.end
    merged = (*lines, *base[position:])
    return merged if _accounted_for(merged, base, ours, theirs) else None
