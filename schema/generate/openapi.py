"""The OpenAPI 3.1 description of `POST /-/p/<operation>`."""

from itertools import groupby
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from restante.schema.core.errors import CODES
from restante.schema.core.packet import Packet, ShortRequest
from restante.schema.core.registry import REGISTRY, AnyOperation
from restante.schema.generate.json_schema import Envelope, Schema, Untitled

References = dict[type, Schema]


def _json(schema: Schema) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


def _narrowed(base: Schema, required: list[str], **properties: Schema) -> Schema:
    return {"allOf": [base, {"type": "object", "properties": properties, "required": required}]}


def _requests(operation: AnyOperation, newest: bool, references: References) -> list[Schema]:
    arguments, version = references[operation.arguments], {"const": operation.version}
    needed = {
        "request_id": operation.writes,
        "arguments": any(f.is_required() for f in operation.arguments.model_fields.values()),
        "contract_version": not newest,
    }
    short = _narrowed(
        references[ShortRequest],
        [name for name, required in needed.items() if required],
        arguments=arguments,
        contract_version=version,
    )
    packet = _narrowed(
        references[Packet],
        ["arguments"],
        operation={"const": operation.name},
        arguments=arguments,
        contract_version=version,
    )
    return [short, packet]


def _path(versions: list[AnyOperation], references: References) -> dict[str, Any]:
    newest = versions[-1]
    requests = [form for op in versions[::-1] for form in _requests(op, op is newest, references)]
    results = [references[result] for result in dict.fromkeys(op.result for op in versions[::-1])]
    data = results[0] if len(results) == 1 else {"anyOf": results}
    success = _narrowed(references[Envelope], ["operation", "status", "data"], data=data)
    return {
        "operationId": newest.name.replace(".", "_"),
        "tags": [newest.namespace],
        "description": newest.description,
        "x-effect": newest.effect,
        # A packet carries its own proof, so the token is optional.
        "security": [{"bearer": []}, {}],
        "requestBody": {"required": True, "content": _json({"oneOf": requests})},
        "responses": {
            "200": {"description": "The result.", "content": _json(success)},
            "4XX": {"$ref": "#/components/responses/Failure"},
            "5XX": {"$ref": "#/components/responses/Failure"},
        },
    }


def document(version: str) -> dict[str, Any]:
    operations = REGISTRY.network_operations()
    modes: dict[type, JsonSchemaMode] = {
        Packet: "validation",
        ShortRequest: "validation",
        Envelope: "serialization",
    }
    for operation in operations:
        modes[operation.arguments] = "validation"
        modes[operation.result] = "serialization"
    found, definitions = TypeAdapter.json_schemas(
        [(model, mode, TypeAdapter(model)) for model, mode in modes.items()],
        ref_template="#/components/schemas/{model}",
        schema_generator=Untitled,
    )
    references = {model: reference for (model, _), reference in found.items()}
    codes = "\n".join(
        f"- `{name}` ({code.http_status}): {code.meaning}" for name, code in sorted(CODES.items())
    )
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Restante",
            "version": version,
            "description": "Send the short form with a Bearer token, or a packet with its proof.",
        },
        "servers": [{"url": "/"}],
        "paths": {
            f"/-/p/{name}": {"post": _path(list(versions), references)}
            for name, versions in groupby(operations, lambda operation: operation.name)
        },
        "components": {
            "schemas": definitions["$defs"],
            "responses": {
                "Failure": {
                    "description": f"A refusal or failure. `error.code` is one of:\n\n{codes}",
                    "content": _json(_narrowed(references[Envelope], ["error"])),
                }
            },
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }
