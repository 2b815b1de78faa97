"""One way to call an operation through each transport, giving `(data, replayed)` or raising."""

import re

from graphql import build_schema, get_named_type, is_enum_type, is_leaf_type

from restante.schema.core.errors import RestanteError
from restante.schema.core.registry import REGISTRY
from restante.schema.generate.graphql import sdl
from tests.support.agents import unwrap

MCP_HEADERS = {"Accept": "application/json, text/event-stream"}


def _outcome(envelope):
    return unwrap(envelope), envelope.get("replayed", False)


async def _post(agent, path, body, headers=None):
    async with agent.server.http.post(path, json=body, headers=headers) as answer:
        return await answer.json(content_type=None)


async def rest_bearer(agent, operation, arguments, request_id, **around):
    return _outcome(await agent.request(operation, arguments, request_id=request_id, **around))


async def rest_signed(agent, operation, arguments, request_id, **around):
    packet = agent.packet(operation, arguments, request_id=request_id, **around)
    return _outcome(await _post(agent, f"/-/p/{operation}", packet))


def token_packet(agent, operation, arguments, request_id, **around):
    """An agent without a token signs instead."""
    if not agent.token:
        return agent.packet(operation, arguments, request_id=request_id, **around)
    packet = agent.packet(operation, arguments, request_id=request_id, key=None, **around)
    return packet | {"proof": {"credential_id": agent.credential_id, "token": agent.token}}


async def rest_token_packet(agent, operation, arguments, request_id, **around):
    packet = token_packet(agent, operation, arguments, request_id, **around)
    return _outcome(await _post(agent, f"/-/p/{operation}", packet))


def _graphql_route(operation):
    writes = REGISTRY.find(operation).writes
    return ("mutation", "/-/graphql") if writes else ("query", "/_read/graphql")


async def graphql_call(agent, operation, arguments, request_id, **around):
    kind, path = _graphql_route(operation)
    body = {
        "query": f"{kind}($packet: JSON!) {{ call(packet: $packet) }}",
        "variables": {"packet": token_packet(agent, operation, arguments, request_id, **around)},
    }
    return _outcome((await _post(agent, path, body))["data"]["call"])


_SCHEMA = build_schema(sdl())
_LINKS = {(link.parent.__name__, link.name) for link in REGISTRY.links()}


def _camel(name):
    return re.sub(r"[._]([a-z])", lambda found: found[1].upper(), name)


def _snake(name):
    return re.sub(r"[A-Z]", lambda found: "_" + found[0].lower(), name)


def _selection(of):
    """Every field that the record has in REST too."""
    parts = []
    for name, field in of.fields.items():
        inner = get_named_type(field.type)
        if (of.name, name) == ("Message", "thread"):
            parts.append("thread { id }")
        elif (of.name, _snake(name)) not in _LINKS:
            parts.append(name if is_leaf_type(inner) else f"{name} {_selection(inner)}")
    return "{ " + " ".join(parts) + " }"


def _respell(value, of, key, enum):
    """Field names and enum values in the other spelling. User JSON stays as it is."""
    of = get_named_type(of)
    if isinstance(value, list) and of.name != "JSON":
        return [_respell(each, of, key, enum) for each in value]
    if is_enum_type(of) and isinstance(value, str):
        return enum(value)
    if is_leaf_type(of) or not isinstance(value, dict):
        return value
    if of.name == "Thread":
        return value["id"]
    return {
        key(name): _respell(each, of.fields[_camel(name)].type, key, enum)
        for name, each in value.items()
    }


async def graphql_typed(agent, operation, arguments, request_id, **around):
    kind, path = _graphql_route(operation)
    name = _camel(operation)
    field = (_SCHEMA.mutation_type if kind == "mutation" else _SCHEMA.query_type).fields[name]
    if kind == "mutation":
        arguments = {"request_id": request_id, "input": arguments}
        if pairs := around.get("expected_generations"):
            arguments["expected_generations"] = [{"id": id, "generation": n} for id, n in pairs]
    variables = {
        _camel(key): _respell(value, field.args[_camel(key)].type, _camel, str.upper)
        for key, value in arguments.items()
    }
    declared = " ".join(f"${key}: {field.args[key].type}" for key in variables)
    passed = " ".join(f"{key}: ${key}" for key in variables)
    head = f"{kind}({declared}) {{ {name}({passed})" if variables else f"{kind} {{ {name}"
    query = f"{head} {_selection(get_named_type(field.type))} }}"
    answer = await _post(agent, path, {"query": query, "variables": variables}, agent.headers)
    for error in answer.get("errors", ()):
        details = error["extensions"]
        raise RestanteError(
            details["code"].lower(),
            error["message"],
            field_path=details.get("fieldPath") and _snake(details["fieldPath"]),
            data=details.get("data"),
            retryable=details["retryable"],
        )
    data = _respell(answer["data"][name], field.type, _snake, str.lower)
    replayed = data.pop("replayed", False)
    if kind == "mutation":
        del data["receipt"], data["committed_at"]
    return data, replayed


async def _tool(agent, path, name, arguments, headers, meta=None):
    params = {"name": name, "arguments": arguments} | ({"_meta": meta} if meta else {})
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    answer = await _post(agent, path, call, MCP_HEADERS | headers)
    return _outcome(answer["result"]["structuredContent"] if "result" in answer else answer)


async def mcp_raw(agent, operation, arguments, request_id, **around):
    packet = token_packet(agent, operation, arguments, request_id, **around)
    name = REGISTRY.find(operation, packet["contract_version"]).versioned_name
    return await _tool(agent, "/-/mcp/raw", name, {"packet": packet}, {})


async def mcp_agent(agent, operation, arguments, request_id, **around):
    given = {"operation": operation, "arguments": arguments, "request_id": request_id}
    meta = {f"msg/{key}": value for key, value in (around | {"whole_envelope": True}).items()}
    return await _tool(agent, "/-/mcp/agent", "call", given, agent.headers, meta)


# These prove the agent by its token, so that its ceiling, expiry and revocation apply.
BY_TOKEN = [rest_bearer, rest_token_packet, graphql_call, graphql_typed, mcp_raw, mcp_agent]
TRANSPORTS = [*BY_TOKEN, rest_signed]
