"""What a proxy tends to break: signatures, long URLs, long polls, WebSockets and large bodies."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from restante.app.client import AsyncClient, Client

scratch, poll_seconds = Path(sys.argv[1]), int(sys.argv[2])

for transport in ("http", "graphql", "mcp_http", "path_get"):
    with Client(profile="alice", transport=transport) as client:
        body = os.urandom(2400).hex()  # in a path, nearly all that a URL may hold
        sent = client.call("message.send", {"to": ["alice"], "body": body})
        assert client.call("message.get", {"id": sent["id"]})["body"] == body


async def poll(cursor: str) -> None:
    async with AsyncClient(profile="alice", retry_seconds=0) as reader:
        idle = await reader.call("inbox.read", {"cursor": cursor, "wait": poll_seconds})
        assert idle["items"] == []
        page, _ = await asyncio.gather(
            reader.call("inbox.read", {"cursor": cursor, "wait": 20}),
            reader.call("message.send", {"to": ["alice"], "body": "wake"}),
        )
        assert page["items"][0]["message"]["body"] == "wake"


with Client(profile="alice", retry_seconds=0) as client:
    asyncio.run(poll(client.call("inbox.read")["cursor"]))

    data, copy = os.urandom(48 << 20), scratch / f"copy-{os.getpid()}"
    client.download(client.upload(data, name=copy.name).id, copy)
    assert copy.read_bytes() == data

    env = os.environ | {"MSG_TOKEN": client.bearer()}
    printed = subprocess.check_output([sys.executable, "docs/examples/gql_client.py"], env=env)
    assert printed == b"@alice: Hello from gql.\n"
