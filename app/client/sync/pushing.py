"""Sending the folder's changes to the server."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from restante.app.client.blocking import Client
from restante.app.client.sync.folder import Folder
from restante.app.client.sync.groups import make_groups
from restante.app.client.sync.modes import is_marked, marked
from restante.app.client.sync.outgoing import Changes, Outgoing
from restante.app.client.sync.plan import Plan, changed_modes
from restante.app.client.sync.remote import Data, advance, read
from restante.app.client.sync.report import Report
from restante.app.client.sync.scan import Scan
from restante.app.client.sync.spelling import Spellings
from restante.app.client.sync.state import Entry, Link
from restante.schema.core.errors import RestanteError


@dataclass
class Push:
    client: Client
    folder: Folder
    link: Link
    report: Report
    on_step: Callable[[str], None]

    def changes(self, scan: Scan, plan: Plan, *, delete_held: bool) -> Changes:
        link, paths = self.link, set(plan.local)
        if self.folder.keeps_modes:
            paths.update(set(changed_modes(self.client, link, scan)[0]).difference(plan.remote))
        paths = {path for path in paths - plan.behind if not scan.hides(path)}
        for path in () if delete_held else paths.intersection(link.held):
            detail = "stays on the server, since its folder looks wiped or unmounted"
            self.report.tell(path, "held", detail)
            paths.remove(path)
        groups = make_groups(link, scan, plan, paths)
        written = [path for group in groups.paths for path in group if path in scan.files]
        spellings = Spellings(e.path or path for path, e in link.remote.items() if paths)
        return Changes(scan, groups, self._metadata(written, scan, plan), spellings)

    def _metadata(self, paths: list[str], scan: Scan, plan: Plan) -> dict[str, Data]:
        """Where it changes: a moved item takes its own along, and the executable bit is in it."""
        link = self.link
        moved = {new: old for old, new in plan.moved_here.items() if new not in link.remote}
        sources = {path: moved.get(path, path) for path in paths}
        flipped = {
            path
            for path, source in sources.items()
            if self.folder.keeps_modes
            and (path in scan.executables)
            != bool(source in link.base and source in link.remote and link.base[source].executable)
        }
        wanted = {sources[path] for path in paths if path in flipped or path in moved}
        found = read(self.client, link, link.remote, wanted & link.remote.keys())
        stored = {path: item["metadata"] for path, item in found if item["metadata"]}
        return {path: stored[old] for path, old in sources.items() if old in stored} | {
            path: marked(stored.get(sources[path]), path in scan.executables) for path in flipped
        }

    def send(self, outgoing: Outgoing, changes: Changes, note: str | None) -> None:
        link, sources = self.link, [outgoing.publications(changes)]
        while sources:
            if (publication := next(sources[-1], None)) is None:
                sources.pop()
                continue
            delta, content = publication
            arguments = content | {
                "collection": link.collection,
                "expected_revision": link.revision,
                "expected_revision_id": link.revision_ids[-1],
                "mode": "delta",
                "keep_metadata": True,
                "note": note,
            }
            link.sending = delta.digests
            self.folder.save()
            self.on_step("sending")
            try:
                published = self.client.call("memory.publish", arguments)
            except RestanteError as error:
                sources.append(outgoing.without_secrets(delta, changes, error))
                link.sending = {}
                continue
            self.on_step("published")
            for path, digest in delta.digests.items():
                if digest:
                    self._note_written(path, Entry(digest, published["revision"]), changes)
                else:
                    del link.remote[path], link.base[path]
            link.sending = {}
            advance(link, published)
            self.tell_of_sent(delta.digests, changes.scan)

    def _note_written(self, path: str, entry: Entry, changes: Changes) -> None:
        if (spelled := changes.spelled(path)) != path:
            entry = entry.moved_from(spelled)
        old = self.link.remote.get(path, entry)
        there = is_marked(changes.metadata[path]) if path in changes.metadata else old.executable
        here = self.folder.keeps_modes and path in changes.scan.executables
        self.link.remote[path] = entry._replace(executable=there)
        self.link.base[path] = entry._replace(executable=here)

    def tell_of_sent(self, paths: Iterable[str], scan: Scan) -> None:
        for path in paths:
            self.report.tell_if_untold(path, "sent" if path in scan.files else "deleted_remote")
