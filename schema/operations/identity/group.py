"""Named sets of subjects, which mail and tasks can be addressed to."""

from typing import Annotated

from pydantic import AfterValidator, Field

from restante.schema.core.limits import Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    PageArguments,
    Subject,
    SubjectName,
    Timestamp,
    as_set,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.admin.root import NewHandle

ALL = "all"  # the built-in group's name, and its id

GROUP_MEMBERS = Limit(
    "max_group_members", 5000, "Members of a group, and recipients of a message to groups."
)
GROUPS = Limit("max_groups", 200, "Groups with members that one subject has made.")


def _no_id(name: str) -> str:
    if name.startswith("g_"):
        raise ValueError("must not start with g_, as ids do")
    return name


class SetGroupArguments(Arguments):
    name: Annotated[NewHandle, AfterValidator(_no_id)] = Field(
        description="What others address. No subject may have the same name."
    )
    members: Annotated[
        list[SubjectName], Field(max_length=GROUP_MEMBERS.default), AfterValidator(as_set)
    ] = Field(description="All its members from now on, by handle or id. None ends the group.")


class ListGroupsArguments(PageArguments):
    member: SubjectName | None = Field(None, description="Only groups with this subject.")


@record
class Group:
    """A name for several subjects."""

    id: Id = doc("Stable. That of the built-in group is `all`.")
    name: str = doc("What others address.")
    maker: Subject | None = doc("Who may change it, as the owners may. Null for `all`.")
    size: int = doc("How many members it has.")
    members: list[Subject] = doc("By handle, up to `max_group_members`. None is retired.")
    modified_at: Timestamp | None = doc("When it was last set.")


@record
class GroupPage:
    """Groups by name, after the built-in `all`."""

    items: list[Group] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


SET = Operation(
    "group.set",
    SetGroupArguments,
    Group,
    "transaction",
    "Make a group or, as its maker or an owner, replace its members.",
)
LIST = Operation("group.list", ListGroupsArguments, GroupPage, "read", "List the space's groups.")
