"""An agent that does what the protocol asks: retry with the same id, on any server."""

import asyncio
import hashlib
import os
import random
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import aiohttp
import orjson

from tests.chaos.history import History

_PATIENCE = aiohttp.ClientTimeout(total=4)  # short, so that retries race their first attempts
_DUPLICATES = 0.02  # the share of writes that go to both servers at once
_TOOK_NOTHING: dict[str, Any] = {
    "items": []
}  # such a claim leaves its request id for the duplicate


class RefusedError(Exception):
    """An answer that the run cannot go on from."""


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@dataclass
class Client:
    handle: str
    token: str
    http: aiohttp.ClientSession
    urls: Sequence[str]
    history: History
    random: random.Random

    async def _fetch(self, method: str, path: str, body: bytes | None, url: str) -> bytes | None:
        """One attempt. None if there was no answer."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        try:
            async with self.http.request(
                method, url + path, data=body, headers=headers, timeout=_PATIENCE
            ) as response:
                return await response.read()
        except (aiohttp.ClientError, OSError):
            self.history.answers["no answer"] += 1
            return None

    async def request(
        self, method: str, path: str, body: bytes, allowed: Collection[str] = (), url: str = ""
    ) -> dict[str, Any]:
        """The first envelope that settles it: a success, or an error that is `allowed`."""
        pause = 0.01
        while True:
            answer = await self._fetch(method, path, body, url or self.random.choice(self.urls))
            if answer is not None:
                envelope: dict[str, Any] = orjson.loads(answer)
                error = envelope.get("error")
                self.history.answers[error["code"] if error else "ok"] += 1
                if not error or error["code"] in allowed:
                    return envelope
                if not error["retryable"]:
                    self.history.wrong_answers.append(f"{path} answered {error}")
                    if error["code"] != "internal_error":
                        raise RefusedError(f"{path} answered {error}")
            await asyncio.sleep(pause)
            pause, url = min(2 * pause, 0.5), ""

    async def read(self, operation: str, /, **arguments: Any) -> Any:
        body = orjson.dumps({"arguments": arguments})
        return (await self.request("POST", f"/-/p/{operation}", body))["data"]

    async def write(
        self, operation: str, allowed: Collection[str] = (), /, **arguments: Any
    ) -> Any:
        """Its data, or None after an error that is allowed."""
        path = f"/-/p/{operation}"
        body = orjson.dumps({"request_id": os.urandom(16).hex(), "arguments": arguments})
        if self.random.random() < _DUPLICATES:
            duplicates = (self.request("POST", path, body, allowed, url) for url in self.urls)
            envelope, other = await asyncio.gather(*duplicates)
            if _TOOK_NOTHING in (envelope.get("data"), other.get("data")):
                envelope = other if envelope.get("data") == _TOOK_NOTHING else envelope
            elif envelope["status"] != other["status"] or (
                "error" not in envelope and envelope["data"] != other["data"]
            ):
                self.history.wrong_answers.append(f"one request got {envelope} and {other}")
        else:
            envelope = await self.request("POST", path, body, allowed)
            self.history.replays += envelope.get("replayed", False)
        if "error" in envelope:
            return None
        self.history.writes += 1
        return envelope["data"]

    async def listed(self, operation: str, /, **arguments: Any) -> AsyncIterator[Any]:
        while True:
            page = await self.read(operation, limit=200, **arguments)
            for item in page["items"]:
                yield item
            if not page["has_more"]:
                return
            arguments.pop("from_start", None)
            arguments["cursor"] = page["cursor"]

    async def download_digest(self, file: str) -> str:
        for url in list(self.urls) * 3:
            if (content := await self._fetch("GET", f"/_files/{file}", None, url)) is not None:
                return digest_of(content)
        return "no whole download"
