"""Lets a link to a page learn which fields of its items a GraphQL document selects."""

from pydantic import Field

from restante.schema.core.models import PageArguments

SELECTED = "selected"


class SelectingArguments(PageArguments):
    """GraphQL fills in `selected`, and does not offer it. The loader may leave other fields out."""

    selected: list[str] | None = Field(None, description="The items' selected fields and links.")
