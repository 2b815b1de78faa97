"""Push, pull and sync: rounds of reading both sides, taking changes in and sending them out."""

import errno
import os
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from restante.app.client.blocking import Client
from restante.app.client.sync.folder import Folder
from restante.app.client.sync.ignore import Ignores
from restante.app.client.sync.outgoing import Outgoing
from restante.app.client.sync.plan import make_plan
from restante.app.client.sync.pulling import Pull, settle
from restante.app.client.sync.pushing import Push
from restante.app.client.sync.remote import refresh
from restante.app.client.sync.report import Event, Ignored, Report
from restante.app.client.sync.scan import Scan
from restante.app.client.sync.state import Link
from restante.schema.core import errors
from restante.schema.core.backoff import Backoff
from restante.schema.core.errors import RestanteError

_ROUNDS = 12
_AFTER_CONFLICT = Backoff(first=0.01, longest=1.28, jitter=1)


class FolderSync:
    """One folder and one collection. `on_step` hears of each step that changes something."""

    def __init__(
        self,
        client: Client,
        folder: str | os.PathLike[str],
        collection: str,
        *,
        dry_run: bool = False,
        delete_folders: bool = False,
        note: str | None = None,
        on_step: Callable[[str], None] = lambda step: None,
    ) -> None:
        if not os.fspath(folder):  # as from a shell variable that is not set
            raise errors.INVALID_ARGUMENT(
                "The folder's name is empty. For the current one, give `.`"
            )
        self._client, self._name, self._note, self._on_step = client, collection, note, on_step
        self._dry_run, self._delete_folders = dry_run, delete_folders
        self._folder = Folder(Path(folder), on_step)
        self._report = Report()
        self._link = Link("")

    @property
    def events(self) -> list[Event]:
        """Those of the last command, even if it failed part of the way."""
        return [event for _, event in sorted(self._report.events.items())]

    @property
    def ignored(self) -> list[Ignored]:
        """What the last command left out, here or on the server."""
        return self._report.ignored

    @property
    def revision(self) -> int:
        return self._link.revision

    def push(self) -> list[Event]:
        """Send the folder's changes. Those of the server stay there."""
        return self._run(pull=False, push=True)

    def pull(self) -> list[Event]:
        """Take the server's changes. Those of the folder stay here."""
        return self._run(pull=True, push=False)

    def sync(self) -> list[Event]:
        return self._run(pull=True, push=True)

    def _run(self, *, pull: bool, push: bool) -> list[Event]:
        folder, self._report = self._folder, Report()
        if not folder.root.is_dir():
            # A folder that was there for an earlier command may only be unmounted now.
            if not pull or os.path.lexists(folder.root) or self._link.collection:
                raise OSError(errno.ENOTDIR, "There is no such folder", str(folder.root))
            self._client.call("memory.get", {"collection": self._name})
            if not self._dry_run:
                folder.root.mkdir(parents=True, exist_ok=True)
        if self._dry_run:
            self._rehearse(pull=pull, push=push)
        else:
            with folder.locked():
                settle(folder, self._report, last=True)
                self._rounds(pull=pull, push=push)
                settle(folder, self._report, last=True)
        return self.events

    def _rounds(self, *, pull: bool, push: bool) -> None:
        client, folder, report = self._client, self._folder, self._report
        outgoing = cache(partial(Outgoing, client))  # one for each collection
        for number in range(1, _ROUNDS + 1):
            report.begin_round()
            link = self._link = refresh(client, folder.state, self._name, create=push)
            scan = folder.scan()
            plan = make_plan(client, link, scan)
            self._on_step("scanned")
            puller, late = Pull(client, folder, link, report, self._on_step), list[str]()
            if pull:
                scan, plan, late = puller.take(scan, plan, restore=not push)
            if push:
                pusher = Push(client, folder, link, report, self._on_step)
                try:
                    changes = pusher.changes(scan, plan, delete_held=self._delete_folders)
                    pusher.send(outgoing(link.collection), changes, self._note)
                except RestanteError as error:
                    if error.code != errors.REVISION_CONFLICT.name or number == _ROUNDS:
                        raise
                    link.sending = {}
                    time.sleep(_AFTER_CONFLICT.seconds(number))
                    continue
                if pull and changes.metadata:  # a moved file may have brought a new bit along
                    puller.take_modes(scan)
            self._tell_of_rest(scan, late if pull else plan.behind)
            if not late:
                return

    def _rehearse(self, *, pull: bool, push: bool) -> None:
        client, folder, report = self._client, self._folder, self._report
        folder.load()
        try:
            self._link = refresh(client, folder.state, self._name, create=False)
        except RestanteError as error:
            if error.code != errors.NOT_FOUND.name or not push or self._name.startswith(("@", "/")):
                raise
        link = self._link
        scan = folder.scan() if folder.root.is_dir() else Scan(folder.root, Ignores(folder.root))
        plan = make_plan(client, link, scan)
        if pull:
            with TemporaryDirectory() as staging:
                puller = Pull(client, folder, link, report, self._on_step)
                puller.rehearse(scan, plan, Path(staging), restore=not push)
            plan = make_plan(client, link, scan)
        if push:
            pusher = Push(client, folder, link, report, self._on_step)
            changes = pusher.changes(scan, plan, delete_held=self._delete_folders)
            pusher.tell_of_sent((path for group in changes.groups.paths for path in group), scan)
        self._tell_of_rest(scan, [] if pull else plan.behind)

    def _tell_of_rest(self, scan: Scan, behind: Iterable[str]) -> None:
        self._report.left_out(self._link, scan)
        for path in behind:
            detail = "has changed both here and on the server; sync merges it"
            self._report.tell(path, "behind", detail)
