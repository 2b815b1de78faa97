"""Taking the server's changes into the folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from restante.app.client.blocking import Client
from restante.app.client.sync.folder import Folder, local_path
from restante.app.client.sync.ignore import WITHHELD, is_ignore_file
from restante.app.client.sync.incoming import Incoming
from restante.app.client.sync.modes import set_executable
from restante.app.client.sync.plan import Plan, changed_modes, make_plan
from restante.app.client.sync.report import Report
from restante.app.client.sync.routes import Routes, make_routes
from restante.app.client.sync.scan import Scan
from restante.app.client.sync.state import Link, Swap
from restante.schema.operations.memory.item_paths import collisions, path_fault

_PASSES = 5  # new ignore rules and moves each come first, and change what the rest needs


def settle(folder: Folder, report: Report, *, last: bool) -> None:
    _tell_of_returns(folder.settle(last=last), report)


def _tell_of_returns(returns: dict[str, str], report: Report) -> None:
    for path, now in returns.items():
        if now != path:
            report.conflict(path, now)
        else:
            report.tell(path, "kept", "was edited or interrupted while it was being replaced")


@dataclass
class Pull:
    client: Client
    folder: Folder
    link: Link
    report: Report
    on_step: Callable[[str], None]

    def take(self, scan: Scan, plan: Plan, *, restore: bool) -> tuple[Scan, Plan, list[str]]:
        """Gives the scan and plan afterwards, and the paths that need another round."""
        late: list[str] = []
        for number in range(1, _PASSES + 1):
            routes = self._routes(scan, plan, restore=restore)
            if not routes.takes and not routes.moves:
                break
            incoming = Incoming(self.client, self.link, scan, self.folder.staging)
            swaps = _swaps(incoming, routes)
            first = _first(swaps, number) if number < _PASSES else []
            swaps, earlier = first or swaps, scan.ignores.withheld
            changes_rules = scan.ignored and any(map(_changes_rules, swaps))
            if changes_rules:  # all of them for now, so that a kill releases none
                self.folder.set_withheld(earlier.union(p.rstrip("/") for p in scan.ignored))
            late = self._apply(incoming, swaps, routes, plan)
            scan = self.folder.scan()
            if changes_rules:
                self._withhold_only_released(scan, earlier)
            plan = make_plan(self.client, self.link, scan)
            if not first:
                break
        self.take_modes(scan)
        return scan, plan, late

    def _withhold_only_released(self, scan: Scan, earlier: set[str]) -> None:
        released = {path.rstrip("/") for path, why in scan.ignored.items() if why == WITHHELD}
        scan.ignores.withheld = earlier | released
        self.folder.set_withheld(scan.ignores.withheld)
        for path in released - earlier:
            self.report.tell(path, "kept", WITHHELD)

    def rehearse(self, scan: Scan, plan: Plan, staging: Path, *, restore: bool) -> None:
        routes = self._routes(scan, plan, restore=restore)
        incoming = Incoming(self.client, self.link, scan, staging)
        swaps = _swaps(incoming, routes)
        merging = incoming.stage([s for s in swaps if s.entry and incoming.is_edited(s)])
        self._tell_of_swaps([*swaps, *merging], routes, plan)
        self.report.refused(incoming.refused)
        for path in self._new_modes(scan):
            self.report.tell_if_untold(path, "received")

    def take_modes(self, scan: Scan) -> None:
        for path in self._new_modes(scan):
            executable = path not in scan.executables
            try:
                set_executable(local_path(scan.root, scan.spellings.of(path)), executable)
            except OSError as error:
                self.report.tell(path, "refused", f"cannot be changed: {error.strerror}")
            else:
                scan.executables ^= {path}
                self.link.base[path] = self.link.base[path]._replace(executable=executable)
                self.report.tell_if_untold(path, "received")

    def _new_modes(self, scan: Scan) -> list[str]:
        return changed_modes(self.client, self.link, scan)[1] if self.folder.keeps_modes else []

    def _routes(self, scan: Scan, plan: Plan, *, restore: bool) -> Routes:
        link = self.link
        items = {*plan.remote, *plan.both, *(link.held if restore else ())}
        edited = {path for path in plan.both if path not in link.remote}
        for path in edited - plan.moves_to_follow.keys():
            self.report.tell(path, "kept", "was deleted on the server, but edited here")
            del link.base[path]  # so it counts as new
            plan.local.append(path)
        plan.both = [path for path in plan.both if path not in edited]
        items -= edited
        faults = {path: fault for path in items if (fault := path_fault(path))}
        self.report.refused(faults)
        fit = sorted(path for path in items if path not in faults and not scan.hides(path))
        return make_routes(link, scan, plan, fit)

    def _apply(
        self, incoming: Incoming, swaps: list[Swap], routes: Routes, plan: Plan
    ) -> list[str]:
        """Gives the paths that were edited meanwhile."""
        link, before = self.link, dict(self.link.base)
        swaps = incoming.stage(swaps)
        self.report.refused(incoming.refused)
        self.on_step("staged")
        failed = self.folder.apply(swaps)
        done = [swap for swap in swaps if swap.path not in failed]
        self._tell_of_swaps(done, routes, plan)
        errors = {path: error for path, error in failed.items() if error}
        self.report.refused({p: f"cannot be changed: {e.strerror}" for p, e in errors.items()})
        returns = self.folder.settle(last=False)
        for swap in done:
            if swap.target and returns.get(swap.target) == swap.target:
                del returns[swap.target]
                if followed := routes.moves[swap.file].items:
                    old, new = followed
                    link.base.pop(old, None)
                    link.base[new] = before[old].moved_from(old)
        _tell_of_returns(returns, self.report)
        return [path for path in failed if path not in errors]

    def _tell_of_swaps(self, swaps: list[Swap], routes: Routes, plan: Plan) -> None:
        both = set(plan.both)
        for swap in swaps:
            if copy := routes.conflicts.get(swap.item):
                detail = f"shared its name with another file or folder, and is now {copy}"
                self.report.tell(swap.item, "conflict", detail)
            else:
                self.report.swapped(swap, on_both_sides=swap.item in both)


def _swaps(incoming: Incoming, routes: Routes) -> list[Swap]:
    moves = [incoming.move(file, move.target) for file, move in routes.moves.items()]
    return moves + [incoming.swap(item, file) for item, file in routes.takes.items()]


def _changes_rules(swap: Swap) -> bool:
    return is_ignore_file(swap.path) or is_ignore_file(swap.target or "")


def _first(swaps: list[Swap], number: int) -> list[Swap]:
    """Those that must be done, and the folder read again, before the others."""
    if moves := [swap for swap in swaps if swap.target]:
        deletions = [swap for swap in swaps if not swap.entry and not swap.target]
        targets = (swap.target for swap in moves if swap.target)
        in_the_way = collisions([*targets, *(swap.path for swap in deletions)])
        return moves + [swap for swap in deletions if swap.path in in_the_way]
    rules = [s for s in swaps if s.entry and is_ignore_file(s.path)]
    # A file that the new rules ignore must not be deleted or replaced.
    return rules if number == 1 and any(swap.old for swap in swaps) else []
