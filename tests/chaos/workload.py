"""What the agents do during a run, and the reading back after it."""

import asyncio
import base64
import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

from tests.chaos.client import Client, digest_of
from tests.chaos.history import Mail, Publish, Send

WRITERS = [f"writer{n}" for n in range(32)]
READERS = [f"reader{n}" for n in range(4)]
COLLECTIONS = [f"@{READERS[0]}/memory/shared{n}" for n in range(2)]
_PART = 300_000


async def prepare(owner: Client) -> None:
    for path in COLLECTIONS:
        created = await owner.write("memory.create", name=path.rpartition("/")[2])
        await owner.write("grant.set", id=created["id"], to="*", access="write")


async def _upload(client: Client) -> str:
    """Mostly a small file in one call, and sometimes one in parts."""
    small = client.random.random() < 0.95
    content = client.random.randbytes(client.random.randint(1, 40_000 if small else 3 * _PART))
    digest = digest_of(content)
    if small:
        data = base64.b64encode(content).decode()
        file = await client.write("file.upload", name="small.bin", data=data)
    else:
        opened = await client.write("transfer.open", direction="upload", name="large.bin")
        transfer = opened["transfer_id"]
        for offset in range(0, len(content), _PART):
            part = content[offset : offset + _PART]
            await client.request("PUT", f"/-/transfer/{transfer}/{offset}", part)
        whole = {"final_size": len(content), "final_digest": digest}
        file = (await client.write("transfer.seal", transfer_id=transfer, **whole))["file"]
    client.history.uploads[file["id"]] = digest
    return str(file["id"])


async def _send(client: Client, body: str, files: tuple[str, ...]) -> None:
    to, began = client.random.sample(READERS, 2), time.monotonic()
    sent = await client.write("message.send", to=to, body=body, attachments=files)
    digests = tuple(client.history.uploads[file] for file in files)
    mail = Mail(sent["seq"], sent["id"], client.handle, body, digests)
    client.history.sends.append(Send(mail, tuple(to), began, time.monotonic()))


async def _publish(client: Client, text: str) -> None:
    collection, path = client.random.choice(COLLECTIONS), f"{client.random.randrange(50)}.md"
    expected = (await client.read("memory.get", collection=collection))["revision"]
    made = await client.write(
        "memory.publish",
        ("revision_conflict",),
        collection=collection,
        expected_revision=expected,
        mode="delta",
        items=[{"path": path, "text": text}],
        note=text,
    )
    revision = made and made["revision"]
    client.history.publishes.append(Publish(collection, expected, revision, path, text))


async def write(client: Client, done: Callable[[], bool]) -> None:
    for number in itertools.count():
        if done():
            return
        text, dice = f"{client.handle} {number}", client.random.random()
        if dice < 0.06:
            await _publish(client, text)
        else:
            await _send(client, text, (await _upload(client),) if dice > 0.98 else ())


def _mail(item: dict[str, Any]) -> Mail:
    message = item["message"]
    digests = tuple(file["digest"] for file in message["attachments"])
    return Mail(item["seq"], message["id"], message["sender"]["handle"], message["body"], digests)


async def consume(client: Client, writers_ended: Callable[[], bool]) -> None:
    """Follows its cursor from server to server, and acknowledges each page."""
    tailed = client.history.tailed.setdefault(client.handle, [])
    position: dict[str, Any] = {"from_start": True}
    while True:
        last_look = writers_ended()
        page = await client.read("inbox.read", limit=200, wait=1, **position)
        position = {"cursor": page["cursor"]}
        if items := [item for item in page["items"] if item["type"] == "message"]:
            tailed += map(_mail, items)
            for item in items:
                client.history.first_read.setdefault(item["message"]["id"], time.monotonic())
            stages = [{"item_id": item["item_id"], "stage": "processed"} for item in items]
            await client.write("inbox.ack", items=stages, checkpoint=page["cursor"])
            client.history.acked += [(client.handle, item["message"]["id"]) for item in items]
        if last_look and not page["has_more"]:
            return


async def _read_back(client: Client) -> None:
    history = client.history
    async for item in client.listed("inbox.read", from_start=True):
        if item["type"] == "message":
            key = (client.handle, item["message"]["id"])
            history.inboxes.setdefault(client.handle, []).append(_mail(item))
            if files := item["message"]["attachments"]:
                digests = [await client.download_digest(file["id"]) for file in files]
                history.attachments[key] = tuple(digests)
            if item["stage"] == "processed":
                history.processed.append(key)
        elif receipt := item["receipt"]:
            history.receipts.append((receipt["recipient"]["handle"], receipt["message_id"]))
    async for file in client.listed("file.list"):
        history.files[file["id"]] = await client.download_digest(file["id"])


async def read_back(clients: Sequence[Client]) -> None:
    for first in range(0, len(clients), 4):
        await asyncio.gather(*map(_read_back, clients[first : first + 4]))
    client = clients[0]
    for name in COLLECTIONS:
        revisions = client.listed("memory.history", collection=name)
        notes = [(each["revision"], each["note"]) async for each in revisions if each["revision"]]
        client.history.notes[name] = notes
        items = client.listed("memory.read", collection=name)
        client.history.items[name] = {item["path"]: item["text"] async for item in items}
