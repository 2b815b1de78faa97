"""`msg listen`, with real shell commands."""

import asyncio
import json
import os
import signal

import pytest

from tests.client.test_consumer import bodies, upload
from tests.support.agents import Space
from tests.support.cli import PROGRAM
from tests.support.cli import msg as msg

BLOCKS = 'echo "$MSG_ITEM_ID $$"; read line < gate; echo "$MSG_ITEM_ID" >> ran'


@pytest.fixture(autouse=True)
def as_bob(msg, bob, tmp_path, monkeypatch):
    msg.add_profile(bob)
    monkeypatch.chdir(tmp_path)
    os.mkfifo("gate")


async def started(listener):
    """The item and the process of a command that is now blocked."""
    item, pid = (await listener.stdout.readline()).split()
    return item.decode(), int(pid)


async def test_the_item_reaches_the_command_as_data(msg, alice, bob, tmp_path):
    text = "$(touch pwned) `touch pwned`'; touch pwned #\" é"
    file = await upload(alice, b"bytes", "-rf $x.txt")
    sent = await alice.send(bob, text, title=text, kind="task", attachments=[file])
    line = 'cat > item; printf %s "$MSG_ITEM_TITLE|$MSG_ITEM_SENDER|"; cat "$MSG_ITEM_FILES"/*'
    (await msg("listen", "--exec", line, "--reply", "--once")).ok()
    item = json.loads((tmp_path / "item").read_text())
    assert item["message"]["body"] == text and item["attempt"] == len(item["files"]) == 1
    assert not (tmp_path / "pwned").exists()
    [reply] = [item["message"] for item in await alice.inbox(pending=True)]
    assert (reply["body"], reply["reply_to"]) == (f"{text}|alice|bytes", sent["id"])
    assert await bob.inbox(pending=True) == []


async def test_replies_of_every_size_and_no_loop(msg, alice, bob):
    for body in ("true", r"printf '\377'", "head -c 300000 /dev/zero | tr '\\0' a"):
        await alice.send(bob, body)
    await bob.send(bob, "echo echo echo")
    (await msg("listen", "--exec", "sh", "--body", "--reply", "--once")).ok()
    replies = [item["message"] for item in await alice.inbox(pending=True)]
    assert [reply["attachments"][0]["size"] for reply in replies] == [1, 300_000]
    own = [i for i in await bob.inbox(from_start=True, sender="bob") if i["type"] == "message"]
    assert len(own) == 2


async def test_a_failing_or_slow_command_is_set_aside(msg, alice, bob):
    listen = ["listen", "--exec", "sh", "--body", "--reply", "--once", "--timeout"]
    await alice.send(bob, "sleep 60 & wait")
    assert (await msg(*listen, "1s")).code == 1  # alone, since any command may take that long
    for body in ("exit 3", "echo fine"):
        await alice.send(bob, body)
    slow, failing = [item["item_id"] for item in await bob.inbox(pending=True)][:2]
    outcome = await msg(*listen, "1m")
    assert outcome.code == 1 and "exited with status 3" in outcome.err
    assert await bodies(alice) == ["fine\n"]
    queue = (await msg.json("listen", "--status"))["items"]
    assert [(i["item_id"], i["state"]) for i in queue] == [
        (slow, "interrupted"),
        (failing, "failed"),
    ]

    assert (await msg("listen", "--retry", "i_0")).code == 4
    (await msg("listen", "--done", slow)).ok()
    assert [item["item_id"] for item in await bob.inbox(pending=True)] == [failing]
    (await msg("listen", "--retry", failing, "--exec", "true", "--once")).ok()
    assert await bob.inbox(pending=True) == []


async def test_a_killed_listener_repeats_nothing(msg, alice, bob, tmp_path):
    listener = await msg.spawn("listen", "--exec", BLOCKS)
    await alice.send(bob)
    item, command = await started(listener)
    second = await msg("listen", "--exec", "true", "--once")
    assert second.code == 1 and "[state_in_use]" in second.err
    listener.kill()
    os.kill(command, signal.SIGKILL)
    await listener.wait()

    again = await msg("listen", "--exec", "touch ran", "--once")
    assert again.code == 1 and f"{item} is interrupted" in again.err and "--retry" in again.err
    assert not (tmp_path / "ran").exists()


async def test_pool_workers_share_and_stop_gently(msg, alice, bob, tmp_path):
    listeners = [await msg.spawn("listen", "--pool", "--exec", BLOCKS) for _ in range(2)]
    for _ in range(3):
        await alice.send(bob)
    items = {(await started(listener))[0] for listener in listeners}
    for listener in listeners:
        listener.terminate()
        assert b"Stopping after this item" in await listener.stderr.readline()
    gate = os.open("gate", os.O_RDWR)
    os.write(gate, b"\n\n")
    assert await asyncio.gather(*(listener.wait() for listener in listeners)) == [0, 0]
    os.close(gate)
    assert set((tmp_path / "ran").read_text().split()) == items and len(items) == 2
    assert len(await bob.inbox(pending=True)) == 1


async def test_a_killed_pool_worker_leaves_its_item_to_the_next(msg, new_server):
    server = await new_server()
    dave = await (await Space.add(server)).agent("dave")
    listen = ["--as", msg.add_profile(dave), "listen", "--pool", "--exec"]
    await dave.send(dave)
    listener = await msg.spawn(*listen, BLOCKS)
    item, command = await started(listener)
    listener.kill()
    os.kill(command, signal.SIGKILL)
    await listener.wait()

    # Within the command, `msg` acts as the listener, though there are two profiles.
    listen += [f'{PROGRAM} who --status "attempt $MSG_ITEM_ATTEMPT" > /dev/null', "--once"]
    assert f"{item} is interrupted" in (await msg(*listen)).ok().err
    assert len(await dave.inbox(pending=True)) == 1
    server.clock.advance(61)
    (await msg(*listen)).ok()
    assert [peer["status"] for peer in (await dave.call("directory.list"))["items"]] == [
        "attempt 2"
    ]
    assert await dave.inbox(pending=True) == []


@pytest.mark.parametrize(
    "words",
    [[], ["--exec", ""], ["--exec", "true", "--ttl", "5"], ["--exec", "true", "--attempts", "0"]],
)
async def test_bad_options(msg, words):
    assert (await msg("listen", *words)).code == 2
