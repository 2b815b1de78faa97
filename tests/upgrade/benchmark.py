"""Times the upgrade of a large data folder: `python -m tests.upgrade.benchmark`.

The first release writes one message and its ack, and SQL copies their rows. The search index gets
no copies, since the migration only drops it.
"""

import argparse
import asyncio
import subprocess
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import asyncpg

from tests.upgrade.agents import Space
from tests.upgrade.installations import TODAY, Installation, install_first_release

BODY = " ".join(f"word{number % 50}" for number in range(200))[:1024]

# For each of the first release's tables: which rows to copy, and what differs in copy number n.
_ID = "left({0}, -8) || lpad(to_hex(n), 8, '0')"
_SEQ, _RESOURCE = "'seq', t.seq + 2 * n", f"'resource', {_ID.format('t.resource')}"
_OF_THE_MESSAGE = "t.resource = $2"
_COPIES = {
    "resources": (
        "t.id = $2",
        f"{_SEQ}, 'revision_seq', t.seq + 2 * n, 'id', {_ID.format('t.id')}, "
        f"'thread', {_ID.format('t.thread')}",
    ),
    "revisions": (_OF_THE_MESSAGE, f"{_SEQ}, {_RESOURCE}"),
    "feed": (_OF_THE_MESSAGE, f"{_SEQ}, {_RESOURCE}"),
    "deliveries": (_OF_THE_MESSAGE, f"{_SEQ}, {_RESOURCE}"),
    "requests": (
        "t.operation in ('message.send', 'inbox.ack') and $2::text is not null",
        "'request_id', md5(t.request_id || n)",
    ),
}


async def multiply(url, message, copies):
    connection = await asyncpg.connect(url)
    for table, (which, changes) in _COPIES.items():
        await connection.execute(
            f"""insert into {table} select copy.* from generate_series(1, $1) n, {table} t,
            jsonb_populate_record(t, jsonb_build_object({changes})) copy where {which}""",
            copies,
            message,
        )
    await connection.execute(
        f"""update spaces set seq = seq + 2 * {copies} where name = 'main';
        update traffic_progress p set seq = s.seq from spaces s where s.id = p.space"""
    )
    await connection.execute("vacuum analyze")
    await connection.execute("checkpoint")
    await connection.close()


def gigabytes(folder):
    # Files come and go while it counts, which makes `du` complain.
    counted = subprocess.run(["du", "-sk", folder], capture_output=True).stdout
    return int(counted.split()[0]) * 1024 / 1e9


def measure(installation, messages):
    installation.start()
    space = Space(installation, "main")
    alice, bob = space.agents("alice", "bob")
    sent, send = alice.send(bob, BODY), space.last_write
    bob.ack(bob("inbox.read")["items"][0])
    installation.stop()
    with installation.database() as url:
        asyncio.run(multiply(url, sent["id"], messages - 1))

    sizes = [gigabytes(installation.data)]

    def ready():
        time.sleep(0.25)
        sizes.append(gigabytes(installation.data))
        return installation.listening()

    installation.msg, started = TODAY, time.monotonic()
    installation.launch()
    installation.wait_for(ready, "the migration", seconds=24 * 3600)
    seconds = time.monotonic() - started
    [last] = bob("inbox.read", newest_first=True, limit=1)["items"]
    assert (last["seq"], last["message"]["body"]) == (sent["seq"] + 2 * (messages - 1), BODY)
    assert alice.replay(send, "message.send") == sent
    installation.stop()
    print(f"{messages:,} messages: the new release served after {seconds:.0f} s.")
    print(
        f"The data folder had {sizes[0]:.2f} GB before, {max(sizes):.2f} GB at most, "
        f"and {gigabytes(installation.data):.2f} GB after."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    messages = parser.parse_args().messages
    with TemporaryDirectory() as scratch:
        first = install_first_release(Path(scratch, "release"))
        with closing(Installation(Path(scratch), first)) as installation:
            measure(installation, messages)


if __name__ == "__main__":
    main()
