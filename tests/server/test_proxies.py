"""Whose share a caller without a token uses, behind a reverse proxy and without one."""

from contextlib import AsyncExitStack

import pytest
from aiohttp.test_utils import make_mocked_request

from restante.app.server import rations
from restante.app.server.settings import Settings
from restante.schema.core.limits import WEBSOCKETS


@pytest.mark.parametrize(
    ("peer", "forwarded", "counted"),
    [
        ("192.0.2.1", ["198.51.100.1"], "192.0.2.1"),
        ("127.0.0.1", [], "127.0.0.1"),
        ("127.0.0.1", ["192.0.2.1"], "192.0.2.1"),
        ("127.0.0.1", ["198.51.100.1, 192.0.2.1, 10.0.0.7"], "192.0.2.1"),
        ("127.0.0.1", ["198.51.100.1", "192.0.2.1"], "192.0.2.1"),
        ("127.0.0.1", ["198.51.100.1, unknown"], "127.0.0.1"),
        ("127.0.0.1", ["::ffff:192.0.2.1"], "192.0.2.1"),
        ("127.0.0.1", ["2001:DB8::1:2:3:4"], "2001:db8::/64"),
    ],
)
async def test_only_what_proxies_added_is_believed(server, monkeypatch, peer, forwarded, counted):
    monkeypatch.setenv("MSG_TRUSTED_PROXIES", "127.0.0.1, 10.0.0.0/24")
    headers = [("X-Forwarded-For", value) for value in forwarded]
    request = make_mocked_request("GET", "/", headers).clone(remote=peer)
    behind = rations.Rations(server.executor.services.database, Settings().trusted_proxies)
    assert behind.stranger(request) == f"from {counted}"


@pytest.mark.parametrize(
    ("proxies", "admitted"), [("127.0.0.1", [True, False, True]), (None, [True, False, False])]
)
async def test_a_trusted_proxy_s_callers_have_a_share_each(
    new_server, monkeypatch, proxies, admitted
):
    monkeypatch.setitem(vars(WEBSOCKETS), "default", 1)
    server = await new_server(trusted_proxies=proxies)
    answers = []
    async with AsyncExitStack() as stack:
        for address in ("192.0.2.1", "192.0.2.1", "192.0.2.2"):
            socket = await stack.enter_async_context(
                server.http.ws_connect(
                    "/-/graphql/all",
                    protocols=["graphql-transport-ws"],
                    headers={"X-Forwarded-For": address},
                )
            )
            await socket.send_json({"type": "connection_init"})
            answers.append("connection_ack" in str((await socket.receive()).data))
    assert answers == admitted
