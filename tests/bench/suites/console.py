"""What the console reads, in a space of 100,000 messages against one of 1,000."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from restante.resolvers.admin.space import count_traffic
from restante.schema.codec import b64
from restante.schema.keys import SigningKey
from tests.bench.lab import Agent, Case, Lab, Server
from tests.bench.text import prose

OK = b'"status":"ok"'
_AT_ONCE = 250


async def add_observer(lab: Lab, server: Server, space: str) -> Agent:
    key, named = SigningKey(), {"space": space, "handle": "chief", "role": "owner"}
    added = await server.root("root.agent_add", **named, public_key=b64(key.public_key))
    token = (await server.root("root.token_add", space=space, subject="chief")).token
    agent = Agent(server, space, "chief", added.subject, key, token)
    request = partial(agent.signed, "observe.set", {"reach": "mail"})
    await lab.time(Case(server.url, request, OK, 1, 1))
    return agent


async def fill(lab: Lab, server: Server, space: str, count: int) -> dict[str, Agent]:
    """Tasks that are each answered once. The worker acknowledges none of them."""
    await server.root("root.space_add", name=space)
    planner, coder, outsider = [await server.agent(n, space) for n in ("planner", "coder", "other")]

    async def exchange() -> None:
        sent = await planner.call("message.send", to=["coder"], body=prose(500))
        await coder.call("message.send", to=["planner"], body=prose(500), reply_to=sent.id)

    for _ in range(max(count // 2 // _AT_ONCE, 1)):
        await asyncio.gather(*(exchange() for _ in range(_AT_ONCE)))
    return {"observer": await add_observer(lab, server, space), "outsider": outsider}


async def run(lab: Lab) -> None:
    server, large = await lab.server(), lab.size(100_000)
    spaces = [await fill(lab, server, "large", large), await fill(lab, server, "small", 1000)]
    await server.indexed()
    while await count_traffic(server.executor):
        pass
    reads: list[tuple[str, str, dict[str, Any]]] = [
        ("observer", "activity.list", {}),
        ("observer", "activity.threads", {}),
        ("outsider", "activity.list", {}),
        ("outsider", "activity.threads", {}),
        ("observer", "space.backlog", {}),
        ("observer", "space.traffic", {"minutes": 30, "buckets": 48}),
    ]
    for who, operation, arguments in reads:
        requests: list[Callable[[], bytes]] = [
            partial(agents[who].rest, operation, arguments) for agents in spaces
        ]
        big, small = await lab.time(*(Case(server.url, each, OK, 40, 1) for each in requests))
        case = f"{operation} by an {who} on {large:,} messages, against 1,000"
        lab.report(case, 1000 / big.rate, "ms", 1000 / small.rate)
