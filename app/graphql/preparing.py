"""Checks a request where it holds up nobody else: checking needs no token, and can be costly."""

from functools import partial
from typing import Any

from graphql import GraphQLSchema

from restante.app.graphql.engine import Engine, Prepared
from restante.app.server.rations import CHEAP_BYTES, CallerRation


async def prepare(
    engine: Engine, request: Any, schema: GraphQLSchema, ration: CallerRation, size: int
) -> Prepared:
    """`size` is how many bytes the request came in."""
    if size <= CHEAP_BYTES and engine.knows(request):
        prepared = engine.prepare(request, schema)
    else:
        prepared = await ration.aside(partial(engine.prepare, request, schema))
    if prepared.introspects:
        await ration.aside(prepared.introspect)
    return prepared
