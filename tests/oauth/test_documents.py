"""Apps whose id is the URL of their metadata, which a mock on loopback serves."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from aiohttp import web

from restante.schema.operations.oauth.consent import DOCUMENT_FETCHES
from tests.support.apps import CALLBACK, App
from tests.support.receivers import HANG, Receiver


@pytest.fixture
async def host(space):
    async with AsyncExitStack() as stack:
        host = await Receiver().start(stack)
        await space.root("root.outbound_allow", origin=host.origin)
        stack.push_async_callback(space.root, "root.outbound_remove", origin=host.origin)
        yield host


def document(host, **changes):
    given = {"client_id": host.url, "client_name": "Chat", "redirect_uris": [CALLBACK]}
    return web.json_response(given | changes)


async def test_an_app_signs_in_by_its_document_which_is_fetched_once(server, owner, host):
    methods = {
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
    }
    host.script, app = [document(host, **methods)], App(server, host.url)
    _, page = await app.ask()
    assert (page["name"], page["publisher"]) == ("Chat", f"127.0.0.1:{host.port}")
    assert (await app.ask(redirect_uri="https://other.example/"))[0] == 400
    await app.tool(await app.refresh(await app.connect(owner)))
    [listed] = (await owner.call("member.credentials", subject="chat"))["items"]
    assert listed["app"]["document"] == host.url
    assert len(host.seen) == 1


async def test_a_bad_document_is_refused(server, host):
    app, script = App(server, host.url), "javascript:alert(1)"
    for answer, problem in [
        (document(host, client_id="https://other.example/client"), "not the URL"),
        (document(host, redirect_uris=[]), "redirect_uris"),
        (document(host, token_endpoint_auth_method="client_secret_post"), "`none`"),
        (document(host, padding="x" * 20_000), "bytes"),
        (web.Response(text="internal text"), "JSON object"),
        (web.Response(status=302, headers={"Location": "/other"}), "not followed"),
        (404, "404"),
        (document(host, redirect_uris=[script]), "must be HTTPS"),
    ]:
        host.script = [answer]
        status, page = await app.ask(redirect_uri=None)
        assert (status, list(page), host.script) == (400, ["problem"], [])
        assert problem in page["problem"]
        assert "internal" not in page["problem"]


async def test_the_guard_and_the_form_of_the_id_stop_a_fetch(server, host):
    async with AsyncExitStack() as stack:
        private = await Receiver().start(stack)
        ids = [private.url, private.url.replace("http", "https")]
        ids += [host.origin + tail for tail in ("", "/", "/a/../in", "/in#x")]
        for client_id in [*ids, host.url.replace("//", "//user@")]:
            assert (await App(server, client_id).ask())[0] == 400
        assert private.seen == host.seen == []


async def test_one_address_has_few_fetches_at_once(server, host):
    app, most = App(server, host.url), DOCUMENT_FETCHES.default
    host.script = [HANG] * most
    asking = asyncio.gather(*(app.ask() for _ in range(most)))
    for _ in range(most):
        await host.next()
    assert (await app.ask())[0] == 503
    host.released.set()
    await asking
