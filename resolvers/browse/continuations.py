"""Cursors that hold their whole read, so that `/_r/c/<cursor>` needs nothing else."""

import re
from typing import Any

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.cursors import peek
from restante.resolvers.engine.locate import space_of
from restante.schema.core import errors
from restante.schema.core.registry import AnyOperation
from restante.schema.operations.browse import discovery
from restante.storage.postgres.database import Sql

_BINDING = "continuation"


def issue(context: Context, operation: AnyOperation, target: str | None, *state: object) -> str:
    """A cursor for this caller and this version of the operation, about the resource `target`."""
    # Whole minutes, so that a page which has not changed keeps its ETag for a while.
    expires = int(context.now.timestamp()) // 60 * 60 + discovery.CURSOR_SECONDS.default
    head = (operation.versioned_name, target, context.caller.subject, expires)
    return context.services.cursors.encode(_BINDING, *head, *state)


def resume(context: Context, operation: AnyOperation, cursor: str) -> list[Any]:
    """The target and state that `issue` was given."""
    name, target, subject, expires, *state = context.services.cursors.decode(_BINDING, cursor)
    if name != operation.versioned_name:
        raise errors.INVALID_CURSOR(
            f"This cursor continues {name}. Give it to that.", field="cursor"
        )
    if subject and not context.caller.subject:
        raise errors.AUTHENTICATION_REQUIRED()
    if subject != context.caller.subject:
        raise discovery.CURSOR_PRINCIPAL_MISMATCH(field="cursor")
    if context.now.timestamp() >= expires:
        raise discovery.CURSOR_EXPIRED(field="cursor")
    return [target, *state]


def path_of(cursor: str | None) -> str | None:
    return cursor and f"/_r/c/{cursor}"


def stated_read(cursor: str) -> tuple[str, str | None]:
    """The operation and the target that a cursor says it is for. `resume` checks both."""
    match peek(cursor):
        case [str(name), str() | None as target, *_] if re.fullmatch(r"\w*", target or ""):
            return name, target
    raise errors.INVALID_CURSOR(field="cursor")


async def locate(sql: Sql, name: str | None, cursor: str | None) -> int | None:
    """The space of an anonymous read that names its resource, or else has a cursor."""
    name = name or (cursor and stated_read(cursor)[1])
    return await space_of(sql, name) if name else None
