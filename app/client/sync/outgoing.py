"""Turning the folder's changes into deltas."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from os.path import splitext
from pathlib import Path

from restante.app.client.blocking import Client
from restante.app.client.sync.folder import local_path
from restante.app.client.sync.groups import Groups, waits_for
from restante.app.client.sync.incoming import THREADS
from restante.app.client.sync.remote import Data, secret_fault, transfer_fault
from restante.app.client.sync.scan import Scan, open_plain, unreadable
from restante.app.client.sync.spelling import Spellings
from restante.schema.codec import digest, dump_json
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import KIB, MIB, REQUEST_BYTES, TEXT_BYTES
from restante.schema.operations.admin.secrets import SECRET_FOUND

_INLINE_BYTES = REQUEST_BYTES.default - 64 * KIB
# The space's other writes wait while a revision is stored, so a large push goes in several.
_DELTA_BYTES = 16 * MIB
_DELTA_PATHS = 20_000
_TOO_MUCH = (
    "is part of a rename that is too large for one revision with this credential; "
    "rename it by way of another name, and sync after each step"
)


@dataclass
class Delta:
    groups: list[list[str]] = field(default_factory=list)
    digests: dict[str, str | None] = field(default_factory=dict)  # None deletes a path
    bodies: dict[str, dict[str, str]] = field(default_factory=dict)  # a `text` or a `file`

    def part(self, groups: list[list[str]]) -> "Delta":
        return Delta(groups, {p: self.digests[p] for group in groups for p in group}, self.bodies)


@dataclass
class Changes:
    """What to send. What cannot be read or sent joins `scan.refused`, with all of its group."""

    scan: Scan
    groups: Groups
    metadata: Mapping[str, Data]  # where it changes
    spellings: Spellings  # the server's

    def spelled(self, path: str) -> str:
        return self.spellings.add(self.scan.spellings.of(path))

    def sendable(self, delta: Delta) -> Delta:
        refused, blockers, whole = self.scan.refused, self.groups.blockers, []
        unsent = {splitext(path)[1]: path for path in self.groups.arrivals & refused.keys()}
        for group in delta.groups:
            needed = [*group, *(blockers[path] for path in group if path in blockers)]
            if self.scan.files.keys().isdisjoint(group):  # a lone deletion may have become one
                needed += filter(None, (unsent.get(splitext(path)[1]) for path in group))
            if stuck := next((path for path in needed if path in refused), None):
                refused |= {path: waits_for(stuck) for path in group if path not in refused}
            else:
                whole.append(group)
        return delta.part(whole)

    def content(self, delta: Delta) -> Data:
        items: list[Data] = []
        delete = []
        for path, sent in delta.digests.items():
            if sent:
                metadata = {"metadata": self.metadata[path]} if path in self.metadata else {}
                items.append({"path": self.spelled(path), **delta.bodies[path], **metadata})
            else:
                delete.append(self.spelled(path))
        return {"items": items, "delete": delete}


def _as_text(data: bytes) -> str | None:
    if len(data) <= TEXT_BYTES.default and b"\0" not in data:
        with suppress(UnicodeDecodeError):
            text = data.decode()
            # Control characters grow sixfold in JSON, and any one item must fit a request.
            return text if len(dump_json(text)) <= _INLINE_BYTES - 4 * KIB else None
    return None


class Outgoing:
    """Files go into the collection, so a credential that reaches only that is enough."""

    def __init__(self, client: Client, collection: str) -> None:
        self._client = client
        self._collection = collection
        self._has_own_files = True
        self._uploaded: dict[str, str] = {}  # digest -> file, so that a retry sends nothing twice

    def publications(self, changes: Changes) -> Iterator[tuple[Delta, Data]]:
        """Deltas, each with its arguments."""
        for delta in self._deltas(changes):
            yield from self._contents(delta, changes)

    def without_secrets(
        self, delta: Delta, changes: Changes, error: RestanteError
    ) -> Iterator[tuple[Delta, Data]]:
        """The rest of a delta that was refused for some of its files. Raises any other error."""
        if error.code != SECRET_FOUND.name or not error.data:
            raise error
        paths = sorted((p for p, sent in delta.digests.items() if sent), key=changes.spelled)
        for finding in reversed(error.data["findings"]):
            if not (item := re.search(r"items\.(\d+)", finding["field"])):
                raise error
            changes.scan.refused[paths[int(item[1])]] = secret_fault(finding)
        return self._contents(delta, changes)

    def _deltas(self, changes: Changes) -> Iterator[Delta]:
        """One, unless the changes are very large."""
        scan, delta, size, files = changes.scan, Delta(), 0, list[str]()
        for group in changes.groups.paths:
            delta.groups.append(group)
            for path in group:
                size += len(path.encode()) * 2 + 80 + len(dump_json(changes.metadata.get(path)))
                if path not in scan.files:
                    delta.digests[path] = None
                elif (data := self._start_of(path, scan)) is None:
                    continue
                elif (text := _as_text(data)) is None:
                    files.append(path)
                else:
                    delta.bodies[path], delta.digests[path] = {"text": text}, digest(data)
                    size += len(dump_json(text))
            if size >= _DELTA_BYTES or len(delta.digests) + len(files) >= _DELTA_PATHS:
                yield self._with_files(delta, files, scan)
                delta, size, files = Delta(), 0, []
        yield self._with_files(delta, files, scan)

    def _start_of(self, path: str, scan: Scan) -> bytes | None:
        """All of a file, or enough to tell that it is too long for a text."""
        try:
            with open_plain(local_path(scan.root, scan.spellings.of(path))) as opened:
                return opened.read(TEXT_BYTES.default + 1)
        except OSError as error:
            scan.refused[path] = unreadable(error)
            return None

    def _with_files(self, delta: Delta, files: list[str], scan: Scan) -> Delta:
        def send(paths: list[str]) -> None:
            """They have the same bytes, so one thread takes them all and uploads only once."""
            for path in paths:
                if scan.files[path] in self._uploaded:
                    sent[path] = scan.files[path]
                    continue
                try:
                    sent[path] = self._upload(local_path(scan.root, scan.spellings.of(path)))
                except OSError as error:
                    scan.refused[path] = unreadable(error)
                except RestanteError as error:
                    scan.refused[path] = transfer_fault(error)

        sent: dict[str, str] = {}
        alike = defaultdict(list)
        for path in files:
            alike[scan.files[path]].append(path)
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(send, alike.values()))
        delta.bodies |= {path: {"file": self._uploaded[sent[path]]} for path in sent}
        delta.digests |= sent
        return delta

    def _upload(self, file: Path) -> str:
        """Gives the digest of what was sent."""
        # Given an open file, the client uploads a copy, which later edits cannot change.
        with open_plain(file) as opened:
            stored = self._client.upload(opened, name=file.name, folder=self._collection)
        self._uploaded[stored.digest] = stored.id
        return stored.digest

    def _contents(self, delta: Delta, changes: Changes) -> Iterator[tuple[Delta, Data]]:
        """Inline or, where that is too much for a request, as a manifest or else in halves."""
        delta = changes.sendable(delta)
        if not delta.groups:
            return
        if len(data := dump_json(content := changes.content(delta))) <= _INLINE_BYTES:
            yield delta, content
        elif manifest := self._manifest(data):
            yield delta, {"manifest": manifest}
        elif middle := len(delta.groups) // 2:
            for half in delta.groups[:middle], delta.groups[middle:]:
                yield from self._contents(delta.part(half), changes)
        else:
            changes.scan.refused |= dict.fromkeys(delta.digests, _TOO_MUCH)

    def _manifest(self, data: bytes) -> str | None:
        """It stays among the caller's own files, as it may hold texts that are never published."""
        if self._has_own_files:
            try:
                return self._client.upload(data, name="memory-manifest.json").id
            except RestanteError as error:
                if error.code == SECRET_FOUND.name:  # smaller deltas show which file has it
                    return None
                if error.code != errors.CREDENTIAL_CEILING.name:
                    raise
                self._has_own_files = False
        return None
