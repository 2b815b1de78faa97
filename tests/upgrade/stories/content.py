import random
from unicodedata import normalize

from restante.schema.codec import b64, digest
from restante.schema.operations.content_post import revision_statement
from tests.upgrade.agents import refused
from tests.upgrade.stories.mail import AWKWARD

COMPOSED = "café"
DECOMPOSED = normalize("NFD", COMPOSED)


def fetch(agent, path):
    with agent.client.http("GET", path) as response:
        assert response.status == 200, response.read()
        return response.read()


def files(space):
    [lou] = space.agents("lou")
    data = random.Random(space.name).randbytes(3000)

    def put(transfer, start):
        part = data[start : start + 1000]
        lou("transfer.part_put", **transfer, offset=start, data=b64(part), digest=digest(part))

    def upload(name, *starts, size=None):
        opened = lou("transfer.open", direction="upload", name=name, size=size)
        transfer = {"transfer_id": opened["transfer_id"]}
        for start in starts:
            put(transfer, start)
        return transfer

    def seal(transfer):
        return lou("transfer.seal", **transfer, final_size=3000, final_digest=digest(data))["file"]

    sealed = seal(upload("sealed.bin", 0, 1000, 2000))
    unfinished = upload("unfinished.bin", 1000, size=3000)
    lou("transfer.cancel", **upload("cancelled.bin", 0))
    download = lou("transfer.open", direction="download", target={"id": sealed["id"]})[
        "transfer_id"
    ]
    text = lou.upload("long.txt", "A line.\n" * 1000)
    part = lou("discovery.read_segment", id=text["id"], max_bytes=1024)
    lou.remember("discovery.read_segment", cursor=part["cursor"])
    lou.remember_pages("file.list")
    lou.remember_pages("transfer.status", **unfinished)
    yield
    put(unfinished, 0)
    put(unfinished, 2000)
    for file in (sealed, seal(unfinished)):
        assert fetch(lou, f"/_files/{file['id']}") == data
    assert lou("transfer.part_get", transfer_id=download, offset=0, length=9)["data"] == b64(
        data[:9]
    )
    assert b"A line." in fetch(lou, part["next"])


def posts(space):
    mia, ned = space.agents("mia", "ned")
    topic = mia("content.topic_create", name="plans", visibility="members")["id"]
    accented = mia("content.topic_create", name=DECOMPOSED)["id"]
    hidden = mia("content.topic_create", name="hidden", visibility="private")["id"]
    public = space.owner("content.topic_create", name="news", visibility="public")["id"]
    space.owner("content.post_create", parent=public, name="today.md", body=space.name)
    for id in (topic, accented):
        ned("discussion.follow", id=id)
    menu = mia("content.post_create", parent=accented, name=f"{DECOMPOSED}.md", body="Soup.")
    mia("content.tags_set", {menu["id"]: menu["generation"]}, id=menu["id"], tags=[DECOMPOSED])
    versioned = []

    def write(agent, operation, generations=None, **arguments):
        result = agent(operation, generations, **arguments)
        versioned.append((agent, space.last_write, result))
        return result

    def edit(post, body, version=""):
        expected = {post["id"]: post["generation"]}
        arguments = {"id": post["id"], "expected_revision": post["revision"], "body": body}
        return write(mia, f"content.post_edit{version}", expected, **arguments)

    for version in ("", "@2"):
        first = write(mia, f"content.post_create{version}", parent=topic, body="A draft.")
        edited = edit(first, AWKWARD, version)
        target = {"id": first["id"], "revision": edited["revision"]}
        write(ned, f"discussion.reply{version}", target=target, body="Agreed.")
        ned("discussion.bookmark", id=first["id"])
        ned(
            "discovery.query_save", name=f"plans{len(version)}", query={"parent": topic, "limit": 1}
        )
    mia("discussion.reply", target=target, body="Thanks.")
    for agent in (space.owner, ned):
        agent("discussion.ack", target=target, digest=digest(AWKWARD.encode()))
    ids = {"resource_id": f"r_{digest(topic.encode())[-32:]}", "revision_id": f"v_{topic[-32:]}"}
    ids["content_created_at"] = "2027-01-01T00:00:00.000000Z"
    author = mia("identity.whoami")["subject"]
    statement = revision_statement(
        **ids, previous=None, author=author, digest=digest(b"Signed."), summary=None
    )
    signature = vars(mia.identity["key"].sign("revision", statement))
    mia("content.post_create", parent=topic, body="Signed.", content_signature=signature, **ids)
    old = mia("content.post_create", parent=topic, body="Outdated.")
    mia("content.archive", {old["id"]: old["generation"]}, id=old["id"])
    for name in ("content.post_revisions", "discussion.acks", "discussion.replies"):
        mia.remember_pages(name, id=first["id"])
    for name in ("discussion.bookmarks", "discussion.following", "discovery.query_list"):
        ned.remember_pages(name)
    for version in ("", "@2", "@3"):
        ned.remember_pages(f"discovery.read_query{version}", parent=topic)
    ned.remember_pages("inbox.read")
    ned.remember_pages("content.topics")
    ned.remember_pages("content.posts", id=topic)
    ned.remember_pages("discovery.get", id=topic)
    ned.remember_pages("discovery.get", id=first["id"], view="history")
    ned.remember("discovery.query_run", id="plans0")
    ned.remember("content.post_revisions", id=ids["resource_id"])
    ned.remember("content.post_get", id=old["id"])
    mia.remember("inbox.read")
    yield
    for agent, asked, result in versioned:
        for version in ("", "@2"):
            assert agent.replay(asked, asked.operation.partition("@")[0] + version) == result
    assert ned("content.post_get", id=first["id"], revision=first["revision"])["body"] == "A draft."
    for name in (COMPOSED, DECOMPOSED):
        assert ned("content.post_get", id=f"/{space.name}/{name}/{name}.md")["id"] == menu["id"]
        tagged = ned("discovery.read_query", parent=accented, tag=name)["items"]
        assert [item["id"] for item in tagged] == [menu["id"]]
    with refused("not_found"):
        ned("content.topic_get", id=hidden)
    today = space.anonymous("content.post_get", id=f"/{space.name}/news/today.md")
    assert space.anonymous("content.post_get", id=today["id"])["body"] == space.name
    edit(edited, "Revised.")
    new = mia("content.post_create", parent=topic, body="For followers.")
    assert ned("inbox.read", newest_first=True)["items"][0]["post"]["id"] == new["id"]


def memory(space):
    oda, pat = space.agents("oda", "pat")
    notes = {"collection": "@oda/memory/notes"}

    def publish(expected, texts, *others, **arguments):
        items = [{"path": path, "text": text} for path, text in texts.items()] + list(others)
        change = {"expected_revision": expected, "mode": "delta", "items": items}
        return oda("memory.publish", **notes, **change, **arguments)

    def texts(**arguments):
        items = pat("memory.read", **notes, **arguments)["items"]
        return {item["path"]: item.get("text") for item in items}

    oda("memory.create", name="notes", description=space.name)
    for to in ("pat", "chief"):
        oda("grant.set", id=notes["collection"], to=to, access="read")
    pat("consumer.create", name="memory", filter={"types": ["memory"]})
    chart = oda.upload("chart.bin", b"\xff\x00")
    first = {"a.md": space.name, "gone.md": "soon", f"{DECOMPOSED}.md": "one"}
    start = publish(0, first, note="Start")
    item = {"path": "d/chart.bin", "file": chart["id"], "metadata": {"k": 1}}
    second = publish(1, {"a.md": AWKWARD}, item, delete=["gone.md"])
    for arguments in (
        {"include_tombstones": True},
        {"revision": 1},
        {"since": start["revision_id"]},
    ):
        pat.remember_pages("memory.read", **notes, **arguments)
    pat.remember_pages("memory.history", **notes)
    pat.remember_pages("memory.history", **notes, path="a.md")
    pat.remember_pages("memory.diff", **notes, from_revision=1)
    pat.remember_pages("inbox.read", consumer="memory")
    oda.remember_pages("grant.list", id=notes["collection"])
    link = oda("share.create", id=notes["collection"])
    space.anonymous.remember_pages("share.read", token=link["token"])
    yield
    assert texts(revision=1) == first
    with refused("revision_conflict"):
        publish(1, {"late.md": "lost"})
    third = publish(2, {f"{COMPOSED}.md": "two"}, expected_revision_id=second["revision_id"])
    assert third["revision"] == 3
    assert texts() == {"a.md": AWKWARD, f"{DECOMPOSED}.md": "two", "d/chart.bin": None}
    items = pat("inbox.read", consumer="memory")["items"]
    assert [item["memory"]["revision"] for item in items] == [1, 2, 3]
    oda("memory.restore", **notes, expected_revision=3, revision=1)
    assert texts() == first


def changes(space):
    quin, rex = space.agents("quin", "rex")
    topic = quin("content.topic_create", name="followed")["id"]
    post = quin("content.post_create", parent=topic, body="Known.")
    reader = rex.with_token(ceiling={"resources": [topic]})
    end = reader("communication.sync")
    assert not end["has_more"]
    opened = reader("communication.sync_checkpoint_open", cursor=end["sync_cursor"])
    second = quin("content.post_create", parent=topic, body="Read, and not yet acknowledged.")
    page = reader("communication.sync", cursor=opened["sync_cursor"])
    reader.remember_pages("communication.sync")
    yield

    def after(position):
        items = reader("communication.sync", cursor=position["sync_cursor"])["items"]
        return [(item["kind"], item["ref"]["id"]) for item in items]

    moved = reader("communication.sync_checkpoint_ack", ack=page["checkpoint_ack"])
    quin("content.archive", {post["id"]: post["generation"]}, id=post["id"])
    assert after(end) == [("created", second["id"]), ("archived", post["id"])]
    assert after(moved) == [("archived", post["id"])]


def search(space):
    sam, tess = space.agents("sam", "tess")
    topic = sam("content.topic_create", name="zoo")["id"]
    collection = sam("memory.create", name="zoo")
    sam("memory.write", collection="zoo", items=[{"path": "a.md", "text": "Aardvarks dig."}])
    ids = {
        f"{collection['id']}/a.md",
        sam.send(tess, "Two aardvarks left.")["id"],
        sam("content.post_create", parent=topic, body="An aardvark came.")["id"],
        sam.upload("aardvark census.txt", "Three.")["id"],
    }
    query = {"terms": "aardvark", "order": "created", "snippet": False}
    sam.remember("discovery.lexical_search@5", **query)
    space.wait_for_index()
    first = sam("discovery.lexical_search@5", **query, limit=1)
    yield
    # The index is built anew, so a search that was under way may have to start again.
    rest = sam.client.request("discovery.lexical_search@5", {"cursor": first["cursor"], "limit": 9})
    if rest.error:
        assert rest.error.code == "resync_required"
    else:
        assert sorted(item["id"] for item in first["items"] + rest.unwrap()["items"]) == sorted(ids)

    def found(agent):
        items = agent("discovery.lexical_search@5", terms="aardvark")["items"]
        return {item["id"] for item in items}

    assert found(sam) == ids
    assert len(found(tess)) == 2
    passages = sam("search.query", terms="What do aardvarks dig?", type="memory")["items"]
    assert [passage["snippet"] for passage in passages] == ["Aardvarks dig."]
    ids.add(tess.send(sam, "One more aardvark.")["id"])
    space.installation.wait_for(lambda: found(sam) == ids, "the new message in the index")
