"""The scalars that `Named` declares. Their contents are checked by the Executor, as on REST."""

import json
from typing import Any

from graphql import GraphQLError, GraphQLScalarType, ValueNode, value_from_ast_untyped

from restante.schema.codec import parse_json
from restante.schema.core.errors import RestanteError
from restante.schema.core.models import Named


def _literal(node: ValueNode) -> Any:
    """A value written in the document obeys the same rules as one sent as a variable."""
    try:
        return parse_json(json.dumps(value_from_ast_untyped(node)).encode())
    except RestanteError as error:
        raise GraphQLError(error.message, node) from None


def make_scalar(named: Named) -> GraphQLScalarType:
    return GraphQLScalarType(
        named.name,
        description=named.description,
        coerce_input_value=GraphQLScalarType.parse_value,
        coerce_input_literal=_literal,
    )
