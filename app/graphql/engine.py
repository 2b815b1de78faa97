"""From a GraphQL request to its answer, whatever carried it."""

import threading
from collections import OrderedDict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from graphql import GraphQLError, GraphQLSchema, OperationType, get_variable_values
from graphql.execution import Executor
from graphql.pyutils import Path

from restante.app.graphql.documents import Document, check_document, read_document
from restante.app.graphql.execution import Execution
from restante.app.graphql.failures import MOST_ERRORS, Refusal, over, refusal
from restante.app.graphql.plan import Plan, Selected
from restante.schema.generate.graphql.fields import Context
from restante.schema.generate.graphql.schemas import Schemas, default_schemas
from restante.schema.operations.engine.graphql_limits import (
    BAD_REQUEST,
    COST,
    EFFECT_MISMATCH,
    INVALID_VARIABLES,
)

# What the cache may hold, in characters. A selection takes about as much memory as 20 of them.
CACHE_WEIGHT = 512 * 1024
SELECTION_WEIGHT = 20


@dataclass
class _Valid:
    document: Document
    weight: int
    plan: Plan | None = None


@dataclass(slots=True)
class Prepared:
    """A request that passed every check. Nothing has run yet."""

    schema: GraphQLSchema
    document: Document
    plan: Plan
    variables: dict[str, Any]
    arguments: dict[Selected, dict[str, Any]]
    _introspected: dict[Selected, Any] = field(default_factory=dict)

    @property
    def writes(self) -> bool:
        return self.document.operation.operation is OperationType.MUTATION

    @property
    def streams(self) -> bool:
        return self.document.operation.operation is OperationType.SUBSCRIPTION

    @property
    def takes_secret(self) -> bool:
        return any(root.calls and root.resolve.takes_secret for root in self.plan.roots)

    @property
    def introspects(self) -> bool:
        return any(not root.calls and not root.typename for root in self.plan.roots)

    def introspect(self) -> None:
        """The costly part of `run`, which another thread may do beforehand."""
        for root in self.plan.roots:
            if not root.calls and root not in self._introspected:
                self._introspected[root] = self._introspect(root)

    async def run(self, context: Context) -> dict[str, Any]:
        self.introspect()
        execution = Execution(context, self.arguments)
        calls = []
        for root in self.plan.roots:
            if root.calls:
                calls.append(root)
            execution.data[root.key] = self._introspected.get(root)
        for together in [[root] for root in calls] if self.writes else [calls]:
            await execution.call(together)
        return execution.answer

    async def stream(self, context: Context) -> AsyncIterator[dict[str, Any]]:
        """An answer for each page of a subscription. It ends only by raising."""
        (root,) = self.plan.roots
        async for page in root.resolve.pages(context, self.arguments[root]):
            execution = Execution(context, self.arguments)
            await execution.show(root, page)
            if execution.data[root.key] is None:  # going on would pass over this page's items
                raise Refusal(execution.errors)
            yield execution.answer

    def _introspect(self, root: Selected) -> Any:
        if root.typename:
            return root.typename
        name = self.document.operation.name
        executor = Executor.build(
            self.schema,
            self.document.node,
            None,
            None,
            self.variables,
            name.value if name else None,
        )
        if isinstance(executor, list):
            raise refusal(INVALID_VARIABLES, executor)
        assert self.schema.query_type
        path = Path(None, root.key, "Query")
        value = executor.execute_field(self.schema.query_type, None, root.details, path, None)
        if problems := executor.collected_errors.errors:
            raise refusal(INVALID_VARIABLES, problems[:MOST_ERRORS])
        return value


def _parameters(request: Any) -> tuple[str, str | None, dict[str, Any]]:
    if not isinstance(request, dict):
        raise BAD_REQUEST("Send one JSON object with `query`. Batches are not taken.")
    if not isinstance(request.get("query"), str):
        raise BAD_REQUEST("`query` must be the document, as a string.", field="query")
    for name, kind in (("operationName", str), ("variables", dict), ("extensions", dict)):
        if request.get(name) is not None and not isinstance(request[name], kind):
            expected = "a string" if kind is str else "an object"
            raise BAD_REQUEST(f"`{name}` must be {expected} or null.", field=name)
    return request["query"], request.get("operationName") or None, request.get("variables") or {}


class Engine:
    def __init__(self, schemas: Schemas) -> None:
        self.schemas = schemas
        self._cache: OrderedDict[tuple[str, str | None], _Valid] = OrderedDict()
        self._weight = 0
        self._caching = threading.Lock()

    def knows(self, request: Any) -> bool:
        """Whether the document was checked before. If not, `prepare` may take a while."""
        text, operation_name, _ = _parameters(request)
        return (text, operation_name) in self._cache

    def prepare(self, request: Any, schema: GraphQLSchema) -> Prepared:
        """Checks a request to the route that shows `schema`. Raises RestanteError or Refusal."""
        text, operation_name, given = _parameters(request)
        valid = self._valid(text, operation_name, schema)
        document, merged = valid.document, self.schemas.all
        definitions = document.operation.variable_definitions or ()
        variables = get_variable_values(merged, definitions, given, max_errors=MOST_ERRORS)
        if isinstance(variables, list):
            raise refusal(INVALID_VARIABLES, variables)
        try:
            plan = valid.plan or Plan(merged, document, variables)
            arguments = {each: each.arguments(variables) for each in plan.calls}
        except GraphQLError as error:  # such as a null variable where a value is needed
            raise refusal(INVALID_VARIABLES, [error]) from None
        if not document.conditional:
            valid.plan = plan
        shown = schema.get_root_type(document.operation.operation)
        if not shown or any(root.calls and root.name not in shown.fields for root in plan.roots):
            raise EFFECT_MISMATCH()
        if (cost := sum(root.cost(arguments) for root in plan.roots)) > COST.default:
            raise over(COST, f"The cost, {cost},", "Lower a `limit`, or select less.")
        return Prepared(schema, document, plan, given, arguments)

    def _valid(self, text: str, operation_name: str | None, schema: GraphQLSchema) -> _Valid:
        key = (text, operation_name)
        with self._caching:
            if valid := self._cache.get(key):
                self._cache.move_to_end(key)
        document = valid.document if valid else read_document(text, operation_name)
        if not schema.get_root_type(document.operation.operation):
            raise EFFECT_MISMATCH()
        if valid:
            return valid
        # Against the whole schema, since tools send all of a file's operations to any route.
        check_document(document, self.schemas.all)
        weight = len(text) + SELECTION_WEIGHT * document.selections
        valid = _Valid(document, weight)
        with self._caching:
            if self._cache.setdefault(key, valid) is valid:
                self._weight += weight
            while self._weight > CACHE_WEIGHT:
                self._weight -= self._cache.popitem(last=False)[1].weight
        return valid


@cache
def default_engine() -> Engine:
    return Engine(default_schemas())
