"""One of several workers of a consumer: it claims an item, and holds it while it works."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Unpack

from restante.app.client.consumer.engine import Engine, EngineOptions, Handler, is_refusal
from restante.app.client.consumer.job import Job
from restante.app.client.consumer.journal import Entry
from restante.app.client.files import LocalPath
from restante.app.client.watching import long_poll
from restante.schema.core.errors import RestanteError
from restante.schema.operations.mail.claims import ALREADY_PROCESSED

if TYPE_CHECKING:
    from restante.app.client.blocking import Client


class PoolWorker(Engine):
    """An item that this worker does not finish returns to the pool, with a higher attempt."""

    _ROLE = "a pool worker"

    def __init__(
        self,
        client: "Client",
        path: LocalPath,
        *,
        claim_seconds: int = 60,
        **options: Unpack[EngineOptions],
    ) -> None:
        """`claim_seconds` is how long an item stays with a worker that has died."""
        super().__init__(client, path, **options)
        self._seconds = claim_seconds

    def _resume(self) -> None:
        for entry in self.entries():
            if entry.state in ("interrupted", "failed"):  # the claim lapses by itself
                self._drop(entry.item_id)

    def _fetch(self, wait: float) -> bool:
        arguments = {"consumer": self._consumer, "seconds": self._seconds}
        page = long_poll(self._client, "inbox.claim", arguments, wait)
        for claimed in page["items"]:
            claim = claimed["item"]["item_id"]
            item = claimed["item"] | {"item_id": claim.partition(".")[0]}
            self._journal.store([item], claim=claim, attempts=claimed["attempt"] - 1)
            self._journal.reopen([item])
        return bool(page["items"] or page["has_more"])

    def _renew(self, claim: str | None, seconds: int) -> None:
        self._call("inbox.renew", item_id=claim, seconds=seconds)

    def _hold(self, entry: Entry) -> None:
        try:
            self._renew(entry.claim, self._seconds)
        except RestanteError as error:
            if error.code != ALREADY_PROCESSED.name:  # under this claim, so the writes are replays
                raise

    @contextmanager
    def _renewing(self, job: Job, claim: str | None) -> Iterator[None]:
        over = threading.Event()

        def renew() -> None:
            lapses = time.monotonic() + self._seconds
            while not over.wait(self._seconds / 3):
                asked = time.monotonic()
                try:
                    self._renew(claim, self._seconds)
                    lapses = asked + self._seconds
                except RestanteError as error:
                    if error.code == ALREADY_PROCESSED.name:  # by the handler itself
                        return
                    if not error.retryable or time.monotonic() >= lapses:
                        job.cancelled.set()
                        return

        thread = threading.Thread(target=renew, name="claim renewal", daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()  # a late renewal would undo the pause after a failure

    def _work(self, entry: Entry, handler: Handler) -> None:
        try:
            self._renew(entry.claim, self._seconds)  # it may have lapsed while this was down
        except RestanteError as error:
            if not is_refusal(error):
                raise
            self._drop(entry.item_id)
            return
        job = Job(self._journal.content(entry.item_id), entry.attempts + 1, self._folders)
        with self._renewing(job, entry.claim):
            if not entry.saved and (reason := self._save(job.data)):
                self._failed(job, reason, interrupted=False)
            elif not job.cancelled.is_set():
                self._act(job, handler)
        if self._open_entry(entry.item_id).state == "failed":
            self._drop(entry.item_id)
            self._give_back(entry.claim, self._backoff.seconds(job.attempt))

    def _give_back(self, claim: str | None, pause: float) -> None:
        """Holding the claim for a pause keeps every worker from trying again at once."""
        try:
            self._renew(claim, math.ceil(pause))
        except RestanteError as error:
            if not is_refusal(error):
                raise

    def _failed(self, job: Job, reason: str, *, interrupted: bool) -> None:
        self._journal.update(job.data["item_id"], state="failed", reason=reason)
        self._tell(job.data["item_id"], f"back in the pool after attempt {job.attempt}", reason)
