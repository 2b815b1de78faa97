"""`batchAtomic`: a typed member, going in and coming out, for each write that can join a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from strawberry.types.base import StrawberryList
from strawberry.types.field import StrawberryField

from restante.schema.core.errors import RestanteError
from restante.schema.core.registry import AnyOperation
from restante.schema.generate.graphql.fields import Attribute, Commit, Context, Payload, Write
from restante.schema.generate.graphql.names import camel, pascal
from restante.schema.generate.graphql.types import Slot, Types, make_field, nullable
from restante.schema.generate.graphql.writes import payload_type, request_slots, write_field
from restante.schema.operations.engine.batch import ABORTED, ATOMIC, AtomicBatch, why_not_batchable

ONE_OF = "BatchWriteInput"


@dataclass(frozen=True)
class WriteBatch(Write):
    members: tuple[AnyOperation, ...]

    async def run(self, context: Context, arguments: dict[str, Any]) -> Payload:
        by_name = {each.name: each for each in self.members}
        requests = []
        for request in arguments["input"]["requests"]:
            [(name, given)] = request["write"].items()
            requests.append(
                {
                    "operation": by_name[name].versioned_name,
                    "request_id": request["request_id"],
                    "arguments": given if isinstance(given, dict) else {},
                    "expected_generations": self.generations(request),
                }
            )
        try:
            payload = await super().run(context, arguments | {"input": {"requests": requests}})
        except RestanteError as error:
            if error.code == ABORTED.name and error.data:  # as GraphQL spells codes
                error.data["error_code"] = error.data["error_code"].upper()
            raise
        batch: AtomicBatch = payload._record
        vars(payload)["results"] = [_result(by_name, envelope) for envelope in batch.results]
        return payload


def _result(by_name: dict[str, AnyOperation], envelope: dict[str, Any]) -> SimpleNamespace:
    name = envelope["operation"]
    payload = Payload(by_name[name].load_result(envelope["data"]), envelope)
    members = dict.fromkeys(by_name) | {name: payload}
    return SimpleNamespace(request_id=envelope["request_id"], operation=name, **members)


def _input(types: Types, name: str, description: str, slots: list[Slot]) -> Any:
    fields = [make_field(s.name, s.type, s.description, **s.metadata) for s in slots]
    return types.object(name, ATOMIC.name, description, lambda: fields, is_input=True)


def _attribute(name: str, type_: Any, description: str) -> StrawberryField:
    return make_field(name, type_, description, resolve=Attribute(name))


def batch_field(types: Types, operations: Sequence[AnyOperation]) -> StrawberryField:
    members = tuple(each for each in operations if not why_not_batchable(each))
    choices, outcomes = [], []
    for each in members:
        takes = bool(each.arguments.model_fields)
        type_ = types.input(each.arguments, pascal(each.name)) if takes else bool
        choices.append(Slot(each.name, nullable(type_), each.description))
        told = f"Its result, if the write was `{camel(each.name)}`."
        outcomes.append(_attribute(each.name, nullable(payload_type(types, each)), told))

    write = Slot("write", _input(types, ONE_OF, "One write.", choices), "What to do.")
    request = _input(types, "BatchRequestInput", "A part of a batch.", request_slots(types, write))
    requests = Slot("requests", StrawberryList(request), "The writes, in order.")
    given = _input(types, "BatchAtomicInput", "Writes that commit together.", [requests])

    outcomes[:0] = [
        _attribute("request_id", str, "The write's own id."),
        _attribute("operation", str, "Its operation, as in `message.send`."),
    ]
    result = types.object("BatchResult", ATOMIC.name, "One write's result.", lambda: outcomes)
    results = _attribute("results", StrawberryList(result), "One for each write, in order.")
    payload = types.object(
        "BatchAtomicPayload",
        ATOMIC.name,
        "Writes that committed together, and the proof of it.",
        lambda: [results, *types.fields(Commit)],
    )
    return write_field(types, WriteBatch(ATOMIC, members), given, payload)
