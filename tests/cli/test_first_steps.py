"""The mistakes and guesses of somebody who is new, and where each one leads."""

import pytest

from restante.schema.core.errors import RestanteError
from tests.support.cli import msg as msg


@pytest.mark.parametrize(
    ("accept", "path"), [("text/html,*/*;q=0.8", "/_console"), ("*/*", "/AGENTS.md")]
)
async def test_the_servers_own_url_leads_somewhere(server, accept, path):
    async with server.http.get("/", headers={"Accept": accept}) as answer:
        assert (answer.status, answer.url.path.rstrip("/")) == (200, path)


async def test_a_guessed_route_points_at_the_real_ones(server):
    async with server.http.post("/graphql", json={"query": "{ __typename }"}) as answer:
        assert "/_transports" in (await answer.json())["error"]["message"]


async def test_a_guessed_field_is_answered_with_the_real_ones(server, alice):
    with pytest.raises(RestanteError, match="The fields are to, body, "):
        await alice.call("message.send", to=["alice"], text="Hello")
    flat = {"to": ["alice"], "body": "Hello"}
    async with server.http.post("/-/p/message.send", json=flat, headers=alice.headers) as answer:
        assert "request_id, arguments" in (await answer.json())["error"]["message"]


async def test_a_body_without_quotes_is_refused_with_the_remedy(msg, alice, bob):
    msg.add_profile(alice)
    refusal = await msg("send", "bob", "hello", "there")
    assert (refusal.code, "in quotes" in refusal.err) == (2, True)
    assert await bob.inbox() == []


async def test_upload_prints_the_id_alone(msg, alice, tmp_path):
    msg.add_profile(alice)
    (tmp_path / "my notes.txt").write_text("Hello")
    id = (await msg("upload", tmp_path / "my notes.txt")).ok().out.removesuffix("\n")
    assert (await alice.call("file.read", id=id))["text"] == "Hello"


@pytest.mark.parametrize("group", [(), ("memory",), ("admin",)])
async def test_help_cuts_no_summary_short(msg, group):
    listed = (await msg(*group, "--help")).ok().out.partition("\n")[2]
    assert "..." not in listed
