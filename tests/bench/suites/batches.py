"""Sends in atomic batches, against the same sends one by one."""

from tests.bench.lab import Case, Lab, fresh_id
from tests.bench.suites.mail import OK, letter

_SIZE = 32


async def run(lab: Lab) -> None:
    server = await lab.server()
    alice = await server.agent("alice")
    await server.agent("bob")

    def batch() -> bytes:
        requests = [
            {"operation": "message.send", "request_id": fresh_id(), "arguments": letter()}
            for _ in range(_SIZE)
        ]
        return alice.rest("batch.atomic", {"requests": requests})

    single, batched = await lab.time(
        Case(server.url, lambda: alice.rest("message.send", letter()), OK, 5000),
        Case(server.url, batch, OK, 200, connections=4),
    )
    lab.report(f"Sends in atomic batches of {_SIZE}", _SIZE * batched.rate, "/s", single.rate)
