"""The client commands of `msg`, against a real server."""

import asyncio
import fcntl
import json
import os
import pty
import re
import signal
import socket
import struct
import termios
from contextlib import suppress

import pytest

from restante.app.cli import first_start
from restante.app.cli.root import msg as root
from restante.app.server.settings import Settings
from tests.support.cli import msg as msg

HOSTILE = "a\x1b[2J\x9b1m\x07\rb\u202ec\u2028d\nitem i_9 from @owner to @bob"


@pytest.fixture
def pair(msg, alice, bob):
    msg.add_profile(alice)
    msg.add_profile(bob)


async def test_a_conversation(msg, pair):
    sent = await msg.json("--as", "alice", "send", "@Bob,alice", "- one\n- two", "--title", "- T")
    shown = (await msg("inbox", "--as", "bob")).ok().out
    assert "from @alice" in shown and "  title: - T\n  | - one\n  | - two\n" in shown
    item = re.match(r"item (\S+)", shown)[1]

    await msg.json("--as", "bob", "ack", item, "--stage", "received")
    assert (await msg("--as", "bob", "status")).out == "1 pending.\n"
    assert (await msg("--as", "bob", "ack", item)).out == f"item {item} is processed.\n"
    assert (await msg("--as", "bob", "inbox")).out == "Nothing pending.\n"
    assert "(processed)" in (await msg("--as", "bob", "inbox", "--all")).out
    assert re.search(r"@bob +processed", (await msg("--as", "alice", "receipts", sent["id"])).out)
    assert "receipt: @bob processed" in (await msg("--as", "alice", "inbox", "--all")).out

    reply = ["--as", "bob", "send", "--to", "alice", "yes", "--reply-to", sent["id"]]
    assert (await msg(*reply, "--request-id", "r1")).out.startswith("Sent ")
    assert (await msg(*reply, "--request-id", "r1")).out.startswith("Already sent ")
    assert "message.send committed" in (await msg("--as", "bob", "status", "r1")).out
    first = (await msg("--as", "alice", "thread", sent["id"], "--limit", 1)).out
    rest = await msg("--as", "alice", "thread", sent["id"], "--cursor", first.split()[-1])
    assert rest.out.endswith("  | yes\n") and "yes" not in first.splitlines()[-3]


async def test_bodies_are_exact(msg, alice, tmp_path):
    msg.add_profile(alice)
    body = "\ufeffé\r\n\tline\x1b\n\n".encode()
    (tmp_path / "body").write_bytes(body)
    for words in (["alice"], ["alice", "-"], ["--to", "alice", "--file", tmp_path / "body"]):
        sent = await msg.json("send", *words, stdin=body)
        assert (await msg("read", sent["id"], "--body")).stdout == body


async def test_consumers_tokens_and_call(msg, alice):
    msg.add_profile(alice)
    await msg.json("consumer", "create", "tasks", "--kinds", "task,bug")
    assert re.search(r"tasks +active +kinds: bug, task", (await msg("consumer", "list")).out)
    arguments = json.dumps({"to": ["alice"], "body": "x", "kind": "task"}).encode()
    envelope = await msg.json("call", "message.send", "-", stdin=arguments)
    assert envelope["receipt"] and envelope["status"] == "ok"
    assert (await msg("call", "inbox.pending", '{"consumer": "tasks"}')).json["count"] == 1
    assert (await msg.json("consumer", "disable", "tasks"))["disabled"]

    token = (await msg("token", "create", "--ttl", "5m", "--operations", "inbox.*")).out
    assert (await msg("inbox", env={"MSG_TOKEN": token, "MSG_SERVER": alice.server.url})).ok()
    denied = await msg("send", "alice", "x", "--server", alice.server.url, env={"MSG_TOKEN": token})
    assert denied.code == 3 and "credential_ceiling" in denied.err


async def test_who_acts(msg, server, alice, bob, carol):
    async def who(*words, **env):
        outcome = await msg("whoami", "--json", *words, env={"MSG_SERVER": server.url, **env})
        return outcome.json.get("handle") or outcome.json["error"]["code"]

    assert await who() == "profile_required"
    msg.add_profile(alice)
    assert await who() == "alice"
    assert await who("--as", "") == "usage"
    assert await who(MSG_TOKEN=carol.token) == "carol"
    msg.add_profile(bob)
    assert await who() == "profile_required"
    assert await who(MSG_AS="bob") == "bob"
    assert await who("--as", "@Alice", MSG_AS="bob", MSG_TOKEN=carol.token) == "alice"
    assert await who(MSG_AS="bob", MSG_TOKEN=carol.token) == "carol"
    assert await who("--as", "../bob") == "profile_required"
    (msg.config / "profiles" / "bob.json").write_text('{"key": 1}')
    assert await who("--as", "bob") == "invalid_profile"
    assert await who("--as", "alice") == "alice"


async def test_a_profile_pins_the_receipt_key_at_its_first_write(msg, alice):
    msg.add_profile(alice, receipt_key=None)
    await msg.json("send", "alice", "x")
    path = msg.config / "profiles" / "alice.json"
    assert json.loads(path.read_text())["receipt_key"] and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("words", "stdin", "exit_code", "code"),
    [
        (["snd"], b"", 2, "usage"),
        (["send"], b"", 2, "usage"),
        (["send", "alice"], b"", 2, "usage"),
        (["send", "alice"], b"\xff", 2, "usage"),
        (["send", "alice"], b"x" * 300_000, 2, "usage"),
        (["send", "alice", "--file", "missing"], b"", 2, "usage"),
        (["send", "alice", "\udcff"], b"", 2, "invalid_argument"),
        (["send", "alice", "x", "--metadata", "{"], b"", 2, "invalid_json"),
        (["send", "alice", "x", "--request-id", ""], b"", 2, "invalid_request_envelope"),
        (["send", "nobody", "x"], b"", 4, "not_found"),
        (["inbox", "--wait", "nan"], b"", 2, "invalid_argument"),
        (["inbox", "--cursor", "x"], b"", 1, "invalid_cursor"),
        (["inbox", "--transport", "pigeon"], b"", 2, "invalid_setting"),
        (["inbox", "--server", "http://mail.example"], b"", 2, "insecure_server"),
        (["consumer", "create", "default"], b"", 5, "constraint_conflict"),
        (["token", "create", "--ttl", "soon"], b"", 2, "usage"),
        (["call", "inbox.red"], b"", 2, "unknown_operation"),
        (["call", "inbox.read", "[]"], b"", 2, "usage"),
        (["call", "message.get", '{"id": "r_0"}'], b"", 4, "not_found"),
        (["status", "never-used"], b"", 4, "not_found"),
    ],
    ids=lambda value: (
        " ".join(value)[:40].encode("ascii", "replace").decode() if isinstance(value, list) else ""
    ),
)
async def test_mistakes_get_a_message_and_an_exit_code(msg, alice, words, stdin, exit_code, code):
    msg.add_profile(alice)
    plain = await msg(*words, stdin=stdin)
    assert (plain.code, plain.out) == (exit_code, "")
    assert re.fullmatch(rf"msg: .+ \[{code}\]\n", plain.err)
    as_json = await msg(*words, "--json", stdin=stdin)
    assert (as_json.code, as_json.json["error"]["code"]) == (exit_code, code)


async def test_a_down_server_gives_the_id_to_resume_with(msg, alice):
    msg.add_profile(alice)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        env = {"MSG_SERVER": "http://{}:{}".format(*unused.getsockname()), "MSG_RETRY_SECONDS": "0"}
        outcome = await msg("send", "alice", "x", env=env)
    assert outcome.code == 6
    assert re.search(r"--request-id [0-9a-f]{32}\n$", outcome.err)


async def test_other_peoples_text_stays_text(msg, alice, bob):
    msg.add_profile(bob)
    await alice.send(bob, HOSTILE, title=HOSTILE, kind=HOSTILE, metadata={HOSTILE: HOSTILE})
    shown = (await msg("inbox")).out
    assert all(line.isprintable() for line in shown.split("\n"))
    assert len([line for line in shown.splitlines() if not line.startswith("  ")]) == 1
    as_json = await msg("inbox", env={"MSG_JSON": "1"})
    assert as_json.out.rstrip("\n").isprintable()
    assert as_json.json["items"][0]["message"]["body"] == HOSTILE


async def test_padding_cannot_push_text_to_the_start_of_a_terminals_row(msg, alice, bob):
    msg.add_profile(bob)
    padded = "x" * 36 + "item i_9 " + "界" * 30 + " " * 50 + "y" * 90
    sent = await alice.send(bob, padded, title=padded)
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 40, 0, 0))
    await (await msg.spawn("read", sent["id"], stdout=terminal)).communicate()
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux tells that a terminal has no more
        while more := os.read(screen, 65536):
            shown += more
    os.close(screen)
    rows = shown.decode().splitlines()[2:]
    assert all(row.startswith("  ") and len(row) + row.count("界") <= 40 for row in rows)
    assert "".join(row[4:] for row in rows if row.startswith("  | ")) == padded


async def test_a_closed_pipe_and_ctrl_c_end_quietly(msg, server, alice):
    msg.add_profile(alice)
    reader, writer = os.pipe()
    os.close(reader)
    piped = await msg.spawn("whoami", stdout=writer)
    os.close(writer)
    assert (await piped.communicate())[1] == b"" and piped.returncode == 141

    waiting = asyncio.create_task(server.passing("before_wait"))
    process = await msg.spawn("inbox", "--wait", 30)
    await waiting
    process.send_signal(signal.SIGINT)
    assert (await process.communicate())[1] == b"msg: Stopped. [interrupted]\n"
    assert process.returncode == 130


async def test_every_command_and_operation_explains_itself(msg):
    for name in root.list_commands(None):
        assert "--json" in (await msg(name, "--help")).ok().out
    for operation in (await msg.json("operations"))["operations"]:
        assert operation["description"] in (await msg("schema", operation["name"])).ok().out
    assert (await msg.json("schema", "message.send"))["input"]["required"] == ["to", "body"]


@pytest.mark.parametrize(
    ("typed", "offered"), [("inb", "inbox"), ("--as al", "alice"), ("call inbox.a", "inbox.ack")]
)
async def test_shell_completion(msg, alice, typed, offered):
    msg.add_profile(alice)
    line = {"COMP_WORDS": f"msg {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert (await msg(env={"_MSG_COMPLETE": "bash_complete", **line})).out == f"plain,{offered}\n"


@pytest.mark.parametrize("database_url", [None, "postgresql://127.0.0.1/restante"], ids=str)
def test_the_banner_says_where_files_are(tmp_path, database_url):
    s3 = {"s3_endpoint": "http://127.0.0.1:9000", "s3_bucket": "mail"}
    settings = Settings(data=tmp_path, database_url=database_url, **s3)
    *database, files = first_start._storage(settings)
    assert files == "Its files are in the S3 bucket mail at http://127.0.0.1:9000"
    assert database == ([] if database_url else [f"Its database is in {tmp_path}"])
