"""Errors as GraphQL answers spell them."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from graphql import GraphQLError

from restante.schema.core.errors import INTERNAL_ERROR, ErrorCode, RestanteError
from restante.schema.core.limits import Limit
from restante.schema.generate.graphql.inputs import Slots, spell_path
from restante.schema.operations.engine.graphql_limits import LIMIT_EXCEEDED

logger = logging.getLogger(__name__)

MOST_ERRORS = 10
MESSAGE_CHARACTERS = 500

Entry = dict[str, Any]


class Refusal(Exception):
    """An answer that has `errors` and no `data`."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries


def refusal(code: ErrorCode, problems: Sequence[GraphQLError]) -> Refusal:
    return Refusal([_describe(code, problem) for problem in problems])


def entries(error: Exception) -> list[Entry]:
    return error.entries if isinstance(error, Refusal) else [entry(error)]


def _describe(code: ErrorCode, problem: GraphQLError) -> Entry:
    # graphql-core quotes the whole of a faulty object, which may hold a secret.
    made = entry(code(re.split("[,;] found: ", problem.message)[0][:MESSAGE_CHARACTERS]))
    if problem.locations:
        made["locations"] = [place.formatted for place in problem.locations[:MOST_ERRORS]]
    return made


def over(limit: Limit, what: str, remedy: str) -> RestanteError:
    return LIMIT_EXCEEDED(
        f"{what} is over the limit of {limit.default}. {remedy}",
        data={"limit": limit.name, "maximum": limit.default},
    )


def entry(error: Exception, slots: Slots | None = None) -> Entry:
    """One member of `errors`. Anything but a RestanteError is a bug: logged, and not shown."""
    if not isinstance(error, RestanteError):
        logger.error("A GraphQL request met a bug", exc_info=error)
        error = INTERNAL_ERROR()
    message = error.message
    extensions: Entry = {"code": error.code.upper(), "retryable": error.retryable}
    if error.field_path:
        spelt = error.field_path if slots is None else spell_path(error.field_path, slots)
        extensions["fieldPath"] = spelt
        message = message.replace(repr(error.field_path), repr(spelt))
    if error.retry_after_seconds is not None:
        extensions["retryAfterSeconds"] = error.retry_after_seconds
    if error.data is not None:
        extensions["data"] = error.data
    return {"message": message, "extensions": extensions}
