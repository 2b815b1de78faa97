"""Shorthands for an agent's collection `notes`, and folders that sync with it."""

import asyncio

import pytest

from restante.app.client import Client
from restante.app.client.sync import FolderSync


async def publish(agent, expected, items, **arguments):
    """`items` is a list of items, or maps paths to texts."""
    if isinstance(items, dict):
        items = [{"path": path, "text": text} for path, text in items.items()]
    arguments = {"collection": "notes", "mode": "delta", "items": items} | arguments
    return await agent.call("memory.publish", expected_revision=expected, **arguments)


async def all_pages(agent, operation, collection="notes", **arguments):
    items = []
    if collection:
        arguments["collection"] = collection
    while True:
        page = await agent.call(operation, **arguments)
        items += page["items"]
        if not page["has_more"]:
            return items
        arguments["cursor"] = page["cursor"]


async def texts(agent, **arguments):
    items = await all_pages(agent, "memory.read", **arguments)
    assert len({item["path"] for item in items}) == len(items)
    return {item["path"]: item["text"] for item in items}


async def share(owner, to, access):
    await owner.call("grant.set", id=f"@{owner.handle}/memory/notes", to=to, access=access)


class Machine:
    """A folder, and a client that syncs it with Alice's `notes`."""

    def __init__(self, agent, root, **identity):
        self.agent, self.root = agent, root
        self.client = Client(agent.server.url, **(identity or {"token": agent.token}))
        root.mkdir()

    def write(self, files):
        """None deletes a file."""
        for path, content in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    @property
    def files(self):
        found = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return {
            path.as_posix(): (self.root / path).read_bytes()
            for path in found
            if path.parts[0] != ".restante"
        }

    async def run(self, verb="sync", collection="@alice/memory/notes", **options):
        """Gives what became of each path."""
        job = FolderSync(self.client, self.root, collection, **options)
        self.events = await asyncio.to_thread(getattr(job, verb))
        self.ignored = job.ignored
        return {event.path: event.action for event in self.events}

    def move(self, old, new):
        (self.root / new).parent.mkdir(parents=True, exist_ok=True)
        (self.root / old).rename(self.root / new)

    @property
    def executables(self):
        return {path for path in self.files if (self.root / path).stat().st_mode & 0o100}


@pytest.fixture
def machine(tmp_path):
    """`machine(agent)` gives a new one."""
    machines = []

    def add(agent, **identity):
        machines.append(Machine(agent, tmp_path / f"machine {len(machines)}", **identity))
        return machines[-1]

    yield add
    for added in machines:
        added.client.close()
