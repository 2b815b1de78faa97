"""An app that signs in with OAuth, step by step, and the person who answers its consent page."""

import hashlib
import html
import json
import re
import secrets
from dataclasses import dataclass, field

from yarl import URL

from restante.app.mcp.toolbox import WHOLE_ENVELOPE
from restante.schema.codec import b64
from tests.support.agents import unwrap
from tests.support.newcomers import signed

CALLBACK = "https://chat.example/callback"


async def open_page(server, url):
    """The status of the consent page, and what the server put in it."""
    async with server.http.get(URL(str(url), encoded=True), allow_redirects=False) as page:
        [content] = re.findall(r'data-content="([^"]*)"', await page.text())
        return page.status, json.loads(html.unescape(content))


async def approve(person, request, handle="chat", create=True, **choices):
    """Gives the URL to which the browser goes. The person signs with a key."""
    arguments = {"request": request, "handle": handle, "create": create, **choices}
    return URL((await signed(person, "oauth.approve", arguments))["redirect"])


async def register(server, **metadata):
    given = {"client_name": "Chat", "redirect_uris": [CALLBACK]} | metadata
    given.setdefault("token_endpoint_auth_method", "none")
    async with server.http.post("/-/oauth/register", json=given) as answer:
        return await answer.json()


def _given(fields):
    return {name: value for name, value in fields.items() if value is not None}


@dataclass
class App:
    server: object
    client_id: str
    redirect_uri: str = CALLBACK
    verifier: str = field(default_factory=lambda: secrets.token_urlsafe(32))

    @classmethod
    async def registered(cls, server, **metadata):
        return cls(server, (await register(server, **metadata))["client_id"])

    def authorization_url(self, **changes):
        query = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": self.redirect_uri,
            "state": "a b&c",
            "code_challenge": b64(hashlib.sha256(self.verifier.encode()).digest()),
            "code_challenge_method": "S256",
            "resource": f"{self.server.url}/-/mcp/agent",
        }
        return URL("/-/oauth/authorize").with_query(_given(query | changes))

    async def ask(self, **changes):
        return await open_page(self.server, self.authorization_url(**changes))

    async def request(self, **changes):
        return (await self.ask(**changes))[1]["request"]

    async def code(self, person, **choices):
        return (await approve(person, await self.request(), **choices)).query["code"]

    async def post(self, endpoint, headers=None, **form):
        form = _given({"client_id": self.client_id} | form)
        path = f"/-/oauth/{endpoint}"
        async with self.server.http.post(path, data=form, headers=headers) as answer:
            assert answer.headers["Cache-Control"] == "no-store"
            return await answer.json(content_type=None)

    async def redeem(self, code, **changes):
        form = {"code": code, "code_verifier": self.verifier, "redirect_uri": self.redirect_uri}
        return await self.post("token", grant_type="authorization_code", **form | changes)

    async def connect(self, person, **choices):
        return await self.redeem(await self.code(person, **choices))

    async def refresh(self, tokens, **changes):
        form = {"refresh_token": tokens["refresh_token"]} | changes
        return await self.post("token", grant_type="refresh_token", **form)

    async def tool(self, tokens, name="whoami", /, **arguments):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        call["params"] = {"name": name, "arguments": arguments, "_meta": {WHOLE_ENVELOPE: True}}
        headers = {"Authorization": f"Bearer {tokens['access_token']}"}
        async with self.server.http.post("/-/mcp/agent", json=call, headers=headers) as answer:
            body = await answer.json()
        return unwrap(body if answer.status == 401 else body["result"]["structuredContent"])
