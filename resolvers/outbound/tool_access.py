"""Who may run a tool, and with which arguments."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from restante.resolvers.engine.context import RECHECKS, Context
from restante.schema.core import errors
from restante.schema.operations.outbound.tool import Tool
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

if TYPE_CHECKING:
    from jsonschema_rs import Validator

SQL = Queries("outbound/tools")
_PATH = "/tools/"


def describe(row: Row) -> Tool:
    return Tool(
        id=row["id"],
        name=row["name"],
        path=_PATH + row["name"],
        revision=row["revision"],
        description=row["description"],
        input_schema=json.loads(row["input_schema"]),
        idempotent=row["idempotent"],
        timeout_seconds=row["timeout_seconds"],
    )


def require_unconfined(context: Context) -> None:
    """A ceiling that lists resources lists no tool."""
    if context.caller.ceiling.resources is not None:
        raise errors.CREDENTIAL_CEILING(
            "This credential is confined to some resources, which leaves out tools and jobs. "
            "Use a wider credential."
        )


async def granted_tool(context: Context, name: str) -> Row:
    require_unconfined(context)
    key = name.removeprefix(_PATH).lower()
    for row in await context.fetch(SQL.granted, context.caller.subject, key):
        context.needs.append(f"tool {row['id']}")
        return row
    raise errors.NOT_FOUND(
        f"There is no tool {errors.quoted(name)} that you may run. tool.list shows yours.",
        field="id",
    )


RECHECKS["tool"] = granted_tool


@lru_cache(maxsize=256)
def validator(schema: str) -> "Validator":
    """It fetches nothing, and its patterns match in linear time whatever a caller sends."""
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for(
            json.loads(schema),
            offline=True,
            pattern_options=jsonschema_rs.RegexOptions(),
            mask="the value",
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise errors.INVALID_ARGUMENT(
            f"The schema cannot be used: {str(error).splitlines()[0][:300]}. It must be a JSON "
            "Schema with no $ref to another document, and no lookaround or backreference.",
            field="input_schema",
        ) from None


def check_arguments(tool: Row, arguments: dict[str, Any]) -> None:
    from jsonschema_rs import ValidationError

    try:
        validator(tool["input_schema"]).validate(arguments)
    except ValidationError as error:
        field = ".".join(map(str, ["arguments", *error.instance_path]))[:200]
        raise errors.INVALID_ARGUMENT(
            f"{errors.quoted(field)} does not fit the tool's schema: {error.message[:300]}. "
            f"{_PATH}{tool['name']} shows it.",
            field=field,
        ) from None
