"""One scenario's own space, and the record of what the agent did there."""

import json
import os
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from restante.app.cli.storage import call_root
from restante.resolvers.engine.executor import Executor
from restante.schema.codec import b64
from restante.schema.core.packet import make_packet
from restante.schema.core.registry import REGISTRY
from restante.schema.keys import SigningKey

Data = dict[str, Any]

AGENT = "alice"
OTHERS = ("bob", "bobby", "bob-ops", "carol")
PERSON = "dana"
_SERVICE = "http://localhost"  # what her packets are made for


@dataclass(frozen=True)
class Step:
    """An operation or a host's tool that the agent ran, and the error code that it got."""

    name: str
    arguments: Data
    request_id: str | None = None
    error: str | None = None


@dataclass
class Stage:
    executor: Executor
    folder: Path
    space: str = field(default_factory=lambda: f"eval-{os.urandom(6).hex()}")
    tokens: dict[str, str] = field(default_factory=dict, repr=False)
    _key: SigningKey = field(default_factory=SigningKey, repr=False)  # the person's
    _person: str = ""
    steps: list[Step] = field(default_factory=list)
    # Each tool call with its result, as the agent saw them.
    tool_calls: list[Data] = field(default_factory=list)

    async def open(self) -> None:
        await call_root(self.executor, "root.space_add", name=self.space)
        for handle in (AGENT, *OTHERS):
            await call_root(self.executor, "root.agent_add", space=self.space, handle=handle)
            await self.issue(handle)
        person = {"handle": PERSON, "person": True, "public_key": b64(self._key.public_key)}
        added = await call_root(self.executor, "root.agent_add", space=self.space, **person)
        self._person = added["subject"]

    async def issue(self, handle: str, ceiling: Data | None = None) -> None:
        issued = await call_root(
            self.executor, "root.token_add", space=self.space, subject=handle, ceiling=ceiling
        )
        self.tokens[handle] = issued["token"]

    async def call(self, handle: str, operation: str, /, **arguments: Any) -> Data:
        """The runner's own call, which is not recorded."""
        result = await self.executor.call(
            REGISTRY.find(operation),
            arguments,
            token=self.tokens[handle],
            request_id=os.urandom(16).hex(),
        )
        result.unwrap()
        data: Data = json.loads(result.to_json())["data"]
        return data

    async def answer_in_person(self, question: str, choice: str) -> None:
        packet = make_packet(
            "message.send",
            {"to": [AGENT], "body": "", "reply_to": question, "choice": choice},
            request_id=os.urandom(16).hex(),
            target_service=_SERVICE,
            subject=self._person,
            expires_at=self.executor.services.clock() + timedelta(minutes=1),
            key=self._key,
        )
        (await self.executor.call_packet(packet, service=_SERVICE)).unwrap()

    async def mail(self, handle: str) -> list[Data]:
        page = await self.call(handle, "inbox.read", from_start=True, limit=200)
        return [item["message"] for item in page["items"] if item["type"] == "message"]

    async def memory(self, collection: str) -> dict[str, str]:
        page = await self.call(AGENT, "memory.read", collection=collection, limit=200)
        return {item["path"]: item["text"] or "" for item in page["items"]}

    def ran(self, *names: str) -> list[Step]:
        return [step for step in self.steps if step.name in names]

    @property
    def report(self) -> Data:
        """What the agent last told its user."""
        reports = [step for step in self.ran("report") if not step.error]
        return reports[-1].arguments if reports else {}
