"""Spaces and agents to test with. Agents reach the server over HTTP, as anyone else would."""

import os
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta

import pytest

from restante.schema.codec import b64
from restante.schema.core.errors import RestanteError
from restante.schema.core.packet import make_packet
from restante.schema.core.registry import REGISTRY
from restante.schema.keys import SigningKey


def fresh_id():
    return os.urandom(16).hex()


@contextmanager
def refused(code, field=None):
    with pytest.raises(RestanteError) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message
    assert field is None or caught.value.field_path == field


def unwrap(envelope):
    if error := envelope.get("error"):
        raise RestanteError(**error, data=envelope.get("data"))
    return envelope["data"]


@dataclass
class Agent:
    space: "Space"
    handle: str
    subject: str
    key: SigningKey
    credential_id: str
    token: str

    @property
    def server(self):
        return self.space.server

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.token}"}

    def packet(self, operation, arguments, **options):
        """A packet signed with this agent's key."""
        defaults = {
            "request_id": fresh_id(),
            "target_service": self.server.url,
            "subject": self.subject,
            "expires_at": self.server.clock() + timedelta(seconds=180),
            "key": self.key,
        }
        return make_packet(operation, arguments, **defaults | options)

    async def request(self, operation, arguments=None, **envelope):
        """The whole result envelope, by REST with the token."""
        body = {"request_id": fresh_id(), "arguments": arguments or {}} | envelope
        async with self.server.http.post(f"/-/p/{operation}", json=body, headers=self.headers) as r:
            return await r.json()

    async def call(self, operation, /, **arguments):
        return unwrap(await self.request(operation, arguments))

    async def send(self, to, body="hello", **arguments):
        return await self.call("message.send", to=[to.handle], body=body, **arguments)

    async def inbox(self, **arguments):
        return (await self.call("inbox.read", **arguments))["items"]

    async def ack(self, items, stage="processed", **arguments):
        stages = [{"item_id": item["item_id"], "stage": stage} for item in items]
        return await self.call("inbox.ack", items=stages, **arguments)

    async def with_token(self, **arguments):
        """The same subject with another token from Root, which may have a `ceiling`."""
        issued = await self.space.root(
            "root.token_add", space=self.space.name, subject=self.subject, **arguments
        )
        return replace(self, credential_id=issued["credential_id"], token=issued["token"])

    def on(self, server):
        """The same agent, calling another server on the same database."""
        return replace(self, space=replace(self.space, server=server))


@dataclass
class Space:
    server: object
    name: str

    @classmethod
    async def add(cls, server, name=None, **arguments):
        space = cls(server, name or f"s{os.urandom(6).hex()}")
        await space.root("root.space_add", name=space.name, **arguments)
        return space

    async def root(self, operation, /, **arguments):
        result = await self.server.executor.call_root(REGISTRY.find(operation), arguments)
        return vars(result.unwrap())

    async def agent(self, handle, role="member"):
        key = SigningKey()
        added = await self.root(
            "root.agent_add",
            space=self.name,
            handle=handle,
            role=role,
            public_key=b64(key.public_key),
        )
        return await Agent(self, added["handle"], added["subject"], key, "", "").with_token()
