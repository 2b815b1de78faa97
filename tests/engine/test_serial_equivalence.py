"""Random writes give the same results and rows in one transaction as they do one by one.

MSG_TEST_MIXES=200 tries more mixes.
"""

import asyncio
import json
import os
import re
from collections import defaultdict
from datetime import datetime
from itertools import chain
from operator import attrgetter
from random import Random

import pytest

from restante.app.server import application
from restante.resolvers.engine import commits
from restante.resolvers.mail import broadcasts
from restante.schema.codec import digest
from tests.quotas.test_quotas import bound
from tests.support.agents import Space, fresh_id
from tests.support.batches import in_one_transaction
from tests.support.posts import topic

ROUNDS, WRITES_IN_A_ROUND = 5, 24
HANDLES = ("alice", "bob", "carol")
PATHS = ("log.md", "log.md", "a", "a/b", "A/c", "d")
TEXTS = ("one", "two", "a line\n" * 400)
NOTES = "@alice/memory/notes"
TABLES = (
    *("feed", "resources", "revisions", "deliveries", "claims", "message_terms", "requests"),
    *("collections", "memory_revisions", "memory_versions", "memory_paths", "tasks", "quotas"),
    *("broadcasts", "listeners"),
)
CHANCE_COLUMNS = {"space", "nonce", "fingerprint", "result", "needs", "recounts"}
BY_CHANCE = re.compile(
    r"(?<=i_)(\d+_)[\w.-]+|(?<=_)[0-9a-f]{32}[\w.-]*|\bs[0-9a-f]{12}\b|\b[0-9a-f]{32}\b"
    r"|\d{4}-\d\d-\d\d[T ][\d:.]+|\b\d{15,}\b"
)


def plain(value):
    return BY_CHANCE.sub(r"\1", json.dumps(value, default=str))


def take_in_order_of_arrival(queue):
    writes = sorted(chain(*queue.by_subject.values()), key=attrgetter("deadline"))
    queue.by_subject.clear()
    return writes


class Team:
    """Makes up writes from what earlier rounds gave, so equal results lead to equal writes."""

    def __init__(self, agents, board, seed):
        self.agents, self.board, self.random = agents, board, Random(seed)
        self.items, self.claims, self.sent = defaultdict(list), defaultdict(list), defaultdict(list)
        self.tasks, self.posts, self.made, self.revision = [], [], [], 1

    @classmethod
    async def add(cls, server, seed):
        space = await Space.add(server)
        agents = {handle: await space.agent(handle) for handle in HANDLES}
        alice, bob = agents["alice"], agents["bob"]
        board = await topic(alice, "board")
        await bob.call("discussion.follow", id=board)
        await bob.call("consumer.create", name="jobs", filter={"kinds": ["job"]})
        await alice.call("memory.write", collection=NOTES, items=[{"path": "d", "text": "one"}])
        await alice.call("grant.set", id=NOTES, to="*", access="write")
        if seed % 2:
            await bound(space, 12_000)
        return cls(agents, board, seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def recent(self, known):
        return self.pick(*known[-4:])

    def edit(self):
        guard = {"digest": digest(self.pick(*TEXTS).encode())}
        text = {"text": self.pick(*TEXTS)}
        change = self.pick(text, text | guard, {"append": "+"}, guard | {"delete": True})
        return {"path": self.pick(*PATHS)} | change

    def mail_writes(self, me):
        pick, to = self.pick, [self.pick("alice", "bob", "bob")]
        stage = pick("received", "processed")
        letter = {"to": to, "body": str(self.random.randrange(1000))} | pick({}, {"kind": "job"})
        yield from [("message.send", letter)] * 3
        narrowing = pick({}, {}, {}, {"kind": "job"}, {"sender": "alice"}, {"consumer": "jobs"})
        yield from [("inbox.claim", {"limit": pick(1, 1, 3), "seconds": 100} | narrowing)] * 4
        if self.items[me]:
            item = pick(*self.items[me][:4])
            yield "inbox.ack", {"items": [{"item_id": item["item_id"], "stage": stage}]}
            yield "inbox.ack", {"through": item["item_id"], "stage": stage}
            if item["message"]:
                reply = letter | {"reply_to": item["message"]["id"]}
                yield "message.send", reply | pick({}, {"done": True}, {"choice": "yes"})
        if self.claims[me]:
            item = self.recent(self.claims[me])
            yield "inbox.ack", {"items": [{"item_id": item["item_id"], "stage": stage}]}
            yield "inbox.renew", {"item_id": item["item_id"], "seconds": pick(0, 0, 200)}
            if item["message"]:
                reply = {"reply_to": item["message"]["id"], "done": True, "claim": item["item_id"]}
                yield "message.send", letter | reply

    def other_writes(self, me):
        pick, edits = self.pick, [self.edit() for _ in range(self.pick(1, 1, 2))]
        yield from [
            ("memory.write", {"collection": pick(NOTES, NOTES, "notes"), "items": edits})
        ] * 4
        item = {"path": pick(*PATHS), "text": pick(*TEXTS)} | pick({}, {"metadata": {"n": 1}})
        expected = {"collection": NOTES, "expected_revision": self.revision + pick(0, 1)}
        yield "memory.publish", expected | {"mode": "delta", "items": [item]}
        yield "content.post_create", {"parent": self.board, "body": "news"}
        yield "task.create", {"title": "Work", "to": [pick(*HANDLES)]}
        yield "task.claim", {"seconds": 3600}
        if self.tasks:
            state = pick("done", "cancelled", "ready")
            task = self.recent(self.tasks)
            yield "task.update", {"id": task, "state": state, "note": "So."}
            yield "task.update", {"id": task, "to": [pick(*HANDLES)]}
            yield "message.send", {"to": ["alice"], "body": "On that", "reply_to": task}

    def rare_writes(self, me):
        pick = self.pick
        yield "grant.set", {"id": NOTES, "to": "*", "access": pick("read", "write", "write")}
        yield "content.visibility_set", {"id": self.board, "visibility": pick("private", "members")}
        yield "content.delete", {"id": f"@{me}/memory/notes", "forever": pick(False, True)}
        yield "content.move", {"id": f"@{me}/memory/notes", "name": pick("old", "older")}
        yield "identity.revoke", {"credential_id": self.spare.credential_id}
        yield "consumer.create", {"name": pick("jobs", "copy")}
        yield "message.send", {"to": ["bob"], "body": "Shall I?", "options": ["yes", "no"]}
        if self.sent[me]:
            yield "message.withdraw", {"id": self.recent(self.sent[me])}
        if self.posts:
            yield pick("content.delete", "content.undelete"), {"id": self.recent(self.posts)}

    def request(self, me):
        kind = self.pick(*[self.mail_writes] * 7, *[self.other_writes] * 4, self.rare_writes)
        operation, arguments = self.pick(*kind(me))
        return {"operation": operation, "request_id": fresh_id(), "arguments": arguments}

    def write(self):
        luck, me = self.random.random(), self.pick("alice", "alice", "bob", "bob", "bob", "carol")
        if luck < 0.08 and self.made:  # a retry
            return self.recent(self.made)
        request = self.request(me)
        if luck > 0.85:
            children = [request, self.request(me), self.request(me)]
            batch = {"operation": "batch.atomic", "arguments": {"requests": children}}
            request = batch | {"request_id": fresh_id()}
        self.made.append((me, request))
        return me, request

    def call(self, me, request):
        agent = self.pick(self.agents[me], self.spare) if me == "bob" else self.agents[me]
        operation, id, arguments = map(request.get, ("operation", "request_id", "arguments"))
        return agent.request(operation, arguments, request_id=id)

    async def play_round(self, server, together):
        self.spare = await self.agents["bob"].with_token()
        writes = [self.write() for _ in range(WRITES_IN_A_ROUND)]
        calls = [self.call(*write) for write in writes]
        answers = await in_one_transaction(server, *calls) if together else [await c for c in calls]
        for (me, _), answer in zip(writes, answers, strict=True):
            assert answer.get("error", {}).get("code") != "internal_error"
            for result in (answer, *answer.get("data", {}).get("results", ())):
                result.pop("receipt", None)
                if result["status"] == "ok":
                    self.learn(me, result["operation"], result["data"])
        for me, agent in self.agents.items():
            self.items[me] = await agent.inbox(pending=True, limit=4)
        return [plain(each) for each in (*zip(writes, answers, strict=True), self.items)]

    def learn(self, me, operation, data):
        match operation:
            case "message.send":
                self.sent[me].append(data["id"])
            case "inbox.claim":
                self.claims[me] += [each["item"] for each in data["items"]]
            case "content.post_create":
                self.posts.append(data["id"])
            case "task.create":
                self.tasks += [each["id"] for each in data["items"]]
            case "memory.write" | "memory.publish":
                self.revision = data["revision"]

    async def stored(self, server):
        database, name = server.executor.services.database, self.agents["alice"].space.name
        [(space,)] = await database.fetch("select id from spaces where name = $1", name)
        now = server.clock()

        async def rows(table):
            return await database.fetch(f"select * from {table} where space = $1", space)

        handles = {agent.subject: handle for handle, agent in self.agents.items()}
        consumers = {c["id"]: (handles[c["subject"]], c["name"]) for c in await rows("consumers")}

        def cell(column, value):
            if isinstance(value, datetime):
                return value > now
            if column == "consumer":
                return consumers.get(value, value)
            return handles.get(value, value) if isinstance(value, str) else value

        return {
            table: sorted(
                plain([cell(*each) for each in row.items() if each[0] not in CHANCE_COLUMNS])
                for row in await rows(table)
            )
            for table in TABLES
        }


@pytest.mark.parametrize("seed", range(int(os.environ.get("MSG_TEST_MIXES", "2"))))
async def test_sharing_a_transaction_changes_nothing(new_server, monkeypatch, seed):
    # Background work would join the two spaces' queues at different points.
    monkeypatch.setattr(application, "run_background", lambda _: asyncio.Event().wait())
    monkeypatch.setattr(commits._Queue, "take", take_in_order_of_arrival)
    if seed % 3 == 1:
        monkeypatch.setattr(broadcasts, "_FEW_READERS", 0)
    server = await new_server()
    server.clock.stop()
    shared, serial = await Team.add(server, seed), await Team.add(server, seed)
    for number in range(ROUNDS):
        got, expected = (
            await shared.play_round(server, True),
            await serial.play_round(server, False),
        )
        for each, wanted in zip(got, expected, strict=True):
            assert each == wanted, f"round {number}\n{each}\n{wanted}"
        server.clock.advance(60)
    got, expected = await shared.stored(server), await serial.stored(server)
    for table in TABLES:
        assert got[table] == expected[table], table
