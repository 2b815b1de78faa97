"""A message and its receipt through each transport, with the server killed in between."""

import pytest

from tests.support.cli import msg as msg

TRANSPORTS = ("graphql", "http", "mcp_http")


@pytest.mark.slow
async def test_mail_and_receipts_outlast_kills_on_every_transport(msg):
    server = await msg.serve()
    for handle in ("alice", "bob"):
        await msg.json("admin", "agent", "add", handle)

    def call(handle, transport, *words):
        return msg.json("--as", handle, "--transport", transport, *words)

    sent = [await call("alice", each, "send", "bob", each) for each in TRANSPORTS]
    await server.kill()
    await server.start()
    for each in TRANSPORTS:
        [item] = (await call("bob", each, "inbox", "--limit", 1))["items"]
        assert item["message"]["body"] == each
        await call("bob", each, "ack", item["item_id"])
    await server.kill()
    await server.start()
    for each in TRANSPORTS:
        receipts = [
            item["receipt"] for item in (await call("alice", each, "inbox", "--all"))["items"]
        ]
        assert [(r["message_id"], r["stage"]) for r in receipts] == [
            (m["id"], "processed") for m in sent
        ]
