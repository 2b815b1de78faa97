"""The dictionary at `/-/d`: short codes for namespaces, operations, fields and enum values.

A code is a hash of what it names, so it is the same on every server and in every release.
"""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from restante.schema.codec import canonical_json
from restante.schema.core.errors import quoted
from restante.schema.core.registry import REGISTRY, AnyOperation
from restante.schema.generate.dictionary_urls import GRAMMARS, sample_arguments, segment
from restante.schema.generate.json_schema import Schema, input_schema
from restante.schema.operations.browse.urls import SECURE_CHANNEL_REQUIRED, UNKNOWN_SHORT_CODE

# What was published and is gone: (kind, identity) -> the identity that replaces it, if any does.
# An operation's entry also stands for its fields and their values.
RETIRED: dict[tuple[str, str], str | None] = {("operation", "tool.invoke@1"): "tool.run@1"}

SCALARS = ("string", "integer", "number", "boolean")
_KINDS = ("namespace", "operation", "field", "enum")
_NOT_CONSTRAINTS = {"type", "description", "enum", "const"}
_HEAD = {"version": 1, "entry": "network"}


def short_code(kind: str, identity: str) -> str:
    hashed = hashlib.sha256(f"msg-dictionary-v1:{kind}:{identity}".encode()).digest()
    return kind[0] + base64.b32encode(hashed)[:7].decode().lower()


def type_of(schema: Schema) -> str | None:
    """A field's JSON type, apart from null."""
    kind: str | list[str] | None = schema.get("type")
    return kind[0] if isinstance(kind, list) else kind


@dataclass(frozen=True)
class Code:
    kind: str
    identity: str
    value: Any

    @property
    def code(self) -> str:
        return short_code(self.kind, self.identity)


@dataclass(frozen=True)
class Field:
    name: str
    identity: str
    required: bool
    schema: Schema

    @property
    def code(self) -> str:
        return short_code("field", self.identity)

    @property
    def choices(self) -> list[Code]:
        schema = self.schema
        values = [schema["const"]] if "const" in schema else schema.get("enum", [])
        return [
            Code("enum", f"{self.identity}:{canonical_json(value).decode()}", value)
            for value in values
            if value is not None
        ]


def _identity(operation: AnyOperation) -> str:
    return f"{operation.name}@{operation.version}"


def code_of(operation: AnyOperation) -> str:
    return short_code("operation", _identity(operation))


@cache
def fields_of(operation: AnyOperation) -> dict[str, Field]:
    """An operation's arguments by code, in the order of its schema."""
    schema = input_schema(operation)
    fields = [
        Field(name, f"{_identity(operation)}:{name}", name in schema.get("required", ()), member)
        for name, member in schema.get("properties", {}).items()
    ]
    return {field.code: field for field in fields}


@cache
def operations_by_code() -> dict[str, AnyOperation]:
    return {code_of(operation): operation for operation in REGISTRY.network_operations()}


def codes_of(operation: AnyOperation) -> Iterator[Code]:
    yield Code("namespace", operation.namespace, operation.namespace)
    yield Code("operation", _identity(operation), operation.name)
    for field in fields_of(operation).values():
        yield Code("field", field.identity, field.name)
        yield from field.choices


def _retired() -> list[dict[str, Any]]:
    return [
        {"kind": kind, "code": short_code(kind, identity), "identity": identity}
        | {"replaced_by": successor and short_code(kind, successor), "replacement": successor}
        for (kind, identity), successor in RETIRED.items()
    ]


def tombstone(name: str) -> dict[str, Any] | None:
    """The record of something retired, by its code, its identity or its name at version 1."""
    for row in _retired():
        if name == row["code"] or row["identity"] in (name, f"{name}@1"):
            return _HEAD | row | {"deprecated": True}
    return None


@cache
def overview() -> dict[str, Any]:
    namespaces: dict[str, list[dict[str, Any]]] = {}
    for code, op in operations_by_code().items():
        row = {"name": op.name, "version": op.version, "code": code, "effect": op.effect}
        namespaces.setdefault(op.namespace, []).append(row)
    return _HEAD | {
        "namespaces": [
            {"name": name, "code": short_code("namespace", name), "operations": rows}
            for name, rows in namespaces.items()
        ],
        "grammars": [{"name": name, "path": f"/-/d/{name}"} for name in GRAMMARS],
        "retired": _retired(),
    }


def _field_row(order: int, field: Field) -> dict[str, Any]:
    return {
        "name": field.name,
        "code": field.code,
        "type": type_of(field.schema),
        "required": field.required,
        "order": order,
        "description": field.schema.get("description"),
        "constraints": {k: v for k, v in field.schema.items() if k not in _NOT_CONSTRAINTS},
        "enum": [{"code": choice.code, "value": choice.value} for choice in field.choices],
    }


def _example(operation: AnyOperation) -> str:
    """A scalar read that needs no more than a proof."""
    arguments = sample_arguments(operation.name, input_schema(operation))
    segments = ["/-/g", code_of(operation)]
    for field in sorted(fields_of(operation).values(), key=lambda field: not field.required):
        if field.name in arguments:
            value = arguments[field.name]
            coded = [choice.code for choice in field.choices if choice.value == value]
            segments += [] if field.required else [field.code]
            segments += coded or [segment(value)]
    return "/".join(segments)


def _operation_row(operation: AnyOperation) -> dict[str, Any]:
    fields, code = fields_of(operation).values(), code_of(operation)
    required = [field for field in fields if field.required]
    direct = (
        not operation.writes
        and not operation.carries_secret
        and all(type_of(field.schema) in SCALARS for field in required)
    )
    if direct:
        template = "/".join([f"/-/g/{code}", *(f"<{field.name}>" for field in required)])
    elif operation.carries_secret:
        template = f"/-/p/{operation.name}"
    else:
        template = f"/-/g/{operation.name}/j/<packet>"
    return {
        "name": operation.name,
        "version": operation.version,
        "code": code,
        "namespace": operation.namespace,
        "effect": operation.effect,
        "description": operation.description,
        "required": [field.name for field in required],
        "fields": [_field_row(order, field) for order, field in enumerate(fields)],
        "shortest_template": template,
        "example": _example(operation) if direct else None,
        "direct": direct,
        "requires_secure_channel": operation.carries_secret,
        # A write without a packet would need a token in its URL.
        "direct_write_template": None,
        "direct_expected_template": None,
        "direct_write_status": SECURE_CHANNEL_REQUIRED.name if operation.writes else None,
    }


def _code_row(code: Code) -> dict[str, Any]:
    row = {"code": code.code, "identity": code.identity, "value": code.value}
    if code.kind in ("field", "enum"):
        operation, field, *_ = code.identity.split(":")
        row |= {"operation": operation, "path": field}
    return row | {"deprecated": False, "replaced_by": None}


@cache
def _owners() -> dict[str, AnyOperation]:
    """The operation that each code of a field or an enum value belongs to."""
    return {
        code.code: operation
        for operation in operations_by_code().values()
        for code in codes_of(operation)
        if code.kind in ("field", "enum")
    }


def _grammar(name: str) -> dict[str, Any]:
    grammar = GRAMMARS[name]
    row = _operation_row(REGISTRY.find_versioned(grammar.operation))
    read = {"scope": name, "operation": row["name"], "contract_version": row["version"]}
    return _HEAD | read | grammar.describe() | {"fields": row["fields"]}


def _named(name: str, *, or_namespace: bool) -> list[AnyOperation]:
    return [
        op
        for code, op in operations_by_code().items()
        if name in (code, op.name, _identity(op))
        or (or_namespace and name in (op.namespace, short_code("namespace", op.namespace)))
    ]


def entry(name: str, member: str | None = None) -> dict[str, Any]:
    """What `/-/d/<name>` or `/-/d/<namespace>/<member>` answers."""
    if member is None and name in GRAMMARS:
        return _grammar(name)
    operations = _named(name, or_namespace=True)
    if member is not None:
        in_namespace = set(operations).difference(_named(name, or_namespace=False))
        operations = [op for op in _named(member, or_namespace=False) if op in in_namespace]
    elif not operations and name in _owners():
        operations = [_owners()[name]]
    scope = name if member is None else f"{name}/{member}"
    if not operations:
        if retired := tombstone(member or name):
            namespace = retired["identity"].partition(".")[0]
            if member is None or name in (namespace, short_code("namespace", namespace)):
                return retired
        raise UNKNOWN_SHORT_CODE(f"/-/d lists no {quoted(scope)}. Take a name or code from there.")
    codes = {code.code: code for operation in operations for code in codes_of(operation)}
    return _HEAD | {
        "scope": scope,
        "codes": {
            kind: [_code_row(code) for code in codes.values() if code.kind == kind]
            for kind in _KINDS
        },
        "operations": [_operation_row(operation) for operation in operations],
    }


def published() -> set[str]:
    """A line for each code that is served now: the code, its kind and its identity."""
    codes = [code for operation in operations_by_code().values() for code in codes_of(operation)]
    codes += [Code(kind, identity, None) for kind, identity in RETIRED]
    return {f"{code.code} {code.kind} {code.identity}" for code in codes}


def pinned(earlier: str) -> str:
    """The list of every code ever published. It keeps each line of the `earlier` list."""
    lines = published().union(earlier.splitlines()) - {""}
    return "".join(f"{line}\n" for line in sorted(lines, key=lambda line: line.split(" ", 2)[::-1]))
