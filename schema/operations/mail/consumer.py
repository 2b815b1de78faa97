"""Named readers of one subject's inbox."""

from typing import Annotated

from pydantic import AfterValidator, Field

from restante.schema.core.models import (
    Arguments,
    ConsumerName,
    Id,
    PageArguments,
    ResourceName,
    SubjectName,
    as_set,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.mail.inbox import ItemType
from restante.schema.operations.mail.message import Kind

_Bounds = Field(min_length=1, max_length=100)
_Set = AfterValidator(as_set)


class FilterArguments(Arguments):
    """An item must match every part that is given."""

    types: Annotated[list[ItemType], _Bounds, _Set] | None = Field(None, description="Item types.")
    senders: Annotated[list[SubjectName], _Bounds, _Set] | None = Field(
        None, description="Who caused the item, by handle or id."
    )
    kinds: Annotated[list[Kind], _Bounds, _Set] | None = Field(None, description="Message kinds.")
    resources: Annotated[list[ResourceName], _Bounds, _Set] | None = Field(
        None, description="Ids or paths, each with everything below it."
    )


@record
class Filter:
    """An item must match every part that is not null."""

    types: list[ItemType] | None = doc("Item types.", default=None)
    senders: list[Id] | None = doc("Who caused the item.", default=None)
    kinds: list[str] | None = doc("Message kinds.", default=None)
    resources: list[Id] | None = doc("Resources, each with everything below it.", default=None)


@record
class Consumer:
    """A reader with a fixed filter, its own checkpoint and its own stages."""

    name: str = doc("Unique among its subject's consumers.")
    filter: Filter = doc("What it is delivered.")
    disabled: bool = doc("A disabled consumer reads nothing, for good.")


@record
class ConsumerPage:
    """Consumers, by name."""

    items: list[Consumer] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


class NameArguments(Arguments):
    name: ConsumerName = Field(description="The consumer's name.")


class CreateArguments(NameArguments):
    filter: FilterArguments | None = Field(None, description="What it is delivered. It is fixed.")


CREATE = Operation(
    "consumer.create",
    CreateArguments,
    Consumer,
    "transaction",
    "Add a reader of the caller's inbox. It starts at the beginning.",
)
LIST = Operation(
    "consumer.list", PageArguments, ConsumerPage, "read", "List the caller's consumers."
)
DISABLE = Operation(
    "consumer.disable",
    NameArguments,
    Consumer,
    "transaction",
    "Stop a consumer for good. Other consumers are not affected.",
)
