"""Both clients against a real server."""

import asyncio
import inspect
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from unittest import mock

import pytest

from restante import AsyncClient, Client
from restante.app.client.address import secure_url
from restante.schema.operations.mail.message import SentMessage
from tests.support.agents import refused
from tests.support.cli import msg as msg


class InThread:
    """The blocking client with the asynchronous one's manners, so that tests serve both."""

    def __init__(self, *arguments, **options):
        self.client = Client(*arguments, **options)

    def __getattr__(self, name):
        return lambda *a, **k: asyncio.to_thread(getattr(self.client, name), *a, **k)


@asynccontextmanager
async def connect(kind, *arguments, **options):
    client = kind(*arguments, **options)
    try:
        yield client
    finally:
        await client.close()


both_clients = pytest.mark.parametrize("kind", [InThread, AsyncClient], ids=["blocking", "async"])


@both_clients
@pytest.mark.parametrize("transport", ["http", "graphql", "mcp_http"])
@pytest.mark.parametrize("proof", ["key", "token"])
async def test_a_message_and_its_receipt(kind, transport, proof, server, alice, bob):
    def as_(agent):
        return connect(kind, server.url, transport=transport, **{proof: getattr(agent, proof)})

    metadata = {"float": 1e-05, "big": 2**70, "none": None, "é": [1.0, 1]}
    async with as_(alice) as sender, as_(bob) as reader:
        send = {"to": ["bob"], "body": "héllo\r\n", "metadata": metadata, "request_id": "once"}
        sent = await sender.message_send(**send)
        assert isinstance(sent, SentMessage)
        assert await sender.message_send(**send) == sent

        [item] = (await reader.inbox_read(pending=True)).items
        assert (item.message.body, item.message.metadata) == ("héllo\r\n", metadata)
        await reader.inbox_ack(items=[{"item_id": item.item_id, "stage": "processed"}])
        [answer] = (await sender.inbox_read()).items
        assert (answer.receipt.message_id, answer.receipt.stage) == (sent.id, "processed")

        assert (await sender.request_status(request_id="once")).state == "committed"
        with refused("idempotency_conflict") as caught:
            await sender.message_send(**send | {"body": "other"})
        assert caught.value.request_id == "once"
        with refused("invalid_argument", "limit"):
            await sender.call("inbox.read", {"limit": 0})


@both_clients
async def test_request_gives_failures_as_results(kind, server, alice):
    async with connect(kind, server.url, key=alice.key.seed) as client:
        for operation, arguments, code in [
            ("message.get", {"id": "r_0"}, "not_found"),
            ("message.sned", {}, "unknown_operation"),
            ("root.space_add", {"name": "x"}, "local_only"),
            ("message.send", {"to": {"bob"}, "body": ""}, "invalid_argument"),
            ("message.send", {"to": ["alice"], "body": "\ud800"}, "invalid_argument"),
            ("inbox.read", {"wait": float("nan")}, "invalid_argument"),
            ("message.send", {"to": ["alice"], "body": "x" * 2**20}, "request_too_large"),
        ]:
            result = await client.request(operation, arguments, request_id="id")
            assert (result.error.code, result.envelope["error"]["code"]) == (code, code)
            assert (result.envelope["request_id"], result.envelope["status"]) == ("id", "error")


async def test_what_is_signed_is_what_the_server_parses(server, alice):
    async with AsyncClient(server.url + "/", key=alice.key) as client:
        sent = await client.message_send(to=("alice",), body="", metadata={10: "a", 9: "b"})
        assert (await client.message_get(id=sent.id)).metadata == {"10": "a", "9": "b"}


async def test_expected_generations_reach_the_server(server, alice):
    async with AsyncClient(server.url, key=alice.key) as client:
        sent = await client.message_send(to=["alice"], body="")
        with refused("generation_conflict"):
            await client.message_send(to=["alice"], body="", expected_generations={sent.id: 99})


@both_clients
async def test_a_wait_may_outlast_the_timeout(kind, server, alice):
    options = {"token": alice.token, "timeout": 0.2, "retry_seconds": 0}
    async with connect(kind, server.url, **options) as client:
        reading = asyncio.create_task(client.inbox_read(wait=50))
        _, still_waiting = await asyncio.wait([reading], timeout=0.5)
        assert still_waiting
        await alice.send(alice)
        assert len((await reading).items) == 1


async def test_threads_share_a_client(server, alice, bob):
    def send_all():
        with Client(server.url, key=alice.key) as client, ThreadPoolExecutor(8) as pool:
            sent = pool.map(lambda n: client.message_send(to=["bob"], body=str(n)), range(40))
            return {message.id: str(n) for n, message in enumerate(sent)}

    sent = await asyncio.to_thread(send_all)
    assert {i["message"]["id"]: i["message"]["body"] for i in await bob.inbox()} == sent
    assert len(sent) == 40


async def test_raw_http_carries_a_cached_token_until_it_is_revoked(server, space, alice):
    ask = {"headers": {"Content-Type": "application/json"}, "body": b"{}"}

    async def whoami():
        async with client.http("POST", "/-/p/identity.whoami", **ask) as response:
            return await response.json()

    async with AsyncClient(server.url, key=alice.key) as client:
        first = (await whoami())["data"]
        assert first["expires_at"] and first["handle"] == "alice"
        assert (await whoami())["data"]["credential_id"] == first["credential_id"]
        await space.root("root.revoke", credential_id=first["credential_id"])
        assert (await whoami())["error"]["code"] == "credential_revoked"
        assert (await whoami())["data"]["handle"] == "alice"

    def blocking():
        with (
            Client(server.url, key=alice.key) as client,
            client.http("POST", "/-/p/identity.whoami", **ask) as response,
        ):
            return response.json()

    assert (await asyncio.to_thread(blocking))["data"]["handle"] == "alice"


async def test_the_manuals_first_example(msg, alice, bob, capsys):
    msg.add_profile(alice)
    msg.add_profile(bob)
    manual = (Path(__file__).parents[2] / "docs/guides/python.md").read_text()
    with mock.patch.dict(os.environ, msg.env):
        await asyncio.to_thread(exec, manual.split("```")[1].removeprefix("python"), {})
    assert capsys.readouterr().out == "alice The build is green.\nprocessed\n"


def test_typed_methods_check_their_keywords_and_have_docs():
    client = Client(token="t")
    with pytest.raises(TypeError, match="body"):
        client.message_send(to=["bob"])
    with pytest.raises(TypeError, match="tokn"):
        Client(tokn="t")
    assert "reply_to" in inspect.signature(client.message_send).parameters
    assert "to: Handles" in client.message_send.__doc__


@pytest.mark.parametrize(
    ("given", "normal"),
    [
        ("HTTP://LocalHost:80/", "http://localhost"),
        ("http://[::1]:8787", "http://[::1]:8787"),
        ("https://Bücher.example:443", "https://xn--bcher-kva.example"),
    ],
)
def test_urls_have_one_spelling(given, normal):
    assert secure_url(given) == normal


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("http://mail.example", "insecure_server"),
        ("http://127.0.0.1.example", "insecure_server"),
        ("http://127.0.0.1:x", "invalid_setting"),
        ("127.0.0.1:8787", "invalid_setting"),
        ("https://user:hunter2@mail.example", "invalid_setting"),
        ("https://mail.example/path", "invalid_setting"),
    ],
)
def test_unusable_urls_are_refused_before_any_connection(url, code):
    with refused(code, "server") as caught:
        Client(url, token="t")
    assert "hunter2" not in str(caught.value)


async def test_sending_and_reading_load_only_what_they_need(msg, alice):
    program = (
        "import sys; from restante.app.cli.root import run;"
        "assert run(['send', 'alice', 'hi']) == run(['inbox']) == 0; print(*sys.modules)"
    )
    msg.add_profile(alice)
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", program, stdout=-1, env=msg.env
    )
    loaded = set((await process.communicate())[0].decode().split())
    assert "restante.app.client.blocking" in loaded
    assert not loaded & {
        *("aiohttp", "asyncio", "asyncpg", "strawberry", "mcp", "pydantic", "pydantic_core"),
        *("restante.resolvers", "restante.storage"),
    }
