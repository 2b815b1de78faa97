from tests.upgrade.agents import refused

# What COPY's text format and JSON have to escape.
AWKWARD = 'tab\there\r\nback\\slash \\N "revision":1\n\\.\nünïcödé 信 🙂'


def inboxes(space):
    ann, ben, cy = space.agents("ann", "ben", "cy")
    file = ann.upload("small.txt", space.name)
    ben("consumer.create", name="builds", filter={"kinds": ["build"]})
    ben("consumer.create", name="gone")
    ben("consumer.disable", name="gone")
    first = ann(
        "message.send",
        to=["ben", "cy"],
        body=AWKWARD,
        title=space.name,
        kind="build",
        metadata={"n": 1.5, "deep": [None]},
        attachments=[file["id"]],
    )
    ann.send(ben, "second", reply_to=first["id"])
    ann.send(ben, "third")
    page = ben("inbox.read", limit=1)
    ben.ack(page["items"][0], "received")
    ben.ack(page["items"][0], checkpoint=page["cursor"])
    ben.ack(page["items"][0], "received", consumer="builds")
    rest = ben("inbox.read")
    cy.send(ann, "an answer", reply_to=first["id"], done=True)
    for arguments in ({}, {"from_start": True}, {"pending": True}, {"newest_first": True}):
        ben.remember_pages("inbox.read", **arguments)
    ben.remember_pages("inbox.read", from_start=True, sender="ann", headers_only=True)
    ben.remember_pages("consumer.list")
    ben.remember("inbox.read", consumer="builds")
    ben.remember("inbox.pending")
    ben.remember("file.read", id=file["id"])
    ann.remember_pages("inbox.read", from_start=True)
    ann.remember_pages("message.thread", id=first["id"])
    ann.remember("message.receipts", id=first["id"])
    cy.remember("request.status", request_id=space.last_write.options["request_id"])
    yield

    def receipts():
        items = ann("inbox.read", from_start=True)["items"]
        return [
            (i["receipt"]["consumer"], i["receipt"]["stage"]) for i in items if i.get("receipt")
        ]

    earlier = [("default", "received"), ("default", "processed"), ("builds", "received")]
    assert receipts() == [*earlier, ("default", "processed")]
    assert ben("message.get", id=first["id"])["body"] == AWKWARD
    assert ben("file.read", id=file["id"])["text"] == space.name
    assert ann.send(ben, "fourth", kind="build")["seq"] > rest["items"][-1]["seq"]
    assert ben.bodies() == ["second", "third", "fourth"]
    assert ben.bodies(cursor=rest["cursor"]) == ["fourth"]
    assert ben.bodies(consumer="builds") == [AWKWARD, "fourth"]
    ben.ack(rest["items"][0], checkpoint=rest["cursor"])
    assert ben.bodies() == ["fourth"]
    assert ben.bodies(pending=True) == ["third", "fourth"]
    assert len(receipts()) == 5
    ben("consumer.create", name="new")
    assert ben.bodies(consumer="new") == [AWKWARD, "second", "third", "fourth"]


def claims(space):
    boss, worker = space.agents("boss", "worker")

    def claim():
        [claimed] = worker("inbox.claim", seconds=3600)["items"]
        return claimed["item"] | {"attempt": claimed["attempt"]}

    boss.send(worker, "hopeless")
    for _ in range(5):
        worker("inbox.renew", item_id=claim()["item_id"], seconds=0)
    file = boss.upload("input.txt", "input")
    # The stored result of its claim holds these keys, and they mean nothing there.
    metadata = {"revision": 1e20, "id": "r_0", "subject": "u_0"}
    sent = boss.send(worker, AWKWARD, attachments=[file["id"]], metadata=metadata)
    boss.send(worker, "given back")
    plain = worker("inbox.read", pending=True)["items"][1]
    held, lapsed = claim(), claim()
    worker("inbox.renew", item_id=lapsed["item_id"], seconds=0)
    boss.remember("inbox.read", pending=True)
    worker.remember("inbox.read", from_start=True)
    yield
    [parked] = boss("inbox.read", pending=True)["items"]
    assert parked["receipt"]["parked"]
    with refused("item_claimed"):
        worker.ack(plain)
    again = claim()
    assert (again["message"]["body"], again["attempt"]) == ("given back", 2)
    with refused("claim_lapsed"):
        worker.ack(lapsed)
    worker.ack(again)
    worker("inbox.renew", item_id=held["item_id"], seconds=600)
    worker.send(boss, "done", reply_to=sent["id"], done=True, claim=held["item_id"])
    assert worker("inbox.pending")["count"] == 0


def leases(space):
    holder, rival = space.agents("holder", "rival")
    held = holder("lease.acquire", patterns=["src/**"], seconds=3600, reason=space.name)
    holder("lease.acquire", patterns=["docs/"], seconds=3600, mode="shared")
    ended = holder("lease.acquire", patterns=["deploy:prod"])
    holder("lease.release", id=ended["id"])
    holder("directory.set_status", status=f"Busy in {space.name}")
    rival.remember_pages("lease.list")
    rival.remember("lease.check", paths=["src/a.py"])
    yield
    with refused("lease_conflict"):
        rival("lease.acquire", patterns=["src/a.py"])
    assert holder("lease.renew", id=held["id"], seconds=60)["fence"] == held["fence"]
    assert rival("lease.acquire", patterns=["deploy:prod"])["fence"] > ended["fence"]
    holder("lease.release", id=held["id"])
    rival("lease.acquire", patterns=["src/a.py"])


def tasks(space):
    """What the first release lacked works for its subjects, beside their mail."""
    planner, builder = space.agents("planner", "builder")
    planner.send(builder, "earlier")
    yield
    planner("group.set", name="builders", members=["builder"])
    task = planner("task.create", title="Build", to=["builders"])
    assert [item["id"] for item in builder("task.claim")["items"]] == [task["id"]]
    assert builder("task.update", id=task["id"], state="done")["state"] == "done"
    assert builder.bodies() == ["earlier"]


def batches(space):
    [dee] = space.agents("dee")
    topic = dee("content.topic_create", name="batched")
    writes = {
        "message.send": {"to": ["dee"], "body": "together"},
        "content.post_create@2": {"parent": topic["id"], "body": "together"},
    }
    requests = [
        {"operation": name, "request_id": f"child-{number}", "arguments": arguments}
        for number, (name, arguments) in enumerate(writes.items())
    ]
    results = dee("batch.atomic", requests=requests)["results"]
    yield
    for request, result in zip(requests, results, strict=True):
        again = dee.client.call(
            request["operation"], request["arguments"], request_id=request["request_id"]
        )
        assert again == result["data"]
    assert dee.bodies() == ["together"]
