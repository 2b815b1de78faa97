"""The log tells what happened, and nothing that a request carried."""

import asyncio
import io
import json
import logging
import re

import asyncpg
import pytest
from yarl import URL

from restante.app.server.logs import BURST_LINES, LogHandler, RequestLog
from restante.schema.codec import b64
from tests.support.agents import Space, refused
from tests.support.cli import msg as msg
from tests.support.operated import operated

SECRET = "MARKEDSECRET"
FORGERY = 'a\n2030-01-01T00:00:00.000Z ERROR forged\r\x1b[2J\x9b\u202e\u2028" b=c'


@pytest.fixture(params=["text", "json"])
def written(request, caplog):
    """Gives what a server in this process has logged so far."""
    caplog.set_level(logging.INFO, "restante")
    handler = LogHandler(as_json=request.param == "json")
    handler.setStream(io.StringIO())
    logging.root.addHandler(handler)

    def read():
        handler.end_bursts()
        return handler.stream.getvalue()

    yield read
    logging.root.removeHandler(handler)
    handler.end_bursts()


async def raw(url, data):
    reader, writer = await asyncio.open_connection(URL(url).host, URL(url).port)
    writer.write(data.encode())
    answer = await reader.read()
    writer.close()
    return answer


async def test_a_real_server_logs_every_request_and_no_secret(msg, new_server, database_url):
    beside = await new_server()
    space = await Space.add(beside)
    local = await space.agent("alice")
    database = await asyncpg.connect(database_url)
    # PostgreSQL quotes the row in one error's detail, and the value in the other's message.
    await database.execute("alter table revisions add check (title is distinct from 'row')")
    await database.execute("alter table revisions add check (kind is null or body::integer > 0)")
    await database.close()
    async with operated(msg, beside, "--log-requests") as running:
        alice, http = local.on(running.server), running.server.http
        letter = {"to": ["alice"], "body": SECRET}
        await alice.request("message.send", letter, request_id="good")
        await alice.request("message.send", letter | {"title": "row"}, request_id="bug")
        with refused("internal_error"):
            await alice.send(alice, SECRET, kind="note")
        await alice.request("message.send", {"to": [SECRET], SECRET: SECRET})
        await alice.request(SECRET)
        packet = b64(json.dumps(alice.packet("message.send", letter)).encode())
        for answer in await asyncio.gather(
            http.get(f"/-/g/message.send/j/{packet}"),
            http.get(f"/{SECRET}?token={SECRET}", headers={"Authorization": f"Bearer {SECRET}"}),
            http.get("/", headers={"Host": SECRET, "Origin": SECRET}),
            http.post("/-/p/message.send", data=SECRET),
            http.post("/-/p/inbox.read", data=SECRET, headers={"Content-Encoding": "gzip"}),
            http.post("/-/graphql", json={"query": f"mutation {{ {SECRET} }}"}),
            http.post("/-/mcp", json={"jsonrpc": "2.0", "id": 1, "method": SECRET}),
        ):
            answer.release()
        with pytest.raises(Exception, match=r"4406|400"):
            socket = await http.ws_connect("/-/graphql/all", protocols=[SECRET])
            raise ConnectionError((await socket.receive()).data)
        for broken in (
            f"GET /{SECRET} HTTP/1.1\r\nAuthorization : Bearer {SECRET}\r\n\r\n",
            f"GET /{SECRET * 7000} HTTP/1.1\r\n\r\n",
            f"GET /{SECRET} HTTP/9\r\n\r\n",
        ):
            assert b" 400 " in (await raw(running.server.url, broken))[:20]
        log = await running.stop()

    for secret in SECRET.lower(), alice.token.lower(), packet[:40].lower():
        assert secret not in log.lower()
    lines = [json.loads(line) for line in log.splitlines()]
    [good] = [line for line in lines if line.get("request_id") == "good"]
    expected = {"operation": "message.send", "subject": alice.subject}
    assert good.items() >= (expected | {"code": "ok"}).items() and good["ms"] > 0
    bug, cast = [line for line in lines if line["level"] == "error"]
    assert bug.items() >= (expected | {"request_id": "bug"}).items()
    assert bug["error"] == "CheckViolationError: 23514: revisions_title_check"
    assert any("engine/transaction.py" in frame for frame in bug["trace"])
    assert cast["error"] == "InvalidTextRepresentationError: 22P02"
    assert any(line.get("route", "").startswith("/-/g/{") for line in lines)
    assert [line["message"] for line in lines[-2:]] == ["Stopping", "Stopped"]


async def test_by_default_only_start_and_stop_are_logged(msg, new_server):
    beside = await new_server()
    alice = await (await Space.add(beside)).agent("alice")
    async with operated(msg, beside, "--workers", 2) as running:
        await alice.on(running.server).send(alice)
        await alice.on(running.server).request("made.up")
        assert running.started["message"] == "Started" and "metrics_url" not in running.started
        assert re.findall(r'"message": "(.*?)"', await running.stop()) == ["Stopping", "Stopped"]


async def test_a_bug_is_told_by_its_type_and_place(server, alice, written):
    bug = KeyError(SECRET)
    bug.__cause__ = ExceptionGroup(SECRET, [OSError(2, SECRET, SECRET)])
    bug.add_note(SECRET)
    server.fail_at("before_commit", bug)
    with refused("internal_error"):
        await alice.send(alice)
    loop = asyncio.get_running_loop()
    loop.call_exception_handler({"message": f"Exception in callback f({SECRET!r})", "x": SECRET})
    logging.getLogger("botocore").warning(f"Bad {SECRET} %s", SECRET)
    logging.getLogger("restante").warning("Failed: %r", ValueError(SECRET))
    log = written()
    assert SECRET not in log
    for told in "KeyError", "hooks.py", "No such file", "in callback", "botocore", "ValueError":
        assert told in log


async def test_a_caller_cannot_forge_a_line_or_steer_a_terminal(server, alice, written):
    server.executor.services.monitors.append(RequestLog())
    try:
        await server.executor.call_short(FORGERY, {"request_id": FORGERY}, token=alice.token)
    finally:
        server.executor.services.monitors.pop()
    [line] = [line for line in written().split("\n") if "forged" in line]
    assert re.fullmatch("[ -~]+", line) and json.dumps(FORGERY) in line


async def test_one_outage_is_a_few_lines_and_a_count(server, alice, written):
    for _ in range(20):
        server.fail_at("before_commit", ConnectionResetError(104, SECRET))
        with refused("dependency_unavailable"):
            await alice.send(alice)
    lines = [line for line in written().splitlines() if "Connection reset by peer" in line]
    assert len(lines) == BURST_LINES + 1
    assert re.search(rf"repeats\W+{20 - BURST_LINES}\b", lines[-1])


@pytest.mark.parametrize(
    "options",
    [
        ("--database-url", f"postgresql://user:{SECRET}{mark}rest@127.0.0.1:1/name")
        for mark in "/#?@"
    ]
    + [("--s3-endpoint", f"http://key:{SECRET}@127.0.0.1:1")],
)
async def test_a_password_that_breaks_a_setting_is_not_repeated(msg, options):
    outcome = await msg("serve", "--port", 0, *options)
    assert outcome.code == 2 and options[0] in outcome.err and SECRET not in outcome.err
