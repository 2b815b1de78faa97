"""The reference consumer as a process that can be killed, and whose calls the reference judges."""

import shutil
from collections import Counter
from contextlib import suppress

from restante import Client, Consumer
from tests.model.reference.state import Call
from tests.model.reference.verdicts import expect
from tests.model.wire import Answer

NAME = "worker"
_JUDGED = ("inbox.read", "inbox.ack", "message.send")


class _Killed(BaseException):
    pass


class _WatchedClient(Client):
    def __init__(self, url, worker):
        super().__init__(url, token=worker.actor.auditor.token, retry_seconds=0)
        self._worker = worker

    def request(self, operation, arguments=None, **options):
        self._worker.passing(f"before {operation}")
        result = super().request(operation, arguments, **options)
        if operation in _JUDGED:
            call = Call(
                self._worker.actor.auditor, operation, arguments, result.envelope["request_id"]
            )
            self._worker.checker.settle(call, Answer.of(result.envelope))
        self._worker.passing(f"after {operation}")
        return result

    def download(self, *arguments, **options):
        self._worker.passing("before download")
        return super().download(*arguments, **options)


class Worker:
    """Its methods block, so call them in a thread."""

    def __init__(self, checker, actor, folder):
        self.checker, self.actor = checker, actor
        self.actions = Counter()  # by item id: how often the outside world saw its action
        self._folder, self._fatal, self._wrong = folder, None, None

    def passing(self, point):
        if point == self._fatal:
            # The files as they are now. Whatever the unwinding would still write is lost.
            shutil.copytree(self._folder, self._folder.with_suffix(".killed"))
            self.checker.reached[f"consumer killed {point}"] += 1
            raise _Killed

    def _handle(self, job):
        self.passing("before action")
        [item] = [item for item in self.actor.inbox if item.id == job.data["item_id"]]
        saved = [path.read_bytes() for path in job.attachments]
        if saved != [file.data for file in item.resource.attachments]:
            self._wrong = saved
        self.actions[item.id] += 1
        job.write("message.send", {"to": ["carol"], "body": f"did {item.id}"})
        self.passing("after action")

    def _open(self, client):
        return Consumer(client, self._folder / "state", consumer=NAME, report=lambda _: None)

    def _client(self):
        return _WatchedClient(self.checker.cluster.nodes[0].server.url, self)

    def run(self, fatal=None):
        """Work until idle, or until killed at a point. Gives the queue as a restart finds it."""
        self._fatal = fatal
        with self._client() as client:
            with suppress(_Killed), self._open(client) as consumer:
                self._decide(consumer)
                consumer.run(self._handle, until_idle=True)
            if (image := self._folder.with_suffix(".killed")).exists():
                shutil.rmtree(self._folder)
                image.rename(self._folder)
            expect("P17", not self._wrong, "the handler gets the attachments whole", self._wrong)
            with self._open(client) as consumer:
                return {entry.item_id: entry for entry in consumer.entries()}

    def _decide(self, consumer):
        """As an operator would, who can see whether an interrupted action took effect."""
        for entry in consumer.entries():
            if entry.state == "interrupted":
                (consumer.mark_done if self.actions[entry.item_id] else consumer.retry)(
                    entry.item_id
                )
