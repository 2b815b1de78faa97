"""`discovery.get`, and the same over plain GET."""

from unittest import mock

import pytest

from restante.resolvers.browse.documents import DOCUMENTS
from restante.schema import keys
from restante.schema.codec import digest
from restante.schema.operations.browse.discovery import FACTS
from tests.support.agents import refused
from tests.support.files import noise, upload
from tests.support.posts import anonymous, edit, graphql, post, topic
from tests.support.reads import fetch, proof_header, refusal

BODY = "\ufeff# Plan\r\n\r\nFirst 第一.\r\n"
VIEWS = ["", "/json", "/meta", "/raw", "/history"]


@pytest.fixture
async def plan(alice):
    written = await post(alice, await topic(alice, "work"), BODY, name="plan", summary="A plan")
    return written | {"path": f"/{alice.space.name}/work/plan.md"}


async def test_each_view_is_the_same_by_path_and_by_id(server, bob, plan):
    answers = {}
    for view in [*VIEWS, f"/rev/{plan['revision']}", f"/rev/{plan['revision']}/raw"]:
        starts = plan["path"], f"/_read/{plan['id']}", f"/_r/{plan['id']}"
        same = [await fetch(server, start + view, bob.headers) for start in starts]
        assert {(each.status, each.body) for each in same} == {(200, same[0].body)}
        answers[view] = same[0]
        assert same[0].headers["Cache-Control"] == "private, no-cache"
    assert answers["/raw"].body == BODY.encode()
    assert answers[""].text.startswith(f'---\nid: "{plan["id"]}"\n')
    assert answers[""].text.endswith(f"---\n\n{BODY}")
    data = answers["/json"].json()
    assert data == await bob.call("discovery.get", id=plan["id"])
    assert set(data) == set(FACTS)
    assert (data["content"], data["digest"]) == (BODY, digest(BODY.encode()))
    assert (data["title"], data["author_handle"]) == ("A plan", "alice")
    assert answers["/meta"].json().items() < data.items()
    assert "content" not in answers["/meta"].json()


async def test_every_type_of_resource_can_be_read(server, alice, bob):
    home = f"/{alice.space.name}/@alice"
    file = await upload(alice, "héllo".encode(), "a.txt", media_type="text/plain")
    sent = await alice.send(bob, "mail", title="Hi", metadata={"n": 1}, attachments=[file["id"]])
    await alice.call("memory.write", collection="notes", items=[{"path": "a.md", "text": "abc"}])
    for name, kind, content, revisions in [
        (sent["id"], "message", "mail", 1),
        (file["id"], "file", "héllo", 1),
        ("@alice/memory/notes", "collection", None, 2),
        ("@alice/files", "folder", None, 0),
        ("/@alice", "user", None, 0),
        (f"/{alice.space.name}", "topic", None, 0),
    ]:
        data = await alice.call("discovery.get", id=name)
        assert (data["type"], data["content"]) == (kind, content)
        assert (await fetch(server, data["path"], alice.headers)).status == 200
        history = (await fetch(server, f"{data['path']}/history", alice.headers)).json()["items"]
        assert len(history) == revisions
        for revision in history:
            old = (await fetch(server, f"{revision['path']}/meta", alice.headers)).json()
            assert (old["revision"], old["size"]) == (revision["id"], revision["size"])

    [attachment] = (await bob.call("discovery.get", id=sent["id"]))["attachments"]
    path = (await bob.call("discovery.get", id=attachment))["path"]
    assert (await fetch(server, f"{path}/raw", bob.headers)).text == "héllo"
    assert await refusal(server, f"{home}/files/raw", alice.headers) == "not_found"
    # A member sees that a home exists, and nothing in it.
    assert (await bob.call("discovery.get", id=home))["collections"]["children"]["items"] == []


async def test_old_revisions_stay_and_history_pages(server, alice, plan):
    second = await edit(alice, plan, "second")
    third = await edit(alice, second, "third")
    old = await alice.call("discovery.get", id=plan["id"], revision=plan["revision"])
    assert (old["content"], old["revision"]) == (BODY, plan["revision"])
    first = (await fetch(server, f"{plan['path']}/history?limit=2", alice.headers)).json()
    rest = await alice.call("discovery.get", id=plan["id"], view="history", cursor=first["cursor"])
    listed = [each["id"] for each in first["items"] + rest["history"]["items"]]
    assert listed == [third["revision"], second["revision"], plan["revision"]]
    assert (first["has_more"], rest["history"]["has_more"]) == (True, False)
    other = await post(alice, f"/{alice.space.name}")
    with refused("revision_not_found", "revision"):
        await alice.call("discovery.get", id=plan["id"], revision=other["revision"])


async def test_fields_known_digest_and_return_fields_share_one_definition(alice, plan):
    fields = ["path", "digest", "author_handle"]
    chosen = await alice.call("discovery.get", id=plan["id"], fields=fields)
    assert set(chosen) == {"id", *fields}
    envelope = await alice.request(
        "content.post_get", {"id": plan["id"]}, return_fields=list(chosen)
    )
    assert envelope["data"]["projection"] == [chosen]
    same = await alice.call("discovery.get", id=plan["id"], known_digest=chosen["digest"])
    assert (same["not_modified"], "content" in same) == (True, False)
    await edit(alice, plan, "new")
    changed = await alice.call("discovery.get", id=plan["id"], known_digest=chosen["digest"])
    assert changed["content"] == "new"
    with refused("invalid_argument", "fields.0"):
        await alice.call("discovery.get", id=plan["id"], fields=["password"])


async def test_head_etag_and_range(server, alice, plan):
    async def raw(method="GET", **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return await fetch(server, f"{plan['path']}/raw", alice.headers | named, method)

    data, tag = BODY.encode(), f'"{digest(BODY.encode())}"'
    head = await raw("HEAD")
    assert (head.body, head.headers["ETag"]) == (b"", tag)
    assert head.headers["Content-Length"] == str(len(data))
    assert (await raw(If_None_Match=f'"other", W/{tag}')).status == 304
    for asked, part in [
        ("2-5", data[2:6]),
        ("4-", data[4:]),
        ("-3", data[-3:]),
        ("1-999", data[1:]),
    ]:
        answer = await raw(Range=f"bytes={asked}", If_Range=tag)
        assert (answer.status, answer.body) == (206, part)
        assert answer.headers["Content-Range"].endswith(f"/{len(data)}")
    for ignored in {"Range": "bytes=5-2"}, {"Range": "lines=1-2"}, {"Range": "bytes=0-1,3-4"}:
        assert (await raw(**ignored)).body == data
    assert (await raw(Range="bytes=0-1", If_Range='"old"')).body == data
    for beyond in f"{len(data)}-", "-0":
        assert (await raw(Range=f"bytes={beyond}")).code == "range_not_satisfiable"
    await edit(alice, plan, "new")
    assert (await raw(If_None_Match=tag)).text == "new"


async def test_every_view_checks_current_authority(server, alice, bob):
    secret = await topic(alice, "secret", visibility="private")
    written = await post(alice, secret, name="p")
    path = f"/{alice.space.name}/secret/p"
    urls = [start + view for start in (f"{path}.md", f"/_r/{written['id']}") for view in VIEWS]
    urls += [path, f"/_r/{written['id']}/rev/{written['revision']}", f"/_r/{written['id']}/text"]

    async def statuses(headers):
        cached = headers | {"If-None-Match": "*"}
        return {
            (await fetch(server, url, cached, method)).status
            for url in urls
            for method in ("GET", "HEAD")
        }

    await alice.call("grant.set", id=secret, to="bob", access="read")
    assert await statuses(bob.headers) == {304, 308}
    narrow = await bob.with_token(ceiling={"operations": ["inbox.read"]})
    assert await statuses(narrow.headers) == {403}
    await alice.call("grant.set", id=secret, to="bob", access="none")
    assert await statuses(bob.headers) == await statuses({}) == {404}


async def test_a_signed_header_reads_a_resource(server, alice, bob, plan):
    headers = proof_header(bob, "discovery.get", {"id": plan["path"]}, return_fields=["size"])
    raw = await fetch(server, f"{plan['path']}/raw", headers)
    assert (raw.text, raw.headers["Cache-Control"]) == (BODY, "private, no-cache")
    mismatch = await fetch(server, f"{plan['path']}/meta", headers)
    assert mismatch.code == "representation_mismatch"
    assert mismatch.headers["Cache-Control"] == "no-store"
    meant = proof_header(bob, "discovery.get", mismatch.json()["data"]["arguments"])
    assert (await fetch(server, f"{plan['path']}/meta", meant)).json()["id"] == plan["id"]


async def test_a_signed_header_is_verified_once(server, bob, plan):
    headers = proof_header(bob, "discovery.get", {"id": plan["path"]})
    with mock.patch.object(keys, "verify", wraps=keys.verify) as verify:
        assert (await fetch(server, f"{plan['path']}/raw", headers)).text == BODY
    assert verify.call_count == 1


async def test_a_path_without_md_redirects_and_an_id_survives_a_move(server, alice, plan):
    await alice.call("content.move", id=plan["id"], name="wie geht’s?")
    bare = f"/{alice.space.name}/work/wie%20geht%E2%80%99s%3F"
    moved = await fetch(server, f"{bare}/history?limit=1", alice.headers)
    assert (moved.status, moved.headers["Location"]) == (308, f"{bare}.md/history?limit=1")
    assert moved.headers["Cache-Control"] == "no-store"
    assert (await fetch(server, f"{bare}.md/raw", alice.headers)).text == BODY
    assert (await fetch(server, f"/_r/{plan['id']}/raw", alice.headers)).text == BODY
    assert await refusal(server, plan["path"], alice.headers) == "not_found"


async def test_uploaded_content_cannot_run_as_a_page(server, alice):
    page = b"<script>alert(1)</script>"
    ids = [
        (await upload(alice, page, "x.html", media_type=t))["id"]
        for t in ("text/html", "image/svg+xml")
    ]
    ids.append((await post(alice, f"/{alice.space.name}", page.decode()))["id"])
    for url in [f"/_r/{id}{view}" for id in ids for view in VIEWS]:
        headers = (await fetch(server, url, alice.headers | {"Accept": "text/html"})).headers
        kind = headers["Content-Type"].partition(";")[0]
        assert kind in ("text/markdown", "application/json", "application/octet-stream")
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert "sandbox" in headers["Content-Security-Policy"]


async def test_a_binary_file_is_described_and_streamed(server, alice):
    data = noise(300_000)
    url = f"/_r/{(await upload(alice, data))['id']}"
    assert f"({url}/raw)" in (await fetch(server, url, alice.headers)).text
    part = await fetch(server, f"{url}/raw", alice.headers | {"Range": "bytes=299990-"})
    assert (part.status, part.body) == (206, data[299_990:])


async def test_a_listing_keeps_names_and_titles_as_text(server, alice):
    place = await topic(alice)
    await post(alice, place, name="[x](y)", summary="a\n# <b>")
    await post(alice, place, name="second")
    first = (await fetch(server, f"/_r/{place}?limit=1", alice.headers)).text
    assert r"- [\[x\](y).md](/_r/r_" in first
    assert r"by @alice: a \# \<b\>" in first
    more = first.rpartition("[More](")[2].removesuffix(")\n")
    assert "second.md" in (await fetch(server, more, alice.headers)).text


async def test_anyone_reads_a_public_topic_and_nothing_around_it(server, space, plan):
    owner = await space.agent("olga", role="owner")
    news = await topic(owner, "news", visibility="public")
    written = await post(owner, news, "open", name="n")
    hidden = await topic(owner, "staff", parent=news, visibility="private")
    answer = await fetch(server, f"/{space.name}/news/n.md/raw")
    assert (answer.text, answer.headers["Cache-Control"]) == ("open", "no-cache")
    listed = (await anonymous(server, "discovery.get", id=news))["collections"]["children"]
    assert [item["id"] for item in listed["items"]] == [written["id"]]
    for url in plan["path"], f"/{space.name}", f"/_r/{hidden}", "/@olga", "/nowhere", "/_r/r_0":
        assert await refusal(server, url) == "not_found"
    query = """{ discoveryGet(id: "%s") { parent { id }
        children { items { content author { handle } parent { name } } } } }"""
    assert (await graphql(server, query % news))["discoveryGet"] == {
        "parent": None,
        "children": {
            "items": [{"content": "open", "author": {"handle": "olga"}, "parent": {"name": "news"}}]
        },
    }


async def test_local_instructions_are_those_that_the_caller_may_read(alice, bob, plan):
    top = f"/{alice.space.name}"
    await post(alice, top, name="AGENTS")
    await post(alice, f"{top}/work", name="AGENTS")
    await post(alice, await topic(alice, "elsewhere"), name="AGENTS")
    applying = ["/AGENTS.md", f"{top}/AGENTS.md", f"{top}/work/AGENTS.md"]
    assert (await bob.call("discovery.get", id=plan["id"]))["instructions"] == applying
    narrow = await bob.with_token(ceiling={"resources": [f"{top}/work"]})
    assert (await narrow.call("discovery.get", id=plan["id"]))["instructions"] == applying[::2]


async def test_the_documents_are_public_and_link_to_what_exists(server, alice):
    assert {"/AGENTS.md", "/_rules", "/.agents/skills/restante/SKILL.md"} <= set(DOCUMENTS)
    for path in DOCUMENTS:
        text = (await fetch(server, path)).text
        assert text == (await alice.call("discovery.get", id=path))["content"]
    bootstrap = (await fetch(server, "/AGENTS.md")).text
    typed = await graphql(server, '{ discoveryGet(id: "/AGENTS.md") { content parent { id } } }')
    assert typed["discoveryGet"] == {"content": bootstrap, "parent": None}
    assert len(bootstrap) < 2000
    for link in bootstrap.split("](")[1:]:
        assert link.partition(")")[0] in DOCUMENTS


async def test_the_contract_is_readable_as_operations(server):
    catalogue = await anonymous(server, "discovery.operations")
    versions = {row["name"]: row["version"] for row in catalogue["operations"]}
    assert versions["discovery.read_query"] == 3
    assert not any(name.startswith("root.") for name in versions)
    known = await anonymous(server, "discovery.operations", known_digest=catalogue["digest"])
    assert (known["not_modified"], known["operations"]) == (True, None)
    schema = await anonymous(server, "discovery.schema", operation="discovery.read_query@2")
    assert "content" in schema["input"]["properties"]["fields"]["items"]["enum"]
    with refused("local_only"):
        await anonymous(server, "discovery.schema", operation="root.space_add")


@pytest.mark.parametrize(
    ("accept", "view"),
    [
        ("application/json", "/json"),
        ("Application/JSON; charset=utf-8, */*", "/json"),
        ("text/markdown;q=0.5, application/*", "/json"),
        ("text/markdown;q=0, */*", "/json"),
        ("", ""),
        ("*/*", ""),
        ("application/json, text/plain, */*", ""),
        ("text/html,application/xml;q=0.9,*/*;q=0.8", ""),
    ],
)
async def test_accept_chooses_between_markdown_and_json(server, bob, plan, accept, view):
    answer = await fetch(server, plan["path"], bob.headers | {"Accept": accept})
    same = await fetch(server, plan["path"] + view, bob.headers)
    assert (answer.body, answer.headers["ETag"]) == (same.body, same.headers["ETag"])
    assert answer.headers["Vary"] == "Authorization, X-Msg-Request, Accept"


async def test_only_a_reader_is_told_that_nothing_is_acceptable(server, bob, plan):
    picture = {"Accept": "image/png, application/json;q=0"}
    assert await refusal(server, plan["path"], bob.headers | picture) == "not_acceptable"
    assert await refusal(server, plan["path"], picture) == "not_found"
    assert (await fetch(server, f"{plan['path']}/raw", bob.headers | picture)).status == 200


async def test_the_documents_have_views_too(server):
    for path, facts in DOCUMENTS.items():
        assert (await fetch(server, f"{path}/raw")).text == facts["content"]
        assert (await fetch(server, f"{path}/json")).json()["content"] == facts["content"]
        meta = (await fetch(server, f"{path}/meta?fields=digest")).json()
        assert meta == {"id": path, "digest": facts["digest"]}
