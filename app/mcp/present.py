"""Fits an operation's result into a model's context, with a way to reach whatever is left out."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from restante.app.mcp.briefs import Brief, Request, brief
from restante.app.mcp.long_notes import with_cuts_of_parts
from restante.app.mcp.render import NOTICE, cut_line, data_line, render
from restante.app.mcp.shorten import Cut, Shortened, Window
from restante.app.mcp.toolbox import ToolResult, tool_result
from restante.schema.codec import dump_json
from restante.schema.core.errors import RestanteError
from restante.schema.core.registry import AnyOperation
from restante.schema.core.result import Result
from restante.schema.generate.json_schema import input_schema, output_schema
from restante.schema.generate.mcp_tools import READER

# 16 kB, less room for the JSON-RPC message around it and for a host's looser spelling.
RESULT_BYTES = 15_000
# A page gives up items rather than cut a short text, or show less than the start of a long one.
_SHORT_BYTES = 2000
_START_BYTES = 400
_REPEATED_ARGUMENT_BYTES = 1000


def lists_items(operation: AnyOperation) -> bool:
    takes, gives = input_schema(operation)["properties"], output_schema(operation)["properties"]
    return "limit" in takes and "items" in gives


def hands_out(operation: AnyOperation) -> bool:
    """Whether it takes items for the caller, who must then be shown every one."""
    return operation.writes and lists_items(operation)


def _fits(result: ToolResult) -> bool:
    return len(dump_json(result)) <= RESULT_BYTES


def _most(limit: int, fits: Callable[[int], bool]) -> int:
    """The greatest number up to `limit` that fits, or 0."""
    return bisect_left(range(1, limit + 1), True, key=lambda number: not fits(number))


def _shown(envelope: dict[str, Any]) -> ToolResult:
    return tool_result(envelope, render(envelope))


def present_failure(result: Result) -> ToolResult:
    envelope = {"status": "error", "error": result.envelope["error"]}
    if (data := result.envelope.get("data")) is not None:
        shown = _shown(envelope | {"data": data, "notice": NOTICE})
        if _fits(shown):
            return shown
    return _shown(envelope)


def _may_quote_others(operation: AnyOperation, data: Brief) -> bool:
    """A tool's write gives only ids, states and the caller's own words, unless it takes items."""
    if operation.writes and operation.agent_tool and not operation.name.endswith(".claim"):
        return False
    return data.get("items") != [] or "not_indexed" in data


class Presentation:
    """One successful result. `readers` are the operations that fetch a record by its id."""

    def __init__(
        self,
        operation: AnyOperation,
        arguments: dict[str, Any],
        result: Result,
        readers: Mapping[type, AnyOperation],
    ) -> None:
        try:
            record = operation.load_result(result.envelope["data"])
        except ValueError:  # only `msg mcp` can be of another release than its server
            raise RestanteError(
                "invalid_answer",
                f"{operation.name} succeeded, but its result is not as this msg knows it. "
                "Have your operator upgrade msg.",
            ) from None
        self._operation, self._arguments, self._readers = operation, arguments, readers
        self._request_id = result.envelope.get("request_id")
        request = Request(operation, arguments, result.envelope.get("subject"), record)
        self.data: Brief = brief(record, request)
        self._envelope = {"status": result.envelope["status"], "data": self.data}
        if result.envelope.get("replayed"):
            self._envelope["replayed"] = True
        if _may_quote_others(operation, self.data):
            self._envelope["notice"] = NOTICE  # some hosts show only structuredContent

    def hint(self, text: str | None) -> None:
        if text:
            self._envelope["hint"] = text

    def whole(self) -> ToolResult | None:
        if len(dump_json(self.data)) > RESULT_BYTES or with_cuts_of_parts(self.data, "", []):
            return None
        result = _shown(self._envelope)
        return result if _fits(result) else None

    def items_that_fit(self) -> int:
        """For a page: the `limit` to read it again with, so that its cursor skips nothing."""
        empty = self._at(
            Window(Brief(self.data.record, self.data | {"items": []})), _START_BYTES, _SHORT_BYTES
        )
        room = RESULT_BYTES - len(dump_json(empty)) - len('"shortened":[],')
        for index, item in enumerate(self.data["items"]):
            short = Shortened(Window(item, f"items.{index}."), _START_BYTES, _SHORT_BYTES)
            notes = [self._note(cut) for cut in short.cuts]
            text = (data_line(short.record), *map(cut_line, notes))
            room -= len(dump_json((short.record, *notes, *text)))
            if room < 0:
                return index or 1
        return len(self.data["items"])

    def shortened(self, window: Window) -> ToolResult:
        # The notes on cuts take room too, so a text that needs none may fit where less does not.
        generous = self._at(window, RESULT_BYTES)
        if _fits(generous):
            return generous
        if hands_out(self._operation):
            window = self._with_every_item(window)
        roomy = not window.field and _fits(self._at(window, _START_BYTES, _SHORT_BYTES))
        least, spared = (_START_BYTES, _SHORT_BYTES) if roomy else (0, 0)
        more = _most(RESULT_BYTES, lambda extra: _fits(self._at(window, least + extra, spared)))
        return self._at(window, least + more, spared)

    def _with_every_item(self, window: Window) -> Window:
        """Where even their shortest forms do not fit, the largest items only name their content."""
        window = replace(window, every_item=True)
        contents = sorted(
            (record for item in self.data["items"] for record in self._readable_in(item)),
            key=lambda record: len(dump_json(self._at(Window(record), 0))),
        )
        while contents and not _fits(self._at(window, 0)):
            window = replace(window, left_out=(*window.left_out, contents.pop()))
        return window

    def _readable_in(self, value: Any) -> Iterator[Any]:
        if not isinstance(value, Brief):
            return
        if type(value.record) in self._readers:
            yield value
        else:
            for field in value.values():
                yield from self._readable_in(field)

    def _at(self, window: Window, room: int, spared: int = 0) -> ToolResult:
        shortened = Shortened(window, room, spared)
        envelope = self._envelope | {"data": shortened.record}
        if cuts := with_cuts_of_parts(shortened.record, window.path, shortened.cuts):
            envelope["shortened"] = [self._note(cut) for cut in cuts]
        return _shown(envelope)

    def _note(self, cut: Cut) -> dict[str, Any]:
        note: dict[str, Any] = {
            "field": cut.path,
            "unit": cut.unit,
            "size": cut.size,
            "offset": cut.offset,
            "end": cut.end,
        }
        if cut.end < cut.size:
            note["read_on"] = self._read_on(cut)
        return note

    def _read_on(self, cut: Cut) -> dict[str, Any]:
        window = {"field": cut.field, "offset": cut.end} if cut.field else {}
        record = cut.record.record
        if reader := self._readers.get(type(record)):
            found_by = {"id": record.id} | _same_revision(reader, record)
            if reader.agent_tool and reader.agent_tool.name == READER:
                return {"tool": READER, "arguments": found_by | window}
            return _call(reader.name, found_by, window)
        if self._operation.writes:
            request = {"request_id": self._request_id}
            return _call("request.status", request, {"field": "result", "offset": 0})
        arguments = {key: value for key, value in self._arguments.items() if key != "wait"}
        arguments |= _same_revision(self._operation, self.data.record)
        arguments.pop("file_offset", None)  # `offset` stands for it
        short = len(dump_json(arguments)) <= _REPEATED_ARGUMENT_BYTES
        name = f"{self._operation.name}@{self._operation.version}"
        return _call(name, arguments if short else "(as before)", window | {"field": cut.path})


def _same_revision(operation: AnyOperation, record: Any) -> dict[str, Any]:
    """Keeps the parts of one text from coming out of two revisions."""
    revised = "revision" in operation.arguments.model_fields and hasattr(record, "revision")
    return {"revision": record.revision} if revised else {}


def _call(operation: str, arguments: Any, window: dict[str, Any]) -> dict[str, Any]:
    return {"tool": "call", "arguments": {"operation": operation, "arguments": arguments} | window}
