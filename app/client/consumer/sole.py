"""The only reader of a consumer: it stores each page before it moves the checkpoint."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from restante.app.client.consumer.engine import Engine, EngineOptions, Handler, is_gone
from restante.app.client.consumer.job import Job
from restante.app.client.consumer.journal import Entry
from restante.app.client.files import LocalPath
from restante.app.client.watching import STALE_CURSOR, Data, long_poll
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import PAGE_ITEMS

if TYPE_CHECKING:
    from restante.app.client.blocking import Client

_PAGE_ITEMS = 50


def _may_be_pending(item: Data) -> bool:
    plain_receipt = item["type"] == "receipt" and not item["receipt"]["parked"]
    return item["stage"] != "processed" and not plain_receipt


class Consumer(Engine):
    """Handles each pending item once. An action whose end is unknown waits for a decision."""

    _ROLE = "the sole reader"

    def __init__(
        self,
        client: "Client",
        path: LocalPath,
        *,
        attempts: int = 1,
        **options: Unpack[EngineOptions],
    ) -> None:
        """`attempts` is how often a handler may raise for one item before the item is failed."""
        super().__init__(client, path, **options)
        self._attempts = attempts

    def _pending_pages(self, cursor: str | None, **arguments: object) -> Iterator[list[Data]]:
        while True:
            page = self._call("inbox.read", pending=True, cursor=cursor, **arguments)
            yield page["items"]
            if not page["has_more"]:
                return
            cursor = page["cursor"]

    def _resume(self) -> None:
        stuck = {entry.item_id for entry in self.entries() if entry.stuck and entry.saved}
        for items in self._pending_pages(None, headers_only=True, limit=PAGE_ITEMS.default):
            # A restored server may have lost results without cutting off the cursor.
            self._journal.reopen(items)
            stuck -= {item["item_id"] for item in items}
        for item_id in filter(self._processed_elsewhere, stuck):
            self._close(item_id)
            self._tell(item_id, "closed", "it was processed elsewhere")

    def _fetch(self, wait: float) -> bool:
        # The file's own cursor counts, not the checkpoint: a new file must find all pending items.
        cursor = self._journal.fact("cursor")
        try:
            return self._take_page(cursor, wait)
        except RestanteError as error:
            if error.code in STALE_CURSOR:
                self._journal.set_fact("cursor", None)
            elif not is_gone(error):
                raise
            return True  # reading again leaves out an item that has just gone from view

    def _pending_among(self, headers: list[Data], cursor: str | None) -> list[Data]:
        """The server alone knows which items count as pending, so this asks it for those."""
        seqs = [item["seq"] for item in headers if _may_be_pending(item)]
        found: list[Data] = []
        for items in self._pending_pages(cursor, limit=len(seqs)) if seqs else ():
            found += [item for item in items if item["seq"] <= seqs[-1]]
            if items and items[-1]["seq"] >= seqs[-1]:
                break
        return found

    def _take_page(self, cursor: str | None, wait: float) -> bool:
        journal = self._journal
        place = {"consumer": self._consumer, "cursor": cursor, "from_start": cursor is None}
        arguments = {**place, "headers_only": True, "limit": _PAGE_ITEMS}
        page = long_poll(self._client, "inbox.read", arguments, wait)
        if not (page["items"] or page["has_more"]):
            return False
        items = self._pending_among(page["items"], cursor)
        journal.store(items)
        journal.reopen(items)
        received = [
            {"item_id": item["item_id"], "stage": "received"}
            for item in items
            if self._on_disk(self._open_entry(item["item_id"]))
        ]
        checkpoint = page["cursor"] if journal.all_saved() else None
        if received or checkpoint:
            self._call("inbox.ack", items=received, checkpoint=checkpoint)
        journal.set_fact("cursor", page["cursor"])
        return True

    def _on_disk(self, entry: Entry) -> bool:
        if entry.saved or entry.state != "pending":
            return bool(entry.saved)
        if reason := self._save(self._journal.content(entry.item_id)):
            self._journal.update(entry.item_id, state="failed", reason=reason)
            self._tell(entry.item_id, "failed", reason)
        return not reason

    def _processed_elsewhere(self, item_id: str) -> bool:
        try:
            answer = self._call("inbox.ack", items=[{"item_id": item_id, "stage": "received"}])
        except RestanteError as error:
            if is_gone(error):
                return False  # the server has lost it, so the copy here is the only one
            raise
        return bool(answer["items"][0]["stage"] == "processed")

    def _work(self, entry: Entry, handler: Handler) -> None:
        if not self._on_disk(entry):
            return
        if self._processed_elsewhere(entry.item_id):
            self._close(entry.item_id)
        else:
            item = self._journal.content(entry.item_id)
            self._act(Job(item, entry.attempts + 1, self._folders), handler)

    def _failed(self, job: Job, reason: str, *, interrupted: bool) -> None:
        item_id = job.data["item_id"]
        if interrupted or job.attempt >= self._attempts:
            state = "interrupted" if interrupted else "failed"
            self._journal.update(item_id, state=state, reason=reason)
            self._tell(item_id, state, reason)
        else:
            pause = self._backoff.seconds(job.attempt)
            self._journal.update(item_id, state="pending", reason=reason, due=time.time() + pause)
            self._tell(item_id, f"due again in {pause:g} s", reason)
