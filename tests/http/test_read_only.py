"""Nothing outside /-/ changes state, whatever the route and the method."""

import asyncio
import json
import re
from itertools import product
from urllib.parse import quote

import asyncpg
import pytest

from restante.app.server import application as server_module
from restante.schema.codec import b64
from tests.support.agents import Space
from tests.support.files import upload
from tests.support.posts import post, topic
from tests.support.reads import fetch, proof_header

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "TRACE")
LETTER = {"to": ["olga"], "body": "This must never be sent."}
MUTATION = 'mutation { messageSend(requestId: "m", input: {to: ["olga"], body: "no"}) { id } }'
# The search index follows from the feed, and a search may help it to catch up. The
# traffic counts follow from it too, in the background.
DERIVED = re.compile("search_.*|traffic.*")


async def snapshot(server):
    """Every row of every table, and every blob."""
    connection = await asyncpg.connect(server.settings.database_url)
    tables = await connection.fetch("select tablename from pg_tables where schemaname = 'public'")
    state = {
        name: sorted(row for (row,) in await connection.fetch(f"select t::text from {name} t"))
        for (name,) in tables
        if not DERIVED.fullmatch(name)
    }
    await connection.close()
    # The lease on the blob store is renewed in the background.
    state["server_state"] = [row for row in state["server_state"] if "renewed_at" not in row]
    blobs = server.executor.services.blobs.list_blobs()
    return state | {"blobs": sorted([blob.key async for blob in blobs])}


async def furnish(owner):
    """Fill a space, and give what may stand in a route's placeholders."""
    news = await topic(owner, "news", visibility="public")
    await owner.call("discussion.follow", id=news)
    posts = [await post(owner, news, "A narwhal.\n\nMore.", name=name) for name in "ab"]
    file = await upload(owner, b"bytes")
    sent = await owner.send(owner, attachments=[file["id"]])
    await owner.call("memory.write", collection="notes", items=[{"path": "a", "text": "b"}])
    resources = [posts[0]["id"], file["id"], sent["id"], "@olga/memory/notes"]
    resources += ["main/news/a.md", "main/news/a", "main/news", "main/news/code.git"]
    views = ["", "/json", "/meta", "/raw", "/history", f"/rev/{posts[0]['revision']}"]
    return [
        *(resource + view for resource, view in product(resources, views)),
        (await owner.call("discovery.read_query", parent=news, limit=1))["cursor"],
        (await owner.call("discovery.read_segment", id=posts[0]["id"], max_bytes=4))["cursor"],
        (await owner.call("discovery.query_save", query={"parent": news}))["id"],
        (await owner.call("communication.sync"))["sync_cursor"],
        *("tag", "narwhal", "message.send", "0", "0" * 64),
    ]


def urls_of(resource, samples):
    """The URLs of a route with the samples in its placeholders."""
    info = resource.get_info()
    if "pattern" not in info:
        return [resource.canonical]
    names = list(info["pattern"].groupindex)
    filled = (
        info["formatter"].format_map(dict(zip(names, values, strict=True)))
        for values in product(samples, repeat=len(names))
    )
    urls = [url for url in filled if info["pattern"].fullmatch(url)]
    assert urls, f"No sample fits {resource.canonical}. Have `furnish` give one."
    return urls[:: len(urls) // len(samples) + 1]


async def try_everything(owner, url, methods):
    """Ask in every way that could be mistaken for a write. Gives the statuses."""
    packet = owner.packet("message.send", LETTER)
    call = "mutation($p: JSON!) { call(packet: $p) }"
    bodies = [
        packet,
        {"request_id": "short", "arguments": LETTER},
        {"query": MUTATION},
        {"query": call, "variables": {"p": packet}},
    ]
    attempts = [(url, owner.headers, {"json": body}) for body in bodies]
    attempts += [(url, {}, {}), (url, proof_header(owner, "message.send", LETTER), {})]
    for query in f"query={quote(MUTATION)}", "terms=narwhal":
        attempts.append((f"{url}?{query}", owner.headers, {}))
    statuses = set()
    for method in methods:
        for target, headers, options in attempts:
            answer = await fetch(owner.server, target, headers, method, **options)
            statuses.add(answer.status)
            assert answer.status < 500, (method, target, answer.text)
            assert not answer.headers.get("Location", "").startswith("/-/")
            if answer.status == 405 and "Allow" in answer.headers:  # it reached no handler
                break
    return statuses


@pytest.mark.slow
async def test_no_route_outside_the_dash_changes_state(new_server, monkeypatch):
    # Without background work, whatever changes was changed by a request.
    monkeypatch.setattr(server_module, "run_background", lambda executor: asyncio.Event().wait())
    server = await new_server()
    owner = await (await Space.add(server, "main")).agent("olga", role="owner")
    samples = await furnish(owner)
    written = b64(json.dumps(owner.packet("message.send", LETTER)).encode())
    before, answered = await snapshot(server), set()
    for resource in server_module.create_app(server.executor, {}).router.resources():
        if not resource.canonical.startswith("/-/"):
            for url in urls_of(resource, samples):
                if 200 in await try_everything(owner, url, METHODS):
                    answered.add(resource.canonical)
    await try_everything(owner, f"/-/g/message.send/j/{written}", set(METHODS) - {"GET"})
    assert await snapshot(server) == before
    assert answered >= {"/{path}", "/_read/{id_and_view}", "/_r/c/{cursor}", "/_r/q/{id}", "/_i"}

    assert (await fetch(server, f"/-/g/message.send/j/{written}")).status == 200
    assert await snapshot(server) != before


@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_old_aliases_do_not_exist(server, alice, method):
    packet = alice.packet("message.send", {"to": ["alice"], "body": "no"})
    written = b64(json.dumps(packet).encode())
    for path in [
        *("/!", "/!message.send", "/!/message.send", "/~", "/~message.send", "/mcp", "/mcp/raw"),
        *("/run", f"/run/j/{written}", f"/run/gz/{written}", "/-/run", "/-/nothing", "/_nothing"),
        "/.well-known/openid-configuration",
    ]:
        answer = await fetch(server, path, {"Authorization": "Bearer stale"}, method, json=packet)
        assert (answer.status, "WWW-Authenticate" in answer.headers) == (404, False), path
    assert await alice.inbox() == []


def test_the_tree_leaves_git_its_paths():
    resources = server_module.create_app(None, {}).router.resources()
    [tree] = [each.get_info()["pattern"] for each in resources if each.canonical == "/{path}"]
    assert tree.fullmatch("/main/@alice/code.git")
    for tail in "info/refs", "git-upload-pack", "info/lfs/objects/batch":
        assert not tree.fullmatch(f"/main/@alice/code.git/{tail}")
