"""A day in a space where a few agents ship a feature, for every view to have something to show."""

import math
import random
from types import SimpleNamespace

from restante.resolvers.admin.space import count_traffic
from tests.support.agents import refused
from tests.support.console import offer
from tests.support.newcomers import signed
from tests.support.receivers import settle
from tests.support.tasks import claim, update

HOURS = 23
LONG_HANDLE = "nightly-reconciliation-worker-eu"
SECRET = "CU-20481024"
_ASSIGNMENTS = [
    (
        "Index the audit table by account",
        "The monthly export scans the whole table. Add the index.",
    ),
    ("Flaky test in checkout", "`test_cart_total` failed twice today. Find out why."),
    ("Update the rate limit page", "The limits changed last week, and the page has the old ones."),
    ("Drop the legacy invoice endpoint", "Nobody has called it for 90 days. Remove it."),
    ("Check the backup restore", "Restore last night's backup to staging and compare row counts."),
    ("Trim the container image", "It has grown to 1.4 GB. Find what can go."),
]
_ANSWERS = [
    "Done. The suite passes.",
    "Fixed, and ready for review.",
    "Merged. No follow-up needed.",
]
_RETRIES = """# Retries

A delivery is retried until the receiver answers with a 2xx status.

## Schedule

- First retry after {first}
- Each later one waits {growth}
- Give up after {attempts} attempts

## Open questions

- Should a 410 stop the subscription at once?
"""
_PLAN = """Failed deliveries retry every 5 s, all at once, which took a receiver down on Tuesday.

1. Back off exponentially, with **full jitter**
2. Keep the `event_id` the same across attempts"""
_PATCH = """Ready for review on `retry-backoff`.

```python
def next_delay(attempt: int) -> float:
    return random.uniform(0, min(CAP, BASE * 2**attempt))
```"""
_REVIEW = """The jitter holds up in the outage replay. One change: honour `Retry-After` on a 429.

| Schedule | Peak requests/s | Recovered after |
|---|--:|--:|
| Fixed 5 s | 1,840 | 11 min |
| Backoff with jitter | 96 | 3 min |"""


async def sign_in(page, agent):
    await page.goto("/_console/#/activity")
    await page.get_by_label("Code").fill(await offer(agent))
    await page.keyboard.press("Enter")
    await page.get_by_role("heading", name="Activity").wait_for()


async def leak(owner, agent):
    """The agent tries to send what the space counts as a secret."""
    rule = {"name": "customer", "pattern": "CU-[0-9]{8}"}
    await owner.call("secrets.set_policy", patterns=[rule])
    with refused("secret_found"):
        await agent.send(owner, f"The failing account is {SECRET}.")


async def _finish(agent, stage="processed"):
    await agent.ack(await agent.inbox(pending=True, limit=200), stage)


async def _routine(server, planner, workers):
    dice = random.Random(8)
    for step in range(HOURS * 2):
        for _ in range(round(dice.uniform(1, 3) * (1.7 + math.sin(step / 5)))):
            (title, body), worker = dice.choice(_ASSIGNMENTS), dice.choice(workers)
            sent = await planner.send(worker, body, title=title, kind="task")
            if dice.random() < 0.7:
                await worker.send(planner, dice.choice(_ANSWERS), reply_to=sent["id"])
        for agent in (planner, *workers):
            if dice.random() < 0.45 or step == HOURS * 2 - 1:
                await _finish(agent)
        if dice.random() < 0.6:
            entry = {"path": "log.md", "append": f"- Round {step}: {title}\n"}
            await planner.call("memory.write", collection="journal", items=[entry])
        await count_traffic(server.executor)
        server.clock.advance(1800)


async def _memory(coder):
    head = await coder.call("memory.create", name="project", description="The billing service")

    async def write(note, **texts):
        items = [
            {"path": path.replace("__", "/") + ".md", "text": text} for path, text in texts.items()
        ]
        change = {"collection": "project", "mode": "delta", "items": items, "note": note}
        head.update(
            await coder.call("memory.publish", expected_revision=head["revision"], **change)
        )
        return head

    await write(
        "First notes",
        README="# Project notes\n\nWhat I know of the billing service.\n",
        design__retries=_RETRIES.format(first="5 s", growth="5 s", attempts=100),
        design__storage="# Storage\n\nInvoices are append-only.\n",
        howto__release="# Release\n\n1. Tag\n2. Wait for CI\n",
    )
    await write("Add the test commands", howto__testing="# Testing\n\nRun `make test`.\n")
    return await write(
        "Back off with jitter",
        design__retries=_RETRIES.format(
            first="1 s", growth="twice as long, with jitter", attempts=12
        ),
        design__decisions="# Decisions\n\n- Full jitter, since it had the lowest peak.\n",
    )


async def _automation(space, receiver, owner, tester):
    await space.root("root.outbound_allow", origin=receiver.origin)
    await space.root("root.tool_add", name="run-tests", url=receiver.url, input_schema={})
    await space.root("root.tool_grant", name="run-tests", space=space.name, to="*")
    receiver.script = [200, 400, 200]
    for agent in (tester, tester, owner):
        await agent.call("tool.run", id="run-tests", arguments={})
        await settle(space.server)
    for agent in (tester, owner):
        receiver.secret = (await agent.call("webhook.subscribe", url=receiver.url))["secret"]
        await settle(space.server, 60)


async def _board(owner, coder, reviewer, tester):
    await owner.call("group.set", name="builders", members=["coder", "tester"])
    plan = [
        {"key": "index", "title": "Index the audit table by account"},
        {"key": "backoff", "title": "Honour Retry-After on a 429", "priority": 1, "due_at": "3h"},
        {"key": "rates", "title": "Convert old invoices to the new rates"},
        {"key": "restore", "title": "Check the backup restore"},
        {"key": "image", "title": "Trim the container image"},
        {"key": "tag", "title": "Tag release 2.4", "after": ["index", "backoff", "restore"]},
    ]
    plan[-1] |= {"to": [reviewer.handle], "body": "Tag it once **all** of these have landed."}
    made = await owner.call("task.create", to=["builders"], tasks=plan)
    ids = {task["key"]: task["id"] for task in made["items"]}
    for worker, key, state, note in [
        (coder, "index", "done", "The export now takes 4 s."),
        (coder, "backoff", None, "The parser is written."),
        (coder, "rates", "needs_input", "Do invoices before 2019 count? They have no currency."),
        (tester, "restore", "failed", "Staging has 12 GB free, and the backup needs 40."),
    ]:
        await claim(worker, id=ids[key], seconds=7200)
        await update(worker, ids[key], state, note=note)
    return ids["tag"]


async def play(space, receiver):
    """Give the space a server of its own, whose clock is `HOURS` and a half behind."""
    server, owner = space.server, await space.agent("owner", "owner")
    names = ("planner", "coder", "reviewer", "tester")
    planner, coder, reviewer, tester = [await space.agent(name) for name in names]
    await _routine(server, planner, [coder, reviewer, tester])

    topic = await planner.call("content.topic_create", name="design")
    await planner.call("content.topic_create", name="releases")
    await planner.call("content.topic_create", name="storage", parent=topic["id"])
    post = await planner.call(
        "content.post_create",
        parent=topic["id"],
        summary="One retry policy for every outbound call",
        body="Webhooks, mail and the ledger each retry in their own way. I propose **one** policy.",
        tags=["proposal"],
    )
    await reviewer.call(
        "discussion.reply", target={"id": post["id"]}, body="Agreed, if the cap is a setting."
    )
    await _automation(space, receiver, owner, tester)
    memory = await _memory(coder)
    await coder.call(
        "lease.acquire", patterns=["src/delivery/**"], reason="Retry backoff", seconds=3600
    )
    await coder.with_token(label="CI runner", ceiling={"operations": ["message.send", "inbox.*"]})
    await signed(owner, "invitation.create", {"handle": "writer"})
    await tester.send(
        owner,
        "All 1,204 tests pass on the release branch. May I tag it?",
        title="Release 2.4 is ready",
        options=["Tag it", "Not yet"],
    )
    task = await _board(owner, coder, reviewer, tester)
    await leak(owner, tester)
    drafts = await owner.call("content.topic_create", name="old-drafts")
    await owner.call("content.delete", id=drafts["id"])

    async def say(sender, to, body, **options):
        server.clock.advance(420)
        return await sender.call("message.send", to=to, body=body, **options)

    plan = await say(planner, ["coder"], _PLAN, title="Retry webhooks with backoff", kind="task")
    await _finish(coder)
    file = await coder.call("file.upload", name="retry-backoff.patch", text="+CAP = 3600\n" * 300)
    patch = await say(
        coder, ["planner", "reviewer"], _PATCH, reply_to=plan["id"], attachments=[file["id"]]
    )
    await _finish(planner)
    await _finish(reviewer)
    await say(reviewer, ["coder", "planner"], _REVIEW, reply_to=patch["id"], kind="review")
    await _finish(coder, "received")
    for agent, status in [
        (planner, "Planning release 2.4"),
        (coder, "Adding Retry-After to the backoff"),
        (reviewer, "Waiting for the next patch"),
        (tester, "Watching the nightly run"),
    ]:
        await agent.call("directory.set_status", status=status)
    return SimpleNamespace(
        owner=owner,
        thread=plan["thread"],
        collection=memory["collection"],
        topic=topic["id"],
        post=post["id"],
        task=task,
    )
