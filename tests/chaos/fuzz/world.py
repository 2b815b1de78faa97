"""A real server in a thread of this process, with a little of everything in it."""

import asyncio
import http.client
import json
import threading
from concurrent.futures import Future
from typing import Any

from restante.app.server.application import listen, serving
from restante.app.server.runtime import open_executor
from restante.app.server.settings import Settings
from restante.resolvers.engine.executor import Executor
from restante.schema.codec import b64, digest
from restante.schema.core.registry import REGISTRY
from restante.schema.keys import SigningKey
from tests.bench.lab import fresh_id

# It would have the server look up, and then call, whatever address a fuzzer made up.
CALLS_OUT = "subscribe"


class World:
    token: str
    # For the name of an argument, values that get past "not found".
    plausible: dict[str, list[Any]]

    def __init__(self, settings: Settings) -> None:
        ready: Future[str] = Future()
        threading.Thread(
            target=asyncio.run, args=[self._serve(settings, ready)], daemon=True
        ).start()
        self.url = ready.result(timeout=120)
        self._connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        self.renew()

    async def _serve(self, settings: Settings, ready: Future[str]) -> None:
        self._loop = asyncio.get_running_loop()
        with listen(settings) as listener:
            async with (
                open_executor(settings) as executor,
                serving(executor, settings, listener) as url,
            ):
                self._executor: Executor = executor
                executor.services.signals.close()  # so that no request waits
                ready.set_result(url)
                await asyncio.Event().wait()

    def fetch(self, method: str, path: str, body: Any = None) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        self._connection.request(
            method, path, None if body is None else json.dumps(body).encode(), headers
        )
        response = self._connection.getresponse()
        status, answer = response.status, response.read()
        if status >= 500 or b'"code":"internal_error"' in answer.lower():
            raise AssertionError(f"{method} {path} with {body!r} got {status} {answer[:300]!r}")
        if b'"code":"credential_revoked"' in answer.lower():
            self.renew()
        return status, answer

    def _root(self, operation: str, /, **arguments: Any) -> Any:
        call = self._executor.call_root(REGISTRY.find(operation), arguments)
        return asyncio.run_coroutine_threadsafe(call, self._loop).result().unwrap()

    def _call(self, operation: str, /, **arguments: Any) -> Any:
        body = {"request_id": fresh_id(), "arguments": arguments}
        status, answer = self.fetch("POST", f"/-/p/{operation}", body)
        assert status == 200, answer
        return json.loads(answer)["data"]

    def renew(self) -> None:
        """Start again in a fresh space, as its owner."""
        space, call = f"s{fresh_id()[:12]}", self._call
        self._root("root.space_add", name=space)
        self._root("root.agent_add", space=space, handle="bob")
        self._root("root.agent_add", space=space, handle="alice", role="owner")
        self.token = self._root("root.token_add", space=space, subject="alice").token
        file = call("file.upload", name="a.txt", text="größe")
        message = call("message.send", to=["alice", "bob"], body="the plan", attachments=[file])
        topic = call("content.topic_create", name="plans")
        post = call(
            "content.post_create", parent=topic["id"], body="# Plan\n\nfooBar 计划", name="a"
        )
        notes = call("memory.write", collection="notes", items=[{"path": "a.md", "text": "plan"}])
        transfers = [
            call("transfer.open", direction="upload")["transfer_id"],
            call("transfer.open", direction="download", target={"id": file["id"]})["transfer_id"],
        ]
        inbox = call("inbox.read")
        cursors = [
            inbox["cursor"],
            call("discovery.read_query", parent=f"/{space}", limit=1)["cursor"],
            call("communication.sync")["sync_cursor"],
            call("memory.read", collection="notes")["cursor"],
        ]
        ids = [each["id"] for each in (file, message, topic, post)]
        ids += [notes["collection"], message["thread"], f"/{space}", topic["path"], "@alice"]
        ids += [call("lease.acquire", patterns=["src/**"])["id"]]
        subjects, items = ["alice", "bob"], [inbox["items"][0]["item_id"]]
        folders, digests = [topic["id"], f"/{space}"], [digest(b"x"), file["digest"]]
        self.plausible = {
            **dict.fromkeys(("id", "target", "scope", "resource", "source", "manifest"), ids),
            **dict.fromkeys(("subject", "sender", "author", "owner", "holder"), subjects),
            **dict.fromkeys(("parent", "folder"), folders),
            **dict.fromkeys(("item_id", "through", "claim"), items),
            **dict.fromkeys(("cursor", "checkpoint"), cursors),
            **dict.fromkeys(("digest", "final_digest"), digests),
            "to": [subjects, "bob"],
            "reply_to": [message["id"]],
            "thread": [message["thread"]],
            "file": [file["id"]],
            "attachments": [[file["id"]]],
            "collection": ["notes"],
            "expected_revision": [1, 2, post["revision"]],
            "since": [notes["revision_id"]],
            "transfer_id": transfers,
            "data": [b64(b"x")],
            "consumer": ["default"],
            "space": [space],
            "public_key": [b64(SigningKey().public_key)],
        }
