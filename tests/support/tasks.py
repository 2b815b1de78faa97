"""A planner and two workers, and short ways for them to handle tasks."""

from dataclasses import dataclass

from restante.resolvers.engine.timer import run_due
from tests.support.agents import Agent, Space


@dataclass
class Team:
    space: Space
    planner: Agent
    w1: Agent
    w2: Agent

    @classmethod
    async def add(cls, space):
        team = cls(space, *[await space.agent(handle) for handle in ("planner", "w1", "w2")])
        await team.planner.call("group.set", name="workers", members=["w1", "w2"])
        return team

    async def create(self, title="Work", **fields):
        made = await self.planner.call("task.create", title=title, **{"to": ["workers"]} | fields)
        return made["id"]

    async def get(self, id):
        return await self.planner.call("task.get", id=id)

    async def pass_time(self, seconds, timer=True):
        self.space.server.clock.advance(seconds)
        if timer:
            await run_due(self.space.server.executor)


async def claim(worker, **arguments):
    items = (await worker.call("task.claim", **arguments))["items"]
    return items[0] if items else None


async def update(agent, id, state=None, **fields):
    return await agent.call("task.update", id=id, state=state, **fields)


async def news(agent):
    """The pending notices, which this acknowledges."""
    items = await agent.inbox(pending=True, limit=200)
    await agent.ack(items)
    return [(item["task"]["event"], item["task"]["title"], item["task"]["note"]) for item in items]
