"""Both clients behind a proxy that loses, changes and redirects answers."""

import gzip
import json
import socket
from collections import deque

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from restante import AsyncClient
from restante.app.client.answers import HttpAnswer
from restante.app.client.options import resolve
from restante.app.client.protocol import Protocol, Send
from restante.schema.codec import b64, unb64
from restante.schema.keys import SigningKey
from tests.client.test_calls import both_clients, connect
from tests.support.agents import Space, refused

HELLO = {"to": ["alice"], "body": "hello"}


class Proxy:
    """Passes requests on. Each of `faults` gets one operation's answer and makes the response."""

    def __init__(self):
        self.faults, self.paths, self.packets = deque(), [], []

    async def handle(self, request):
        method, path, body = request.method, request.path, await request.read()
        self.paths.append(path)
        if path.startswith("/-/g/"):
            operation, encoding, text = path.split("/")[3:]
            body = gzip.decompress(unb64(text)) if encoding == "gz" else unb64(text)
            method, path = "POST", f"/-/p/{operation}"
        headers = {"Host": request.host, "Content-Type": "application/json"}
        async with self.server.http.request(method, path, data=body, headers=headers) as response:
            answer = await response.json()
        if body:
            self.packets.append(json.loads(body))
            if self.faults:
                return self.faults.popleft()(request, answer)
        return web.json_response(answer)


@pytest.fixture
async def proxy(new_server):
    proxy, app = Proxy(), web.Application()
    app.router.add_route("*", "/{path:.*}", proxy.handle)
    async with TestServer(app) as front:
        proxy.url = str(front.make_url("").origin())
        proxy.server = await new_server(public_url=proxy.url)
        proxy.alice = await (await Space.add(proxy.server)).agent("alice")
        yield proxy


def hang_up(request, answer):
    request.transport.abort()
    return web.Response()


def bad_gateway(request, answer):
    return web.Response(status=502, text="<h1>Bad gateway</h1>")


def changed(**members):
    return lambda request, answer: web.json_response(answer | members)


@both_clients
async def test_lost_answers_are_retried_with_one_id_and_send_once(kind, proxy):
    async with connect(kind, proxy.url, key=proxy.alice.key) as client:
        proxy.faults += [hang_up, bad_gateway]
        result = await client.request("message.send", HELLO)
        assert result.envelope["replayed"]
        assert len({packet["request_id"] for packet in proxy.packets}) == 1
        assert len({packet["expires_at"] for packet in proxy.packets}) == 3
        assert len(await proxy.alice.inbox()) == 1

        proxy.faults.append(hang_up)  # the first token is lost for good
        assert await client.bearer()
        assert proxy.paths.count("/_capabilities") == 1


@both_clients
async def test_giving_up_names_the_id_that_resumes(kind, proxy):
    async with connect(kind, proxy.url, key=proxy.alice.key, retry_seconds=0) as client:
        proxy.faults.append(hang_up)
        with refused("connection_failed") as caught:
            await client.message_send(**HELLO)
        assert caught.value.retryable
        await client.message_send(**HELLO, request_id=caught.value.request_id)
    assert len(await proxy.alice.inbox()) == 1


@both_clients
async def test_answers_that_prove_nothing_are_refused(kind, proxy):
    async with connect(kind, proxy.url, key=proxy.alice.key) as client:
        earlier = (await client.request("message.send", HELLO)).envelope
        for fault, code in [
            (changed(data=earlier["data"]), "invalid_receipt"),
            (changed(receipt=None), "invalid_receipt"),
            (changed(**earlier), "invalid_answer"),
            (changed(subject="u_other"), "invalid_answer"),
            (changed(error="broken"), "invalid_answer"),
            (lambda *_: web.json_response([1]), "invalid_answer"),
            (lambda *_: web.Response(text="It works!"), "invalid_answer"),
            (lambda *_: web.Response(status=307, headers={"Location": "/x"}), "redirect_refused"),
        ]:
            proxy.faults.append(fault)
            with refused(code):
                await client.message_send(**HELLO)
        assert "/x" not in proxy.paths


async def test_a_pinned_key_needs_no_discovery_and_binds(proxy):
    def pinned(key):
        return AsyncClient(proxy.url, key=proxy.alice.key, receipt_key=b64(key.public_key))

    async with (
        pinned(proxy.server.executor.services.receipt_key) as right,
        pinned(SigningKey()) as wrong,
    ):
        await right.message_send(**HELLO)
        with refused("invalid_receipt"):
            await wrong.message_send(**HELLO)
    assert "/_capabilities" not in proxy.paths


@both_clients
async def test_path_get_carries_signed_packets_and_never_a_secret(kind, proxy):
    async with (
        connect(kind, proxy.url, key=proxy.alice.key, transport="path_get") as signed,
        connect(kind, proxy.url, token=proxy.alice.token, transport="path_get") as bearer,
    ):
        with refused("secure_channel_required"):
            await bearer.inbox_read()
        with refused("secure_channel_required"):
            await signed.identity_token_create()
        with refused("secure_channel_required"):
            await signed.message_send(**HELLO, metadata={"a": [{"API-Key": "x"}]})
        with refused("path_too_large"):
            await signed.message_send(to=["alice"], body=" ".join(map(str, range(9000))))
        assert proxy.paths == []
        await signed.message_send(**HELLO)
        assert proxy.paths[-1].startswith("/-/g/message.send/gz/")
        assert (await signed.inbox_read()).items[0].message.body == "hello"


@both_clients
async def test_a_down_server_and_a_wrong_scheme_are_told_apart(kind, server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{unused.getsockname()[1]}"
        for url, code, reason in [
            (down, "connection_failed", "connection refused"),
            (server.url.replace("http", "https"), "tls_failed", "TLS"),
        ]:
            async with connect(kind, url, token="t", retry_seconds=0) as client:
                with refused(code) as caught:
                    await client.identity_whoami()
                assert reason in caught.value.message


def test_pauses_grow_and_honour_retry_after():
    def busy(**members):
        error = {"code": "rate_limited", "retryable": True, "message": "", **members}
        return HttpAnswer(429, json.dumps({"error": error}).encode())

    talk = Protocol(resolve(None, {"token": "t", "retry_seconds": 60})).request("inbox.read")
    pauses = []
    for answer in [busy(), busy(), busy(), busy(retry_after_seconds=7), HttpAnswer(503, b"", "9")]:
        assert isinstance(next(talk), Send)
        pauses.append(talk.send(answer))
    assert 0 < pauses[0] <= pauses[1] <= pauses[2] < 1
    assert pauses[3:] == [7, 9]
    next(talk)
    with pytest.raises(StopIteration) as end:
        talk.send(busy(retry_after_seconds=3600))
    assert end.value.value.error.retry_after_seconds == 3600
