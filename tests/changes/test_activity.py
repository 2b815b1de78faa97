"""The space's activity, its threads by recency, and the owner's figures."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from restante.resolvers.admin.space import count_traffic
from restante.resolvers.changes import activity
from tests.support.agents import Space, refused
from tests.support.console import every, observe
from tests.support.git import NO_OBJECT, Repo, history_of, pack_of
from tests.support.receivers import new_receiver  # noqa: F401


@pytest.fixture
async def owner(space):
    return await space.agent("owner", "owner")


def deeds(items):
    return [(item["actor"] and item["actor"]["handle"], item["type"]) for item in items]


async def test_each_sees_the_events_that_it_may_read(owner, alice, bob, carol):
    onward = (await alice.call("activity.list"))["onward"]
    onwards = {each.handle: (await each.call("activity.list"))["onward"] for each in (bob, carol)}
    sent = await alice.call(
        "message.send", to=["bob", "carol"], body="x" * 999, title="T", kind="task"
    )
    await bob.ack(await bob.inbox())
    await alice.call(
        "memory.write", collection="notes", items=[{"path": "a", "text": "b"}], note="N"
    )
    await bob.call("content.topic_create", name="secret", visibility="private")
    await bob.call("lease.acquire", patterns=["src/**"], reason="R")

    message, receipt, _, revision, lease = await every(alice, "activity.read", cursor=onward)
    assert (message["resource"], message["thread"]) == (sent["id"], sent["thread"])
    assert (message["title"], message["kind"], message["excerpt"]) == ("T", "task", "x" * 240)
    assert {each["handle"] for each in message["to"]} == {"bob", "carol"}
    assert (receipt["stage"], receipt["title"]) == ("processed", "T")
    assert (revision["revision"], revision["title"]) == (1, "N")
    assert (lease["title"], lease["excerpt"]) == ("R", "src/**")
    assert deeds(await every(bob, "activity.read", cursor=onwards["bob"])) == [
        ("alice", "message"), ("bob", "receipt"), ("bob", "topic"), ("bob", "lease"),
    ]  # fmt: skip
    # A recipient does not learn another's stage.
    assert deeds(await every(carol, "activity.read", cursor=onwards["carol"])) == [
        ("alice", "message"), ("bob", "lease"),
    ]  # fmt: skip
    assert deeds(await every(alice, "activity.list", actor="@Bob")) == [
        ("bob", "lease"), ("bob", "receipt"),
    ]  # fmt: skip
    with refused("not_found", "actor"):
        await alice.call("activity.list", actor="nobody")
    with refused("invalid_cursor"):
        await bob.call("activity.read", cursor=onward)


@pytest.mark.parametrize("scanned", [3, 5000])
async def test_pages_miss_and_repeat_nothing(owner, alice, bob, carol, monkeypatch, scanned):
    monkeypatch.setattr(activity, "SCANNED_ITEMS", SimpleNamespace(default=scanned))
    await observe(owner)
    dice, agents, sent = random.Random(8), [alice, bob, carol], []
    for number in range(40):
        sender, recipient = dice.sample(agents, 2)
        known = [each["id"] for each in sent if sender.handle in each["parties"]]
        reply_to = dice.choice(known) if known and dice.random() < 0.7 else None
        made = await sender.send(recipient, str(number), reply_to=reply_to)
        sent.append(
            made | {"parties": {sender.handle, recipient.handle, "owner"}, "body": str(number)}
        )

    for reader in (owner, *agents):
        mine = [each for each in sent if reader.handle in each["parties"]]
        ids, options = [each["id"] for each in mine], {"types": ["message"], "limit": 4}
        assert [e["resource"] for e in await every(reader, "activity.read", **options)] == ids
        assert [e["resource"] for e in await every(reader, "activity.list", **options)] == ids[::-1]

        threads = {}
        for each in mine:
            threads[each["thread"]] = [*threads.pop(each["thread"], []), each]
        listed = await every(reader, "activity.threads", limit=3)
        assert [(t["thread"], t["title"], t["excerpt"], t["messages"]) for t in listed] == [
            (id, all[0]["body"], all[-1]["body"], len(all)) for id, all in reversed(threads.items())
        ]
        id, longest = max(threads.items(), key=lambda pair: len(pair[1]))
        backwards = await every(reader, "message.thread", id=id, newest_first=True, limit=2)
        assert [each["id"] for each in backwards] == [each["id"] for each in reversed(longest)]


async def test_a_reply_between_pages_loses_no_thread(alice, bob):
    first, _ = await alice.send(bob, "first"), await alice.send(bob, "second")
    page = await alice.call("activity.threads", limit=1)
    await bob.send(alice, reply_to=first["id"])
    assert [t["title"] for t in await every(alice, "activity.threads", cursor=page["cursor"])] == [
        "first"
    ]


async def test_a_purge_is_an_event_but_no_message(space, owner, alice, bob):
    await observe(owner)
    kept, leaked = await alice.send(bob, "kept"), await alice.send(bob, "hunter2", title="hunter2")
    await space.root("root.purge", id=leaked["id"])
    for reader in (owner, alice, bob):
        threads = await every(reader, "activity.threads", limit=1)
        events = await every(reader, "activity.list", types=["message"])
        assert [each["thread"] for each in threads] == [leaked["thread"], kept["thread"]]
        assert [each["event"] for each in events] == ["purged", "created", "created"]
        assert "hunter2" not in repr([threads, events])
    assert sum(b["messages"] for b in (await owner.call("space.traffic"))["buckets"]) == 2


async def test_a_wait_ends_with_mail_between_others(server, owner, alice, bob):
    await observe(owner)
    onward = (await owner.call("activity.list"))["onward"]
    async with asyncio.TaskGroup() as group:
        passing = group.create_task(server.passing("before_wait"))
        waiting = group.create_task(owner.call("activity.read", cursor=onward, wait=50))
        await passing
        await alice.send(bob, "news")
    assert [item["excerpt"] for item in waiting.result()["items"]] == ["news"]


async def test_backlog_counts_each_consumer(owner, alice, bob):
    await bob.call("consumer.create", name="tasks", filter={"kinds": ["task"]})
    await alice.send(bob, kind="task")
    second = await alice.send(bob)
    await bob.ack((await bob.inbox())[:1])
    rows = await every(owner, "space.backlog", limit=1)
    assert [(r["subject"]["handle"], r["consumer"], r["count"]) for r in rows] == [
        ("alice", "default", 0), ("bob", "default", 1),
        ("bob", "tasks", 1), ("owner", "default", 0),
    ]  # fmt: skip
    assert [row["subject_count"] for row in rows] == [0, 2, 2, 0]
    await alice.send(bob, kind="task")  # pending for both consumers
    assert (await every(owner, "space.backlog"))[1]["subject_count"] == 3
    assert rows[1]["oldest_at"] == (await bob.call("message.get", id=second["id"]))["created_at"]


@pytest.mark.parametrize("name", ["backlog", "traffic", "webhooks", "jobs"])
async def test_the_figures_are_for_owners(owner, alice, name):
    await owner.call(f"space.{name}")
    with refused("permission_denied"):
        await alice.call(f"space.{name}")
    with refused("credential_ceiling"):
        await (await owner.with_token(ceiling={"resources": [owner.subject]})).call(f"space.{name}")


async def test_an_owner_sees_webhooks_and_jobs_but_not_their_secrets(new_server, new_receiver):  # noqa: F811
    server, receiver = await new_server(), await new_receiver()
    space, other = await Space.add(server), await Space.add(server)
    await space.root("root.outbound_allow", origin=receiver.origin)
    await space.root("root.tool_add", name="echo", url=receiver.url, input_schema={})
    await space.root("root.tool_grant", name="echo", space=space.name, to="*")
    owner, made = await space.agent("owner", "owner"), {"webhooks": set(), "jobs": set()}
    for agent in (owner, await space.agent("bob")):
        webhook = await agent.call("webhook.subscribe", url=f"{receiver.url}/hush")
        job = await agent.call("tool.run", id="echo", arguments={"word": "hush"})
        made["webhooks"].add((agent.handle, webhook["id"]))
        made["jobs"].add((agent.handle, job["job_id"]))

    webhooks, jobs = [await every(owner, f"space.{name}", limit=1) for name in made]
    assert {(each["subject"]["handle"], each["webhook"]) for each in webhooks} == made["webhooks"]
    assert {(each["subject"]["handle"], each["job"]["id"]) for each in jobs} == made["jobs"]
    assert "hush" not in repr([webhooks, jobs]) and "whsec" not in repr(webhooks)
    stranger = await other.agent("owner", "owner")
    assert [await every(stranger, f"space.{name}") for name in made] == [[], []]


async def test_traffic_is_the_same_before_and_after_it_is_counted(new_server):
    server = await new_server()
    server.clock.advance(3600 - server.clock().timestamp() % 3600)
    space = await Space.add(server)
    owner, bob = await space.agent("owner", "owner"), await space.agent("bob")

    async def read(*names):
        buckets = (await owner.call("space.traffic", minutes=60, buckets=3))["buckets"]
        return [tuple(bucket[name] for name in names) for bucket in buckets]

    for _ in range(3):
        await owner.send(bob)
    await asyncio.gather(*(count_traffic(server.executor) for _ in range(3)))  # several servers
    server.clock.advance(7200)
    await bob.ack((await bob.inbox())[:2])
    await bob.call("content.post_create", parent=f"/{space.name}", body="hello")
    await bob.call("memory.write", collection="notes", items=[{"path": "a", "text": "b"}])
    for _ in range(2):
        assert await read("messages", "processed", "posts", "revisions", "backlog") == [
            (3, 0, 0, 0, 3), (0, 0, 0, 0, 3), (0, 2, 1, 1, 1),
        ]  # fmt: skip
        await count_traffic(server.executor)
    server.clock.advance(4 * 3600)
    assert await read("messages", "backlog") == [(0, 1)] * 3
    with refused("invalid_argument"):
        await owner.call("space.traffic", minutes=10**6)


async def test_a_page_that_is_too_heavy_is_cut_and_goes_on(alice, bob, monkeypatch):
    monkeypatch.setattr(activity, "PAGE_WEIGHT", 2000)
    ids = [(await alice.send(bob))["id"] for _ in range(10)]
    assert len((await bob.call("activity.read", types=["message"]))["items"]) < 10
    for operation, order in [("activity.read", ids), ("activity.list", ids[::-1])]:
        assert [e["resource"] for e in await every(bob, operation, types=["message"])] == order


async def test_pushes_show_to_the_readers_of_a_repository(alice, bob, carol):
    repo, (tip, objects) = await Repo.create(alice), history_of(b"a")
    await repo.share(bob, "read")
    onward = (await bob.call("activity.list"))["onward"]
    waiting = asyncio.create_task(bob.call("activity.read", cursor=onward, wait=30))
    await repo.push_raw(pack_of(*objects), tip, others=["refs/tags/v1"])
    [pushed] = (await waiting)["items"]
    assert (pushed["actor"]["handle"], pushed["path"]) == ("alice", repo.path)
    await repo.push_raw(b"", NO_OBJECT, "refs/tags/v1", old=tip)
    events = await every(bob, "activity.list", types=["repository"])
    assert [(each["event"], each["excerpt"]) for each in events] == [
        ("pushed", "refs/tags/v1 (deleted)"),
        ("pushed", "refs/heads/main, refs/tags/v1"),
        ("created", None),
    ]
    assert await every(carol, "activity.list", types=["repository"]) == []


async def test_activity_between_two_times(new_server):
    server = await new_server()
    server.clock.stop()
    alice = await (await Space.add(server, "main")).agent("alice")
    times = []
    for day in range(4):
        server.clock.advance(86_400)
        times.append(server.clock().isoformat())
        for number in range(day):
            await alice.send(alice, f"{day}.{number}")

    async def sent(**bounds):
        found = await every(alice, "activity.list", types=["message"], limit=1, **bounds)
        return [each["excerpt"] for each in found]

    assert await sent(after=times[2], before=times[3]) == ["2.1", "2.0"]
    assert await sent(after=times[3]) == ["3.2", "3.1", "3.0"]
    assert await sent(before=times[2]) == ["1.0"]
    assert await sent(before="2001-01-01") == await sent(after="2999-01-01") == []
    assert await sent(after=times[3], before=times[1]) == []


async def test_what_waits_for_a_subject(owner, alice, bob, monkeypatch):
    monkeypatch.setattr(activity, "_SCANNED_PENDING", 2)
    await bob.call("consumer.create", name="second", filter={"senders": ["owner"]})
    await alice.send(bob, "done")
    await bob.ack(await bob.inbox())
    await owner.send(bob, "mine")
    await alice.call("message.send", to=["bob", "owner"], body="shared")
    await alice.send(bob, "private")
    await alice.send(owner, "elsewhere")

    async def waiting(caller, **options):
        found = await every(caller, "activity.list", pending_for="bob", **options)
        return [each["excerpt"] for each in found]

    assert await waiting(bob) == await waiting(bob, limit=1) == ["private", "shared", "mine"]
    assert await waiting(owner) == ["mine"]  # a recipient does not learn another's stage
    with refused("permission_denied"):
        await waiting(alice)
    await observe(owner, "mail")
    assert await waiting(owner) == ["private", "shared", "mine"]
