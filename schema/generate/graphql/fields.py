"""What stands behind each kind of field. Each is also an ordinary graphql-core resolver."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

from graphql import GraphQLResolveInfo

from restante.schema.core import errors
from restante.schema.core.calls import Calls
from restante.schema.core.limits import WAIT_SECONDS
from restante.schema.core.models import Signature, Timestamp, doc, record
from restante.schema.core.registry import AnyLink, AnyOperation
from restante.schema.core.selection import SelectingArguments
from restante.schema.operations.engine import graphql_limits

Info = GraphQLResolveInfo["Context"]

FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 5.0


@dataclass(slots=True)
class Context:
    """One caller at one URL."""

    executor: Calls
    token: str | None
    service: str


@record
class Commit:
    """What every mutation returns beside its data."""

    replayed: bool = doc("Whether an earlier request with this id did the work.")
    committed_at: Timestamp = doc("When the write committed.")
    receipt: Signature = doc("The server's signature over the result envelope.")


class Payload:
    """A write's record and its `Commit`, as the attributes of one object."""

    def __init__(self, data: Any, envelope: dict[str, Any]) -> None:
        receipt = envelope["receipt"]
        vars(self).update(vars(data))
        self._record = data
        self.replayed = envelope.get("replayed", False)
        self.committed_at = envelope["committed_at"]
        self.receipt = Signature(**receipt) if isinstance(receipt, dict) else receipt


@dataclass(frozen=True)
class Attribute:
    name: str

    def __call__(self, source: Any, info: Info) -> Any:
        return getattr(source, self.name)


@dataclass(frozen=True)
class Follow:
    link: AnyLink

    @property
    def selects(self) -> bool:
        return issubclass(self.link.arguments, SelectingArguments)

    async def load(
        self, context: Context, sources: Sequence[Any], arguments: dict[str, Any]
    ) -> list[Any]:
        parents = [each._record if type(each) is Payload else each for each in sources]
        return await context.executor.follow(self.link, parents, arguments, token=context.token)

    async def __call__(self, source: Any, info: Info, /, **arguments: Any) -> Any:
        return (await self.load(info.context, [source], arguments))[0]


class Root:
    """A field of Query, Mutation or Subscription."""

    @property
    def takes_secret(self) -> bool:
        return False

    async def run(self, context: Context, arguments: dict[str, Any]) -> Any:
        raise NotImplementedError

    async def __call__(self, source: Any, info: Info, /, **arguments: Any) -> Any:
        return await self.run(info.context, arguments)


class TargetService(Root):
    async def run(self, context: Context, arguments: dict[str, Any]) -> str:
        return context.service


@dataclass(frozen=True)
class Call(Root):
    writes: bool

    @property
    def takes_secret(self) -> bool:
        return True  # a packet's proof may be a token

    async def run(self, context: Context, arguments: dict[str, Any]) -> Any:
        result = await context.executor.call_packet(
            arguments["packet"], service=context.service, writes=self.writes
        )
        if result.error and result.error.code == errors.EFFECT_MISMATCH.name:
            raise graphql_limits.EFFECT_MISMATCH(
                "Send a packet that reads in a query to /_read/graphql, "
                "and one that writes in a mutation to /-/graphql."
            )
        if result.error and "request_id" not in result.envelope:
            raise result.error  # not a packet, so there is no envelope to answer with
        return result.envelope


@dataclass(frozen=True)
class Read(Root):
    operation: AnyOperation

    @property
    def takes_secret(self) -> bool:
        return self.operation.secret_arguments

    async def run(self, context: Context, arguments: dict[str, Any]) -> Any:
        result = await context.executor.call(self.operation, arguments, token=context.token)
        return self.operation.load_result(result.unwrap())


@dataclass(frozen=True)
class Write(Root):
    operation: AnyOperation

    @staticmethod
    def generations(given: dict[str, Any]) -> list[list[Any]]:
        return [
            [each["id"], each["generation"]] for each in given.get("expected_generations") or ()
        ]

    async def run(self, context: Context, arguments: dict[str, Any]) -> Payload:
        result = await context.executor.call(
            self.operation,
            arguments.get("input") or {},
            token=context.token,
            request_id=arguments["request_id"],
            expected_generations=self.generations(arguments),
        )
        return Payload(self.operation.load_result(result.unwrap()), result.envelope)


@dataclass(frozen=True)
class Stream(Read):
    """A subscription over a read that takes `cursor` and `wait`, and returns a page."""

    name: str
    description: str
    # Arguments that say where to start. The cursor replaces them after the first page.
    start_arguments: tuple[str, ...] = ()

    async def pages(self, context: Context, arguments: dict[str, Any]) -> AsyncIterator[Any]:
        """Each page that has items. The next is read only when the caller asks for it."""
        arguments = {**arguments, "wait": WAIT_SECONDS.default}
        pause = FIRST_PAUSE_SECONDS
        while True:
            try:
                page = await self.run(context, arguments)
            except errors.RestanteError as error:
                if not error.retryable:
                    raise
                await asyncio.sleep(error.retry_after_seconds or pause)
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                continue
            pause = FIRST_PAUSE_SECONDS
            arguments = {k: v for k, v in arguments.items() if k not in self.start_arguments}
            arguments["cursor"] = page.cursor
            if page.items:
                yield page
            elif not page.has_more:
                await asyncio.sleep(pause)  # a stopping server ends every wait at once
