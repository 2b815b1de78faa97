"""Every family of operations through every interface: the median milliseconds of one call."""

import asyncio
import json
import os
import re
from collections.abc import Awaitable, Callable
from typing import Any

from restante import Client
from restante.schema.core.registry import REGISTRY
from tests.bench.families import FAMILIES, Calls, Family
from tests.bench.lab import MSG, Agent, Lab, figure, fresh_id, stop
from tests.bench.load import Timing, load, repeat
from tests.bench.suites.mail import OK, tool_call

SLOW = True
CALLS, PROCESSES = 40, 5


async def _over_http(agent: Agent, requests: list[bytes], expect: bytes = OK) -> Timing:
    await load(agent.server.url, requests[:1], 1, expect)
    return await load(agent.server.url, requests[1:], 1, expect)


async def _in_turn(calls: Calls, make: Callable[[dict[str, Any]], Awaitable[object]]) -> Timing:
    remaining = iter(calls)
    return await repeat(lambda: make(next(remaining)), len(calls) - 1)


def _camel(name: str) -> str:
    return re.sub(r"[._]([a-z])", lambda found: found[1].upper(), name)


def _for_graphql(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {_camel(key): _for_graphql(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_for_graphql(each) for each in value]
    return value.upper() if name in ("stage", "mode") else value


async def graphql(agent: Agent, family: Family, calls: Calls) -> Timing:
    field = _camel(family.operation)
    if REGISTRY.find(family.operation).writes:
        input_type = f"{field[0].upper()}{field[1:]}Input"
        document = (
            f"mutation($id: String!, $input: {input_type}!) "
            f"{{ {field}(requestId: $id, input: $input) {family.selection} }}"
        )
        requests = [agent.graphql(document, id=fresh_id(), input=_for_graphql(c)) for c in calls]
    else:
        given = " ".join(f"{_camel(name)}: {json.dumps(value)}" for name, value in calls[0].items())
        document = f"{{ {field}{given and f'({given})'} {family.selection} }}"
        requests = [agent.graphql(document)] * len(calls)
    return await _over_http(agent, requests, f'"{field}":{{'.encode())


async def rest_token(agent: Agent, family: Family, calls: Calls) -> Timing:
    return await _over_http(agent, [agent.rest(family.operation, call) for call in calls])


async def rest_signed(agent: Agent, family: Family, calls: Calls) -> Timing:
    return await _over_http(agent, [agent.signed(family.operation, call) for call in calls])


def _tool_arguments(family: Family, call: dict[str, Any]) -> dict[str, Any]:
    return {"operation": family.operation, "arguments": call, "request_id": fresh_id()}


async def mcp_http(agent: Agent, family: Family, calls: Calls) -> Timing:
    requests = [tool_call(agent, "call", _tool_arguments(family, c), "2025-11-25") for c in calls]
    return await _over_http(agent, requests)


async def _msg(agent: Agent, *words: str) -> asyncio.subprocess.Process:
    environment = os.environ | agent.server.environment | {"MSG_TOKEN": agent.token}
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        MSG, *words, env=environment, stdin=pipe, stdout=pipe
    )


async def mcp_stdio(agent: Agent, family: Family, calls: Calls) -> Timing:
    process = await _msg(agent, "mcp")

    async def call_tool(call: dict[str, Any]) -> None:
        assert process.stdin and process.stdout
        params = {"name": "call", "arguments": _tool_arguments(family, call)}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        process.stdin.write(json.dumps(message).encode() + b"\n")
        assert OK in (answer := await process.stdout.readline()), answer

    try:
        return await _in_turn(calls, call_tool)
    finally:
        await stop(process)


async def python(agent: Agent, family: Family, calls: Calls) -> Timing:
    with Client(agent.server.url, key=agent.key) as client:
        method = getattr(client, family.operation.replace(".", "_"))

        async def call_method(call: dict[str, Any]) -> None:
            method(**call)

        return await _in_turn(calls, call_method)


async def command(agent: Agent, family: Family, calls: Calls) -> Timing:
    async def run_process(call: dict[str, Any]) -> None:
        process = await _msg(agent, "call", family.operation, "-")
        await process.communicate(json.dumps(call).encode())
        assert process.returncode == 0

    return await _in_turn(calls, run_process)


INTERFACES = {
    "GraphQL": graphql,
    "REST token": rest_token,
    "REST signed": rest_signed,
    "MCP HTTP": mcp_http,
    "MCP stdio": mcp_stdio,
    "Python": python,
    "CLI": command,
}


async def run(lab: Lab) -> None:
    server = await lab.server()
    print(f"| Milliseconds | {' | '.join(INTERFACES)} |\n" + "|---" * (len(INTERFACES) + 1) + "|")
    for family in FAMILIES:
        for size in family.sizes:
            cells = []
            for interface in INTERFACES.values():
                space = f"s{fresh_id()}"
                await server.root("root.space_add", name=space)
                me, peer = await server.agent("me", space), await server.agent("peer", space)
                count = 1 + lab.size(PROCESSES if interface is command else CALLS)
                calls = await family.prepare(me, peer, size, count)
                await server.indexed()
                cells.append(figure((await interface(me, family, calls)).p50))
            print(f"| {family.name}, {size} {family.unit} | {' | '.join(cells)} |", flush=True)
