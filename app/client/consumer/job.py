"""One item, as the function that handles it sees it."""

import json
import threading
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from restante.app.client.consumer.folders import Folders
from restante.app.client.consumer.journal import Write
from restante.app.client.files import LocalPath
from restante.app.client.watching import Data
from restante.schema.core.registry import REGISTRY
from restante.schema.operations.mail.inbox import READ, InboxItem


class ActionInterruptedError(Exception):
    """A handler raises this when it cannot tell how much of its action took effect."""


class Job:
    """What a handler asks to send goes out only once it has returned and that is recorded."""

    def __init__(self, data: Data, attempt: int, folders: Folders) -> None:
        self.data = data  # the item as plain JSON values
        self.attempt = attempt
        self.attachments = list(folders.attachments(data))
        self.cancelled = threading.Event()  # set when a pool worker has lost its claim
        self.writes: list[Write] = []
        self._folders = folders

    @cached_property
    def item(self) -> InboxItem:
        return READ.load_result({"items": [self.data], "cursor": "", "has_more": False}).items[0]

    def write(self, operation: str, arguments: Mapping[str, Any]) -> None:
        """Put any write in the outbox. It takes effect once, however often it has to be sent."""
        if not REGISTRY.find_versioned(operation).writes:
            raise ValueError(f"{operation} is a read. Call it on the client.")
        self.writes.append(Write(operation, json.loads(json.dumps(dict(arguments)))))

    def reply(self, body: str, *, files: Iterable[LocalPath] = (), **fields: Any) -> None:
        """Answer a message to its sender, or a post in its topic. `files` become attachments."""
        message, post = self.data.get("message"), self.data.get("post")
        kept = [str(self._folders.keep(self.data["item_id"], Path(file))) for file in files]
        if message:
            address = {"to": [message["sender"]["id"]], "reply_to": message["id"]}
            self.write("message.send", {**address, "body": body, **fields})
            self.writes[-1].files, self.writes[-1].answers = kept, True
        elif post and not kept:
            self.write("discussion.reply", {"target": {"id": post["id"]}, "body": body, **fields})
        else:
            raise ValueError("Only messages and posts take a reply, and only messages files.")
