"""Sharing a resource with other subjects."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.models import (
    Arguments,
    Id,
    Named,
    PageArguments,
    ResourceName,
    Subject,
    SubjectName,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.identity.whoami import Access

WHOLE_SPACE = "*"


class SetGrantArguments(Arguments):
    id: ResourceName = Field(description="What to share, with everything below it.")
    to: SubjectName = Field(description="A handle or id, or `*` for the whole space.")
    access: Annotated[
        Literal["none", "read", "write"], Named("AccessChoice", "What a grant is to allow.")
    ] = Field(description="Write includes read. `none` takes the grant back.")


class ListGrantsArguments(PageArguments):
    id: ResourceName = Field(description="The resource.")


@record
class Share:
    """A grant, as the resource's owner sees it."""

    resource: Id = doc("The resource, with everything below it that is not private.")
    grantee: Subject | None = doc("Who holds it. Null stands for the whole space.")
    access: Access | None = doc("What it allows. Null once it is taken back.")


@record
class SharePage:
    """Grants on one resource."""

    items: list[Share] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


SET = Operation(
    "grant.set",
    SetGrantArguments,
    Share,
    "transaction",
    "Give, change or take back a grant on something that the caller owns.",
)
LIST = Operation(
    "grant.list",
    ListGrantsArguments,
    SharePage,
    "read",
    "List the grants on something that the caller owns.",
)
