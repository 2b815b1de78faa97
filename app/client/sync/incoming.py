"""Staging the server's versions, merged with the folder's where both have changed."""

import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from restante.app.client.blocking import Client
from restante.app.client.errors import INVALID_ANSWER
from restante.app.client.sync.folder import local_path
from restante.app.client.sync.merge import merge_file
from restante.app.client.sync.remote import fetch
from restante.app.client.sync.scan import Scan, open_plain
from restante.app.client.sync.scrubbed import scrub_like
from restante.app.client.sync.state import Link, Swap, flush
from restante.schema.codec import digest
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import MIB, PAGE_ITEMS

MERGE_BYTES = 8 * MIB
THREADS = 8  # they wait for the network and the disk


def _mergeable(file: Path) -> bytes | None:
    with open_plain(file) as opened:
        return opened.read() if os.fstat(opened.fileno()).st_size <= MERGE_BYTES else None


@dataclass
class Incoming:
    client: Client
    link: Link
    scan: Scan
    staging: Path
    refused: dict[str, str] = field(default_factory=dict)  # item -> why

    def swap(self, item: str, file: str) -> Swap:
        old, entry = self.scan.files.get(file), self.link.remote.get(item)
        # A new file gets the server's spelling, within the folders that are here.
        path = self.scan.spellings.add(
            entry.path if entry and entry.path and file == item else file
        )
        name, other_item = os.urandom(12).hex(), None if item == file else item
        return Swap(path, name, old, False, self.link.collection, entry, other_item)

    def move(self, file: str, target: str) -> Swap:
        target = self.scan.spellings.add(target)
        return self.swap(file, file)._replace(entry=None, keeps_old=True, target=target)

    def stage(self, swaps: list[Swap]) -> list[Swap]:
        """The swaps that are not `refused`, with their bytes ready.

        One that does not merge keeps the old file.
        """
        writes, size = [swap for swap in swaps if swap.entry], PAGE_ITEMS.default
        with ThreadPoolExecutor(THREADS) as threads:
            try:
                batches = (writes[start : start + size] for start in range(0, len(writes), size))
                for refused in threads.map(self._fetch, batches):
                    self.refused |= refused
                writes = [swap for swap in writes if swap.item not in self.refused]
                conflicts = {s.item for s in writes if self.is_edited(s) and not self._merge(s)}
                list(threads.map(flush, (self.staging / swap.name for swap in writes)))
            finally:
                threads.shutdown(cancel_futures=True)
        self._keep_what_moved(swaps)
        ready = (swap for swap in swaps if swap.item not in self.refused)
        return [swap._replace(keeps_old=True) if swap.item in conflicts else swap for swap in ready]

    def is_edited(self, swap: Swap) -> bool:
        base = self.link.base.get(swap.item)
        return swap.old is not None and swap.old != (base and base.digest)

    def _keep_what_moved(self, swaps: Collection[Swap]) -> None:
        """A file is not deleted while it cannot be had under its new name."""
        unfetched = {self.link.remote[item].digest: item for item in self.refused}
        for swap in swaps:
            if not swap.entry and swap.old and (new := unfetched.get(swap.old)):
                self.refused[swap.item] = f"stays here until {new} can be received"

    def _fetch(self, swaps: list[Swap]) -> dict[str, str]:
        files = {swap.item: self.staging / swap.name for swap in swaps}
        return fetch(self.client, self.link, self.link.remote, files)

    def _merge(self, swap: Swap) -> bool:
        staged, original = self.staging / swap.name, None
        try:
            ours = _mergeable(local_path(self.scan.root, swap.path))
        except OSError:
            return False  # the swap will meet the same error, and report it
        theirs = _mergeable(staged)
        if ours is None or theirs is None or digest(ours) != swap.old:
            return False
        if base := self.link.base.get(swap.item):
            if (original := self._base_of(swap)) is None:
                return False
            if digest(original) != base.digest:  # a purge has emptied it, or a scrub rewritten it
                ours = scrub_like(original, base.digest, ours)
            if ours is None:
                return False
        if (merged := merge_file(swap.file, original, ours, theirs)) is None:
            return False
        staged.write_bytes(merged)
        return True

    def _base_of(self, swap: Swap) -> bytes | None:
        file = self.staging / f"{swap.name}.base"
        try:
            if fetch(self.client, self.link, self.link.base, {swap.item: file}):
                return None
        except RestanteError as error:
            if error.code != INVALID_ANSWER:
                raise
        return _mergeable(file) if file.exists() else None
