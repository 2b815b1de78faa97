"""What is read back. Each read goes to the reference, which says what it must give."""

import re
from collections import Counter

from tests.model.reference.judge import PAGE_ITEMS, children
from tests.model.reference.state import Call, Collection, File, Message
from tests.model.reference.verdicts import expect

NEWS = (
    *("ready", "needs_input", "returned", "lapsed", "done", "failed", "cancelled", "overdue"),
    "question.expired",
)


async def read_inbox(checker, credential, consumer, limit, *route, **start):
    """P09: page to the end, which a finite number of pages must reach."""
    arguments = {"consumer": consumer, "limit": limit}
    options = {name: start[name] for name in start if name not in ("cursor", "from_start")}
    for _ in range(len(credential.actor.inbox) + 1):
        page = await checker.read(credential, "inbox.read", arguments | start, *route)
        if page is None or not page["has_more"]:
            return page and page["cursor"]
        start = options | {"cursor": page["cursor"]}
    return expect("P18", False, "paging comes to an end", credential.actor, consumer)


async def check_status(checker, call, server):
    """P04, P05: committed with its result, pending, or unknown, as the reference has it."""
    auditor = call.credential.actor.auditor
    for each in [call, *children(call)]:
        await checker.read(auditor, "request.status", {"request_id": each.request_id}, server)


async def follow_inboxes(checker, space, cursors, server, everyone):
    """P05, P06: a reader that keeps its cursor gets each publication once, and nothing else.

    Unless `everyone` reads, only those with news do. A stray item waits for their next read.
    """
    for actor in checker.world.members(space):
        at = checker.world.cursors.get(cursors.get(actor))
        if not everyone and at and at.passed == len(actor.inbox):
            continue
        for cursor in (cursors.get(actor), None):  # a change of grants ends a cursor
            start = {"cursor": cursor} if cursor else {"from_start": True}
            reader = checker, actor.auditor, checker.consumer
            found = await read_inbox(*reader, PAGE_ITEMS, server, **start)
            if found:
                cursors[actor] = found
                break


async def _download(checker, actor, id, data, server):
    headers = {"Authorization": f"Bearer {actor.auditor.token}"}
    http = checker.cluster.nodes[server].server.http
    async with http.get(f"/_files/{id}", headers=headers) as response:
        found = await response.read()
    expect("P04 P13", found == data, "published bytes can be downloaded unchanged", id, found)
    checker.reached["download"] += 1


async def check_consumers(checker, actor, server):
    """P07: each has its own items, stages, pending set and checkpoint."""
    for name in actor.consumers:
        await read_inbox(checker, actor.auditor, name, 7, server, from_start=True)
        await checker.read(actor.auditor, "inbox.pending", {"consumer": name}, server)
        await checker.read(actor.auditor, "inbox.read", {"consumer": name, "limit": 1}, server)


def _news(item):
    if task := item["task"]:
        return task["event"], task["task_id"]
    message = item["message"]
    if message and message["kind"] == "question.expired":
        return message["kind"], re.search(r"r_\w+", message["body"])[0]
    return None, None


async def check_news(checker, actor, server):
    """Each event is told once to those whom it concerns. Those of one moment come in any order."""
    page, found = {"has_more": True}, Counter()
    while page["has_more"]:
        start = {"cursor": page["cursor"]} if "cursor" in page else {"from_start": True}
        call = Call(actor.auditor, "inbox.read", {"limit": PAGE_ITEMS, **start})
        page = (await checker.ask(call, server)).data
        found.update(each for each in map(_news, page["items"]) if each[0] in NEWS)
    due = Counter((event, about.id) for event, about in actor.news if about.access(actor))
    for each in [each for each in found if each[0] == "overdue"]:
        if checker.world.resources[each[1]].maker is not actor:
            del found[each]  # a holder hears only if the server notices before the claim lapses
    expect("news", due == found, "each event is told once", actor, due - found, found - due)
    checker.reached.update(f"heard {event}" for event, _ in found)


async def _check_collection(checker, collection, server):
    """P12: every revision is still as it was published, and there is none beyond them."""
    owner, files = collection.owner, {}
    for revision in [*range(collection.oldest, collection.head), None]:
        arguments = {"collection": collection.id, "revision": revision, "include_tombstones": True}
        page = await checker.read(owner.auditor, "memory.read", arguments | {"limit": 9}, server)
        held = collection.revisions[page["revision"]]
        files |= {item["file"]: held[item["path"]] for item in page["items"] if item["file"]}
    for id, data in files.items():
        await _download(checker, owner, id, data, server)


async def check_everything(checker, server):
    """P04, P18: all that was committed can be read, and nothing else."""
    world = checker.world
    for actor in world.actors:
        await check_consumers(checker, actor, server)
    for message in world.all(Message):
        for reader in sorted(message.to, key=repr)[:1]:
            for file in message.attachments:
                await _download(checker, reader, file.id, file.data, server)
    for file in [each for each in world.all(File) if not each.deletion]:
        await _download(checker, *file.readers, file.id, file.data, server)
    for collection in [each for each in world.all(Collection) if not each.deletion]:
        await _check_collection(checker, collection, server)
    for upload in world.uploads.values():
        arguments = {"transfer_id": upload.id}
        await checker.read(upload.actor.auditor, "transfer.status", arguments, server)
