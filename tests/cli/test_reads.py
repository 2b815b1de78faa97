"""`msg read`, `get`, `ls`, `history` and `query`, and the typed client behind them."""

import json

from restante.app.client import AsyncClient
from tests.support.cli import msg  # noqa: F401
from tests.support.files import upload
from tests.support.posts import edit, post, topic

# ruff: noqa: F811


async def test_read_takes_any_id_or_path(msg, alice):
    msg.add_profile(alice)
    place = await topic(alice, "work")
    first = await post(alice, place, "one\r\n\x1b[2J", name="plan", summary="a\nb")
    second = await edit(alice, first, "two")
    path = f"/{alice.space.name}/work/plan.md"
    assert "  | two\n" in (await msg("read", path)).ok().out
    old = ("read", first["id"], "--revision", first["revision"])
    assert (await msg(*old, "--body")).stdout == b"one\r\n\x1b[2J"
    assert "\x1b" not in (await msg(*old)).ok().out
    assert path in (await msg("read", place)).ok().out
    assert (await msg("read", "/_rules", "--body")).out.startswith("# Rules")
    assert "| # Restante" in (await msg("read", "/AGENTS.md")).ok().out
    file = (await upload(alice, b"\xff"))["id"]
    assert f"msg download {file}" in (await msg("read", file)).ok().out
    assert "[not_text]" in (await msg("read", file, "--body")).err
    assert "[not_found]" in (await msg("read", "/nowhere")).err

    assert await msg.json("get", path, "--fields", "size") == {"id": first["id"], "size": 3}
    assert f"revision: {second['revision']}" in (await msg("get", path)).ok().out
    lines = (await msg("history", path)).ok().out.splitlines()
    assert [line.split()[0] for line in lines] == [second["revision"], first["revision"]]


async def test_ls_and_query(msg, alice):
    msg.add_profile(alice)
    place = await topic(alice, "work")
    posts = [await post(alice, place, name=name) for name in "ba"]
    await alice.call("discussion.reply", target={"id": posts[0]["id"]}, body="re", name="c")
    assert f"/{alice.space.name}/work" in (await msg("ls")).ok().out
    first = (await msg("ls", place, "--sort", "name", "--reverse", "--limit", 2)).ok().out
    rest = (await msg("ls", "--cursor", first.split()[-1])).ok().out
    assert first.index("c.md") < first.index("b.md") and "a.md" not in first and "a.md" in rest
    assert [i["name"] for i in (await msg.json("ls", posts[0]["id"], "--replies"))["items"]] == [
        "c.md"
    ]

    query = json.dumps({"parent": place, "fields": ["name"], "limit": 1})
    assert (await msg("query", "save", query, "--name", "mine")).ok().out.startswith("/_r/q/q_")
    for given in query, "mine":
        page = await msg.json("query", "run", given)
        following = await msg.json("query", "run", given, "--cursor", page["cursor"])
        assert [p["items"][0]["name"] for p in (page, following)] == ["b.md", "a.md"]
    assert "mine" in (await msg("query", "list")).ok().out
    assert (await msg("query", "delete", "mine")).out == "Deleted mine.\n"


async def test_the_client_gives_records(server, alice):
    written = await post(alice, await topic(alice), "text")
    async with AsyncClient(server.url, token=alice.token) as client:
        chosen = await client.discovery_get(id=written["id"], fields=["content"])
        assert (chosen.content, chosen.path) == ("text", None)
        page = await client.discovery_read_query(type="topic", expand={"children": {"limit": 1}})
        assert page.items[-1].collections.children.items[0].id == written["id"]


async def test_commands_take_names_alike(msg, alice, bob):
    msg.add_profile(alice)
    place = await topic(alice, "r_and_d")
    made = await post(alice, place, "text", name="plan")
    upload = ("upload", "-", "--name", "a.txt", "--folder", "r_and_d")
    file = "r_and_d/" + (await msg.json(*upload, stdin=b"a"))["id"]
    assert await msg.json("ls", "r_and_d") == await msg.json("ls", place)
    for words in (["read"], ["get"], ["history"], ["replies"], ["inbox", "--thread"]):
        by_id = await msg.json(*words, made["id"])
        assert await msg.json(*words, "r_and_d/plan.md") == by_id
    await msg.json("share", "create", "r_and_d/plan.md")
    await msg.json("reply", "r_and_d/plan.md", "re", "--attach", file)
    await msg.json("download", file, msg.config)
    await msg.json("consumer", "create", "narrow", "--resources", "r_and_d")
    await msg.json("token", "create", "--resources", "r_and_d")
    by_token = {"MSG_TOKEN": bob.token, "MSG_SERVER": bob.server.url}
    assert (await msg.json("get", "r_and_d", env=by_token))["id"] == place
    assert (await msg("archive", "")).code == 2


async def test_read_takes_a_memory_hit(msg, alice):
    msg.add_profile(alice)
    await alice.call("memory.write", collection="notes", items=[{"path": "a/b", "text": "needle"}])
    [hit] = (await msg.json("search", "needle"))["items"]
    assert (await msg("read", hit["path"])).out == "  | needle\n"
    assert (await msg("read", hit["id"], "--body")).out == "needle"
    assert (await msg("read", hit["id"] + "c")).code == 4
    file = await alice.call("file.upload", name="a", text="a", folder="@alice/memory/notes")
    assert (await msg.json("read", f"@alice/memory/notes/{file['id']}"))["id"] == file["id"]
