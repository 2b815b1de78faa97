"""A day's work of two agents, through the agent tools and the official MCP client."""

import json
import os
from contextlib import AsyncExitStack
from typing import Any, NamedTuple

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

ITEM_BYTES = 200
# What an item's writer wrote. Handles, ids, times and a note's path count against the item.
_OWN_TEXT = {"body", "title", "note", "text", "snippet", "section", "options", "choice"}


def size(value: Any) -> int:
    return len(json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode())


def own_text(value: Any) -> int:
    if isinstance(value, list):
        return sum(map(own_text, value))
    if not isinstance(value, dict):
        return 0
    return sum(size(v) - 2 if k in _OWN_TEXT and v else own_text(v) for k, v in value.items())


class Step(NamedTuple):
    label: str
    text: str
    structured: dict[str, Any]

    @property
    def items(self) -> list[dict[str, Any]]:
        return list(self.structured["data"].get("items", ()))

    @property
    def largest_item(self) -> int:
        """Its bytes beside its own text, in whichever form takes more."""
        lines = [line for line in self.text.splitlines() if line.startswith("> ")]
        sizes = (
            max(size(item), len(line.encode()) + 1) - own_text(item)
            for item, line in zip(self.items, lines, strict=False)
        )
        return max(sizes, default=0)


async def work_a_day(url: str, lead: Any, worker: Any, meta: Any = None) -> list[Step]:
    """The agents are `alice` and `bob`. Each call uses only what earlier results showed."""
    steps: list[Step] = []
    async with AsyncExitStack() as stack:

        async def connect(agent: Any) -> Any:
            http = httpx2.AsyncClient(headers=agent.headers, trust_env=False, verify=False)
            await stack.enter_async_context(http)
            transport = streamable_http_client(f"{url}/-/mcp/agent", http_client=http)
            client = await stack.enter_async_context(Client(transport))

            async def call(label: str, /, **arguments: Any) -> Any:
                """The label starts with the tool, or with an operation for `call`."""
                name = label.partition(",")[0]
                if "." in name:
                    name, arguments = "call", {"operation": name, "arguments": arguments}
                if name != "describe":
                    arguments["request_id"] = os.urandom(8).hex()
                result: Any = await client.call_tool(name, arguments, meta=meta)
                assert not result.is_error, result.content[0].text
                steps.append(Step(label, result.content[0].text, result.structured_content))
                return result.structured_content["data"]

            return call

        alice, bob = await connect(lead), await connect(worker)
        for part in _mail, _question, _tasks, _memory, _topic, _looking_back:
            await part(alice, bob)
    return steps


async def _mail(alice: Any, bob: Any) -> None:
    await bob("describe")
    await bob("describe, one operation", operation="message.receipts")
    sent = await alice("send", to=["bob"], body="Hello there")
    [item] = (await bob("inbox, a message"))["items"]
    answer = {"title": "Build", "body": "The build is green.", "done": True}
    await bob("send, a reply", reply_to=item["message"]["id"], **answer)
    [item] = (await alice("inbox, a reply", thread=sent["id"], wait=5))["items"]
    await alice("inbox, headers", headers_only=True)
    await alice("ack", items=[item["item_id"]])
    await alice("inbox, empty")
    await alice("inbox, with a receipt", pending=False)
    log = await alice("upload", name="build.log", text="The build passed.")
    await alice("send, a file", to=["bob"], body="The log.", attachments=[log["id"]])
    [claimed] = (await bob("claim, with a file"))["items"]
    claimed = claimed.get("item", claimed)  # a whole envelope nests it
    await bob("read, a file", id=claimed["message"]["attachments"][0]["id"])
    await bob("ack, a claim", items=[claimed["item_id"]])


async def _question(alice: Any, bob: Any) -> None:
    asking = {"body": "Deploy 4.2?", "options": ["Yes", "No"], "expires_at": "1h"}
    asked = await bob("send, a question", to=["alice"], **asking)
    [item] = (await alice("inbox, a question"))["items"]
    await alice("send, a choice", reply_to=item["message"]["id"], choice="Yes", done=True)
    assert (await bob("read, a question", id=asked["id"], wait=5))["answer"]["choice"] == "Yes"
    await bob("ack, through", through=(await bob("inbox, a choice"))["cursor"])


async def _tasks(alice: Any, bob: Any) -> None:
    await alice("task_create", to=["bob"], title="Fix the build", body="See the log.", priority=1)
    plan = [{"key": "tag", "title": "Tag"}, {"title": "Ship", "after": ["tag"], "due_at": "2h"}]
    await alice("task_create, a plan", to=["bob"], tasks=plan)
    await bob("inbox, tasks on offer")
    [task] = (await bob("task_claim"))["items"]
    lease = await bob("lease", patterns=["src/build.py"], task=task["id"])
    await bob("task_update", id=task["id"], note="The cache was stale.")
    await bob("whoami")
    await bob("read, a thread", thread=task["id"])
    await alice("task.list")
    await bob("lease.release", id=lease["id"])
    await bob("task_update, done", id=task["id"], state="done", note="The build is fixed.")
    news = await alice("inbox, a task done")
    await alice("ack, the news", through=news["cursor"])


async def _memory(alice: Any, bob: Any) -> None:
    notes = [
        {"path": "ops/build.md", "text": "# Build\n\nThe build breaks when the cache is stale.\n"},
        {"path": "people.md", "text": "Alice approves each release."},
    ]
    await bob("memory_write", collection="notes", items=notes)
    await bob("grant.set", id="@bob/memory/notes", to="alice", access="read")
    await bob("memory_read, names", collection="notes", names_only=True)
    [note] = (await bob("memory_read", collection="notes", paths=["people.md"]))["items"]
    edit = {"path": note["path"], "digest": note["digest"], "text": "Carol approves releases."}
    await bob("memory_write, guarded", collection="notes", items=[edit])
    await alice("inbox, a revision", pending=False, newest_first=True, limit=1)
    await alice("memory.list")
    await bob("memory.history", collection="notes")


async def _topic(alice: Any, bob: Any) -> None:
    space = (await alice("whoami, idle"))["space"]
    await bob("discussion.follow", id=f"/{space}")
    await alice("content.post_create", parent=f"/{space}", body="The build moves on Friday.")
    [item] = (await bob("inbox, a post", sender="alice", newest_first=True, limit=1))["items"]
    await bob("read, a post", id=item["post"]["id"])


async def _looking_back(alice: Any, bob: Any) -> None:
    asking = {"terms": "build", "mode": "any"}
    page = await bob("search, with a cursor", **asking, limit=1)
    await bob("search, the rest", **asking, cursor=page["cursor"])
    [hit, *_] = (await bob("search", terms="Why does the build break?", type="memory"))["items"]
    await bob("read, a hit", id=hit["id"])
    since = hit.get("at") or hit["modified_at"]
    assert (await bob("search, since a hit", **asking, after=since))["items"]
    await bob("discovery.lexical_search", terms="build")
