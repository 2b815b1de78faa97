"""Turns what a model or its host sent into the arguments of an operation.

All the agent tools' tolerance is here, and the operations stay strict. Whatever is not understood
passes unchanged, so that the operation refuses it with its own message.
"""

import re
from collections.abc import Callable
from typing import Any

from restante.app.mcp.coerce import coerce, type_of
from restante.app.mcp.placeholders import is_placeholder, without_placeholders
from restante.app.mcp.toolbox import ToolCall
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.limits import PAGE_ITEMS
from restante.schema.core.registry import REGISTRY, AnyOperation
from restante.schema.generate.json_schema import Schema, input_schema
from restante.schema.operations.mail import inbox, message
from restante.schema.operations.tasks import task

Given = dict[str, Any]
# Spells a local path as a lease names it. None if it lies outside the project.
SpellPath = Callable[[str], str | None]

# By Gemini CLI, n8n, and Cursor for a tool without arguments.
_ADDED_BY_HOSTS = {"wait_for_previous", "toolCallId", "random_string"}
_BESIDE_TOOL_CALL_ID = {"sessionId", "action", "chatInput"}  # n8n's chat input

_NAME_LISTS = {"to", "senders", "members"}
_LEASED = {"lease.acquire": "patterns", "lease.check": "paths"}
_ABSOLUTE = re.compile(r"\s*([/\\]|~/|[A-Za-z]:[/\\]|file:/)")
_ITEM_ID = re.compile(r"i_[0-9]+_[\w.]+")
_RESOURCE_ID = re.compile(r"r_[0-9a-f]{32}")
_TASK_CLAIM = re.compile(r"(r_[0-9a-f]{32})\.[0-9a-f]{6}\.[0-9]+")
_NAMING_ITEMS = ("item_id", "through", "claim")
_NAMING_RESOURCES = ("id", "reply_to", "thread", "target")


def without_host_arguments(given: Given) -> Given:
    added = _ADDED_BY_HOSTS | _BESIDE_TOOL_CALL_ID if "toolCallId" in given else _ADDED_BY_HOSTS
    return {name: value for name, value in given.items() if name not in added}


def _renamed(given: Given, schema: Schema, ids: tuple[str, ...]) -> Given:
    """`thread_id` for `thread`, `path` for `paths`, and any of `ids` for the id."""
    properties, renamed = schema["properties"], dict(given)
    for name in [name for name in given if name not in properties]:
        stem = name.removesuffix("_id")
        guesses = [stem, f"{name}s", *(("id", "item_id") if stem in ids else ())]
        meant = next((guess for guess in guesses if guess in properties), None)
        if meant and is_placeholder(renamed.get(meant)):
            renamed[meant] = renamed.pop(name)
    return renamed


def _as_list(value: Any, name: str, schema: Schema) -> Any:
    """A lone object is a list of one. Commas part what cannot hold a comma."""
    if isinstance(value, dict):
        return [value]
    if name in _NAME_LISTS or "enum" in schema.get("items", {}):
        listed = coerce(value, schema)
        if isinstance(listed, list) and all(isinstance(entry, str) for entry in listed):
            return re.findall(r"[^\s,;]+", " ".join(listed))
    return value


def _ack_items(given: Given) -> Given:
    """Takes bare ids, and a single item in place of the list. The stage is `processed`."""
    schema = input_schema(inbox.ACK)["properties"]["items"]
    names = ("id", "item", "message")
    given, items = dict(given), coerce(given.get("items"), schema)
    for name in [name for name in given if name.removesuffix("_id") in names]:
        if is_placeholder(items) or items == [""]:
            items = [given.pop(name)]
    if not isinstance(items, list):
        return given
    stage = "processed" if is_placeholder(given.get("stage")) else given["stage"]
    given["items"] = []
    for item in items:
        if isinstance(item, str):
            item = {"item_id": item}
        if isinstance(item, dict) and not all(map(is_placeholder, item.values())):
            item = _renamed(item, schema["items"], names)
            item |= {"stage": stage} if is_placeholder(item.get("stage")) else {}
        given["items"].append(item)
    return given


def _tidied(operation: AnyOperation, given: Given) -> Given:
    schema = input_schema(operation)
    properties = schema["properties"]
    ids = (*operation.name.split("."), "id", "item", "message", "path")
    given = _renamed(without_host_arguments(given), schema, () if operation is inbox.ACK else ids)
    for name in given.keys() & properties.keys():
        if type_of(properties[name]) == "array" and not is_placeholder(given[name]):
            given[name] = _as_list(given[name], name, properties[name])
    if operation is inbox.ACK:
        given = _ack_items(given)
    return without_placeholders(given, schema, operation.name)


class Tolerance:
    """For one tool call. It looks things up with the caller's own credential."""

    def __init__(self, call: ToolCall, spell_path: SpellPath | None) -> None:
        self._call, self._spell_path = call, spell_path

    async def arguments(self, operation: AnyOperation, given: Given) -> Given:
        arguments = _tidied(operation, given)
        if operation.namespace != "task":  # a holder knows its task only by the claim's id
            for name in arguments.keys() & _NAMING_RESOURCES:
                if claim := _TASK_CLAIM.fullmatch(str(arguments[name])):
                    arguments[name] = claim[1]
        if operation.name != "inbox.unpark":  # which takes either id
            await self._swap_ids(arguments, arguments.get("consumer"))
        if operation is inbox.ACK and isinstance(arguments.get("items"), list):
            for item in arguments["items"][: PAGE_ITEMS.default]:
                await self._swap_ids(item, arguments.get("consumer"))
        elif operation is message.SEND:
            await self._address_reply(arguments)
            if "choice" in arguments:
                arguments.setdefault("body", "")
        elif operation is inbox.READ:
            await self._await_only_answers(arguments)
        elif field := _LEASED.get(operation.name):
            if isinstance(patterns := arguments.get(field), list):
                arguments[field] = [self._leased(pattern, field) for pattern in patterns]
        elif operation.name == "batch.atomic" and isinstance(arguments.get("requests"), list):
            arguments["requests"] = [await self._child(each) for each in arguments["requests"]]
        return arguments

    async def _child(self, request: Any) -> Any:
        match request:
            case {"operation": str(name), "arguments": dict(given)} if "proof" not in request:
                try:
                    operation = REGISTRY.find_versioned(name)
                except RestanteError:
                    return request
                if operation.writes and operation.namespace != "batch":
                    return request | {"arguments": await self.arguments(operation, given)}
        return request

    async def _find_item(self, name: str, consumer: Any) -> inbox.InboxItem | None:
        arguments = {"item": name, "consumer": consumer, "headers_only": True}
        result = await self._call.run(inbox.READ, arguments)
        if result.error and result.error.retryable:
            raise result.error
        found = [] if result.error else inbox.READ.load_result(result.unwrap()).items
        return found[0] if found else None

    async def _swap_ids(self, arguments: Any, consumer: Any) -> None:
        """A message's or post's id may stand for its inbox item's, and the reverse."""
        for name, value in list(arguments.items()) if isinstance(arguments, dict) else ():
            if name in _NAMING_ITEMS and _RESOURCE_ID.fullmatch(str(value)):
                if item := await self._find_item(value, consumer):
                    arguments[name] = item.item_id
            elif name in _NAMING_RESOURCES and _ITEM_ID.fullmatch(str(value)):
                item = await self._find_item(value, consumer)
                if item and (resource := _resource_of(item)):
                    arguments[name] = resource
                    if name == "reply_to" and arguments.get("done") and "." in value:
                        arguments.setdefault("claim", value)

    async def _address_reply(self, arguments: Given) -> None:
        """A reply goes to the sender, and a follow-up to one's own message to its recipients."""
        if "reply_to" not in arguments or not is_placeholder(arguments.get("to")):
            return
        result = await self._call.run(message.GET, {"id": arguments["reply_to"]})
        if error := result.error:
            error.field_path = error.field_path and "reply_to"
            raise error
        answered = message.GET.load_result(result.unwrap())
        is_own = answered.sender.id == result.envelope["subject"]
        arguments["to"] = [each.id for each in (answered.to if is_own else [answered.sender])]
        if not arguments["to"]:  # a task or its note, which has no recipients
            found = task.GET.load_result(
                (await self._call.run(task.GET, {"id": answered.thread})).unwrap()
            )
            parties = {each.id for each in (found.maker, found.assignee) if each}
            arguments["to"] = sorted(parties - {answered.sender.id}) or found.to

    async def _await_only_answers(self, arguments: Given) -> None:
        """A wait in a thread is for what follows the caller's last message, or else the first."""
        if not (arguments.get("wait") and "thread" in arguments):
            return
        if arguments.keys() & {"cursor", "after", "item"}:
            return
        asked, page = {"id": arguments["thread"], "newest_first": True, "limit": 20}, None
        while page is None or page.has_more:
            cursor = page.cursor if page else None
            result = await self._call.run(message.THREAD, asked | {"cursor": cursor})
            if result.error:  # such as a thread of posts
                return
            page = message.THREAD.load_result(result.unwrap())
            for sent in page.items:
                if sent.sender.id == result.envelope["subject"] or sent.reply_to is None:
                    arguments["after"] = sent.seq
                    return

    def _leased(self, pattern: Any, field: str) -> Any:
        """One file must have one name, or two agents could each lease it."""
        if not isinstance(pattern, str) or not pattern.strip():
            return pattern
        spelt = self._spell_path(pattern.strip()) if self._spell_path else pattern
        if spelt is None or _ABSOLUTE.match(spelt):
            fault = "lies outside the project" if self._spell_path else "is an absolute path"
            raise errors.INVALID_ARGUMENT(
                f"{quoted(pattern)} {fault}. Give the path from the top of the project, as in "
                "src/api.py, so that every agent names the file alike.",
                field=field,
            )
        return spelt


def _resource_of(item: inbox.InboxItem) -> str | None:
    if item.receipt:
        return item.receipt.message_id
    if item.task:
        return item.task.task_id
    if item.memory:
        return item.memory.collection
    return item.header.resource if item.header else None
