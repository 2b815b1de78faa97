"""What both kinds of consumer do with an item once it is in the local queue."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self, TypedDict

from restante.app.client import errors as local
from restante.app.client.consumer.folders import Folders
from restante.app.client.consumer.job import ActionInterruptedError, Job
from restante.app.client.consumer.journal import INVALID_STATE, Entry, Journal, Write
from restante.app.client.files import LocalPath
from restante.app.client.watching import BRAKED, Data, Outage, Report, log_warning
from restante.schema.core import errors
from restante.schema.core.backoff import Backoff
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.limits import WAIT_SECONDS
from restante.schema.operations.mail.claims import ALREADY_PROCESSED, CLAIM_LAPSED
from restante.schema.operations.mail.inbox import DEFAULT_CONSUMER

if TYPE_CHECKING:
    from restante.app.client.blocking import Client

Handler = Callable[[Job], object]

_ABOUT_THE_CONNECTION = (
    errors.CREDENTIAL_NOT_FOUND.name,
    local.INVALID_ANSWER,
    local.INVALID_RECEIPT,
    local.REDIRECT_REFUSED,
    local.TLS_FAILED,
)


def is_refusal(error: RestanteError) -> bool:
    """Whether the server refused this one request, so that other items can still go ahead."""
    general = error.retryable or error.http_status == 401 or error.code in _ABOUT_THE_CONNECTION
    return isinstance(error, local.CallError) and not general and error.code not in BRAKED


def is_gone(error: RestanteError) -> bool:
    """Whether an ack named an item that the inbox no longer shows."""
    return error.code == errors.NOT_FOUND.name and str(error.field_path).startswith("items.")


def identify(client: "Client", consumer: str) -> str:
    """The client's subject, from a call that any reader's ceiling allows."""
    arguments = {"consumer": consumer, "pending": True, "headers_only": True, "limit": 1}
    result = client.request("inbox.read", arguments)
    result.unwrap()
    return str(result.envelope["subject"])


class EngineOptions(TypedDict, total=False):
    consumer: str
    retry_seconds: float  # the pause after a first failure; each further one doubles it
    report: Report  # takes a sentence for each thing that went wrong


class Engine(ABC):
    """One thread at a time may use it. Only `stop` is for others."""

    _ROLE: ClassVar[str]

    def __init__(
        self,
        client: "Client",
        path: LocalPath,
        *,
        consumer: str = DEFAULT_CONSUMER,
        retry_seconds: float = 10,
        report: Report = log_warning,
    ) -> None:
        self.busy = False  # whether an action is under way
        self.stopping = False
        self._client, self._consumer = client, consumer
        self._backoff, self._report = Backoff(first=retry_seconds, longest=3600), report
        self._journal = Journal(Path(path).resolve())
        self._folders = Folders(self._journal.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._journal.close()

    def entries(self) -> list[Entry]:
        """The items that are not done, oldest first."""
        return self._journal.entries()

    def stop(self) -> None:
        """End `run` once the current action or wait is over."""
        self.stopping = True

    def run(self, handler: Handler, *, until_idle: bool = False) -> None:
        """Call `handler` for each pending item, and wait for more.

        It outlasts a server that is away. With `until_idle` it raises that error instead, and
        returns when there is nothing to do now.
        """
        for entry in self.entries():
            if entry.stuck:
                self._tell(entry.item_id, entry.state, entry.reason)
        outage, resumed = Outage(self._report), False
        while not self.stopping:
            try:
                if not resumed:
                    self._check_owner()
                    self._resume()
                    resumed = True
                    outage.end()
                if not self._step(handler, until_idle) and until_idle:
                    return
            except RestanteError as error:
                if until_idle:
                    raise
                resumed = False
                outage.wait(error)

    def flush(self) -> None:
        """Send all that is recorded and not yet sent. `run` does this by itself."""
        self._check_owner()
        while entry := self._journal.first("finished"):
            self._deliver(entry)

    def _check_owner(self) -> None:
        subject = identify(self._client, self._consumer)
        mine = f"{self._ROLE} of the consumer {self._consumer!r} of {subject}"
        if (owner := self._journal.fact("owner")) not in (None, mine):
            raise RestanteError(
                INVALID_STATE,
                f"{self._journal.path} belongs to {owner}, not to {mine}. Name another file.",
            )
        self._journal.set_fact("owner", mine)

    def _step(self, handler: Handler, until_idle: bool) -> bool:
        if entry := self._journal.first("finished"):
            self._deliver(entry)
        elif entry := self._journal.first("pending"):
            self._work(entry, handler)
            if entry := self._journal.first("finished"):  # even if told to stop meanwhile
                self._deliver(entry)
        else:
            due = self._journal.next_due()
            wait = WAIT_SECONDS.default if due is None else due - time.time()
            return self._fetch(0 if until_idle else wait)
        return True

    @abstractmethod
    def _resume(self) -> None:
        """Catch up with whatever happened while this was not in touch with the server."""

    @abstractmethod
    def _fetch(self, wait: float) -> bool:
        """Add to the queue, and tell whether there may be more to do."""

    @abstractmethod
    def _work(self, entry: Entry, handler: Handler) -> None: ...

    @abstractmethod
    def _failed(self, job: Job, reason: str, *, interrupted: bool) -> None: ...

    def _tell(self, item_id: str, state: str, reason: str | None) -> None:
        self._report(f"Item {item_id} is {state}: {reason}.")

    def _call(self, operation: str, **arguments: object) -> Data:
        return self._client.call(operation, {"consumer": self._consumer, **arguments})

    def _save(self, item: Data) -> str | None:
        """Put an item's attachments on disk. Gives the reason if the server cannot supply them."""
        try:
            self._folders.download(self._client, item)
        except RestanteError as error:
            wrong_bytes = error.code == local.INVALID_ANSWER
            if not (wrong_bytes or is_refusal(error)):
                raise
            return f"an attachment could not be saved ({error})"
        self._journal.update(item["item_id"], saved=True)
        return None

    def _act(self, job: Job, handler: Handler) -> None:
        item_id = job.data["item_id"]
        self.busy = True
        try:
            self._journal.update(item_id, state="begun", attempts=job.attempt)
            try:
                handler(job)
            except Exception as error:
                unknown = isinstance(error, ActionInterruptedError)
                self._failed(job, str(error) or type(error).__name__, interrupted=unknown)
            except BaseException:
                self._journal.update(item_id, state="interrupted", reason="it was stopped")
                raise
            else:
                self._journal.finish(item_id, job.writes)
        finally:
            self.busy = False

    def _send(self, entry: Entry, write: Write, last: bool) -> None:
        if write.files:
            uploaded = [self._client.upload(Path(file)).id for file in write.files]
            write.arguments["attachments"] = [*write.arguments.get("attachments", ()), *uploaded]
            write.files = []
            self._journal.rewrite(entry.item_id, write)  # so that a retry names the same files
        arguments = write.arguments
        if last and write.answers:
            # One commit answers and finishes, so no other worker's answer can go out as well.
            arguments |= {"done": True, "consumer": self._consumer, "claim": entry.claim}
        self._client.call(write.operation, arguments, request_id=write.request_id)

    def _acknowledge(self, entry: Entry) -> None:
        stage = {"item_id": entry.claim or entry.item_id, "stage": "processed"}
        try:
            self._call("inbox.ack", items=[stage])
        except RestanteError as error:
            if not is_gone(error):
                raise

    def _hold(self, entry: Entry) -> None:
        """Raises if this consumer may no longer finish the item."""
        return

    def _deliver(self, entry: Entry) -> None:
        writes = self._journal.writes(entry.item_id)
        try:
            if writes:
                self._hold(entry)
            for write in writes:
                self._send(entry, write, last=write is writes[-1])
            self._acknowledge(entry)
        except RestanteError as error:
            if error.code == CLAIM_LAPSED.name:
                self._tell(entry.item_id, "back in the pool", "its claim lapsed")
                # A result that needs no local file stays, in case the item comes back here.
                (self._drop if any(write.files for write in writes) else self._close)(entry.item_id)
                return
            if error.code == ALREADY_PROCESSED.name:
                self._tell(entry.item_id, "already processed", "its reply was not sent")
            elif is_refusal(error):
                reason = str(error).removesuffix(".")
                self._journal.update(entry.item_id, state="refused", reason=reason)
                self._tell(entry.item_id, "refused", reason)
                return
            else:
                raise
        self._close(entry.item_id)

    def _close(self, item_id: str) -> None:
        self._folders.remove(item_id)
        self._journal.close_item(item_id)

    def _drop(self, item_id: str) -> None:
        self._folders.remove(item_id)
        self._journal.forget(item_id)

    def _open_entry(self, item_id: str) -> Entry:
        entry = self._journal.entry(item_id)
        if entry is None or entry.state == "done":
            raise errors.NOT_FOUND(f"The local queue has no open item {quoted(item_id)}.")
        return entry

    def retry(self, item_id: str) -> None:
        """Run an interrupted or failed item again. For a refused one, only resend its writes."""
        acted = self._open_entry(item_id).state in ("refused", "finished")
        self._journal.update(item_id, state="finished" if acted else "pending", due=0, reason=None)

    def mark_done(self, item_id: str) -> None:
        """Have `run` or `flush` mark an item processed, with no action and no further write."""
        self._journal.finish(self._open_entry(item_id).item_id, [])
