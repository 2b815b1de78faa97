"""From the first 401 to the first tokens, and all that must not get that far."""

from dataclasses import replace

import aiohttp
import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from yarl import URL

from tests.mcp.test_protocol import PING
from tests.support.agents import refused
from tests.support.apps import CALLBACK, App, approve, open_page, register


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@pytest.mark.parametrize("method", ["none", "client_secret_post", "client_secret_basic"])
async def test_the_sdk_signs_in_sends_and_refreshes(server, owner, alice, method):
    answers, storage, url = [], Storage(), f"{server.url}/-/mcp/agent"

    async def browse(page):
        _, content = await open_page(server, URL(page, encoded=True).relative())
        answers.append(await approve(owner, content["request"]))

    async def callback():
        return AuthorizationCodeResult(**answers[-1].query)

    metadata = OAuthClientMetadata(
        client_name="SDK", redirect_uris=[CALLBACK], token_endpoint_auth_method=method, scope="x"
    )
    auth = OAuthClientProvider(url, metadata, storage, browse, callback)
    async with (
        httpx2.AsyncClient(auth=auth, trust_env=False, verify=False) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        first = storage.tokens
        auth.context.token_expiry_time = 1
        letter = {"to": ["alice"], "body": "hi", "request_id": "one"}
        assert not (await client.call_tool("send", letter)).is_error
    assert storage.tokens.refresh_token != first.refresh_token
    assert len(answers) == 1
    assert [item["message"]["sender"]["handle"] for item in await alice.inbox()] == ["chat"]


@pytest.mark.parametrize("method", ["ping", "tools/list", "tools/call"])
async def test_a_missing_or_bad_token_gets_401_with_the_way_to_sign_in(server, alice, method):
    ended = await alice.with_token()
    await ended.call("identity.revoke", credential_id=ended.credential_id)
    message = PING | {"method": method, "params": {"name": "whoami"}}
    metadata = f"{server.url}/.well-known/oauth-protected-resource/-/mcp/agent"
    for header, code in [
        (None, "authentication_required"),
        ("Basic eDp5", "authentication_required"),
        ("Bearer", "invalid_token"),
        ("Bearer oat_AAAA", "invalid_token"),
        (f"Bearer {ended.token}", "credential_revoked"),
    ]:
        headers = {"Authorization": header} if header else {}
        async with server.http.post("/-/mcp/agent", json=message, headers=headers) as answer:
            assert (answer.status, (await answer.json())["error"]["code"]) == (401, code)
            reason = ', error="invalid_token"' if header else ""
            expected = f'Bearer resource_metadata="{metadata}"{reason}'
            assert answer.headers["WWW-Authenticate"] == expected
    narrow = await alice.with_token(ceiling={"operations": ["inbox.read"]})
    async with server.http.post("/-/mcp/agent", json=message, headers=narrow.headers) as answer:
        assert answer.status == 200


async def test_the_answer_has_state_and_issuer_and_keeps_the_apps_query(server, owner):
    uri = f"{CALLBACK}?tab=2"
    app = replace(await App.registered(server, redirect_uris=[uri]), redirect_uri=uri)
    _, page = await app.ask(redirect_uri=None, resource=None, scope="anything")
    assert (page["name"], page["destination"], page["publisher"]) == ("Chat", "chat.example", None)
    common = {"tab": "2", "state": "a b&c", "iss": server.url}
    assert dict(URL(page["back"]).query) == common | {"error": "access_denied"}
    query = dict((await approve(owner, page["request"])).query)
    assert "access_token" in await app.redeem(query.pop("code"))
    assert query == common


@pytest.mark.parametrize(
    "uri",
    [
        *("http://chat.example/", "http://localhost.example/", "http://127.0.0.1@chat.example/"),
        *("https://trusted.example@chat.example/", "https://chat.example/#x", "file:///etc/passwd"),
        *("javascript:alert(1)", "javascript://a.b/%0aalert(1)", "data:text/html,x", "ms-msdt:/x"),
        "https://chat.example/" + "x" * 2000,
    ],
    ids=lambda uri: uri[:40],
)
async def test_an_unsafe_redirect_cannot_be_registered(server, uri):
    assert (await register(server, redirect_uris=[CALLBACK, uri]))[
        "error"
    ] == "invalid_redirect_uri"


async def test_a_registration_is_bounded_and_its_name_is_one_plain_line(server):
    assert (await register(server, client_name="x" * 20_000))["error"][
        "code"
    ] == "request_too_large"
    assert (await register(server, redirect_uris=None))["error"] == "invalid_redirect_uri"
    app = await App.registered(server, client_name='"><b>\u202eA\x00\r\nB' + "é" * 500)
    assert (await app.ask())[1]["name"] == '"><b>A B' + "é" * 92


@pytest.mark.parametrize(
    ("own", "asked", "shown"),
    [
        ("http://localhost/cb", "http://localhost:5123/cb", "localhost:5123"),
        ("http://[::1]:1/cb", "http://[::1]:2/cb", "[::1]:2"),
        ("http://127.0.0.1:33418", "http://127.0.0.1:33419", "127.0.0.1:33419"),
        ("cursor://anysphere.cursor-mcp/cb", "cursor://anysphere.cursor-mcp/cb", "cursor:"),
        ("com.example.app:/cb", "com.example.app:/cb", "com.example.app:"),
        ("https://ch\u0430t.example/", "https://ch\u0430t.example/", "xn--cht-7cd.example"),
        ("http://localhost/cb", "http://localhost:5123/other", None),
        ("http://localhost/cb", "http://127.0.0.1/cb", None),
        *[(CALLBACK, CALLBACK + tail, None) for tail in ("/", "?x=1", "/../evil", "#x")],
        (CALLBACK, "https://chat.example:444/callback", None),
        (CALLBACK, "https://chat.example.evil.example/callback", None),
    ],
)
async def test_only_the_apps_own_redirects_pass(server, owner, own, asked, shown):
    app = replace(await App.registered(server, redirect_uris=[own]), redirect_uri=asked)
    status, page = await app.ask()
    assert (status, page.get("destination")) == (200 if shown else 400, shown)
    if shown:
        assert "access_token" in await app.connect(owner)
    else:
        assert list(page) == ["problem"]


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"resource": "https://other.example/-/mcp/agent"}, "invalid_target"),
        ({"resource": "http://["}, "invalid_target"),
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"state": "x" * 3000}, "invalid_request"),
        ({"client_id": "app_AAAA"}, None),
        ({"client_id": None}, None),
    ],
)
async def test_a_bad_request_gets_a_page_and_never_a_redirect(server, app, changes, error):
    status, page = await app.ask(**changes)
    assert (status, "request" in page) == (400, False)
    back = URL(page.get("back", "")).query
    assert (back.get("error"), back.get("iss")) == (error, error and server.url)


async def test_a_code_needs_its_verifier_redirect_resource_and_client(server, owner, app):
    code, other = await app.code(owner), await App.registered(server)
    for changes, error in [
        ({"code_verifier": other.verifier}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"redirect_uri": CALLBACK + "2"}, "invalid_request"),
        ({"redirect_uri": None}, "invalid_request"),
        ({"resource": f"{server.url}/-/mcp"}, "invalid_target"),
        ({"client_id": other.client_id}, "invalid_grant"),
        ({"client_id": "https://chat.example/client.json"}, "invalid_grant"),
        ({"client_id": "nobody"}, "invalid_client"),
    ]:
        assert (await app.redeem(code, **changes))["error"] == error, changes
    for wrong in code[:-4], "é", await app.request():
        assert (await app.redeem(wrong))["error"] == "invalid_grant"
    tokens = await app.redeem(code, resource=f"{server.url.upper()}/-/mcp/agent/")
    assert (await app.tool(tokens))["handle"] == "chat"


async def test_a_client_with_a_secret_must_show_it(server, owner):
    client = await register(server, token_endpoint_auth_method="client_secret_basic")
    app = App(server, client["client_id"])
    code = await app.code(owner)
    for secret, expected in ("wrong", "error"), (client["client_secret"], "access_token"):
        headers = {"Authorization": aiohttp.encode_basic_auth(app.client_id, secret)}
        assert expected in await app.redeem(code, headers=headers)


async def test_a_reused_code_ends_the_app_but_only_with_its_verifier(owner, app):
    code = await app.code(owner)
    tokens = await app.redeem(code)
    assert (await app.redeem(code, code_verifier="x" * 43))["error"] == "invalid_grant"
    await app.tool(tokens)
    assert (await app.redeem(code))["error"] == "invalid_grant"
    with refused("credential_revoked"):
        await app.tool(tokens)
