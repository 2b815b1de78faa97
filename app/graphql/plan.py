"""What an operation selects, worked out once for all the objects and requests that it serves."""

from functools import cached_property
from typing import Any

from graphql import (
    FragmentDefinitionNode,
    GraphQLField,
    GraphQLID,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLSchema,
    GraphQLString,
    assert_input_object_type,
    get_argument_values,
    get_named_type,
    get_nullable_type,
)
from graphql.execution.collect_fields import (
    FieldDetailsList,
    FragmentDetails,
    GroupedFieldSet,
    collect_fields,
    collect_subfields,
)
from graphql.execution.values import VariableValues

from restante.app.graphql.documents import Document
from restante.app.graphql.failures import MOST_ERRORS
from restante.schema.core.limits import PAGE_ITEMS
from restante.schema.core.selection import SELECTED
from restante.schema.generate.graphql.fields import Attribute, Call, Follow, Root, Write
from restante.schema.generate.graphql.inputs import LeaveOutDefaults, Slots

CALL_COST = 10
UNPAGED_LIST_ITEMS = 10


def _list_depth(type_: GraphQLOutputType) -> int:
    inner = get_nullable_type(type_)
    return 1 + _list_depth(inner.of_type) if isinstance(inner, GraphQLList) else 0


class Selected:
    """One key of the answer, with all the fields of the document that merge into it."""

    def __init__(
        self, key: str, details: FieldDetailsList, parent: GraphQLObjectType, field: GraphQLField
    ) -> None:
        self.key = key
        self.details = details
        self.name = details[0].node.name.value
        self.field = field
        self.resolve: Any = field.resolve
        self.typename = parent.name if self.name == "__typename" else None
        self.attribute = self.resolve.name if isinstance(self.resolve, Attribute) else None
        self.type: Any = get_named_type(field.type)
        self.lists = _list_depth(field.type)
        self.is_text = not self.lists and self.type in (GraphQLString, GraphQLID)
        self.nullable = not isinstance(field.type, GraphQLNonNull)
        self.calls = isinstance(self.resolve, Root | Follow)
        self.children: list[Selected] = []

    @cached_property
    def _to_wire(self) -> LeaveOutDefaults:
        return LeaveOutDefaults(self.field.args)

    @cached_property
    def _selection(self) -> dict[str, list[str]]:
        if not (isinstance(self.resolve, Follow) and self.resolve.selects):
            return {}
        below = [
            each for items in self.children if items.name == "items" for each in items.children
        ]
        names = {each.resolve.link.name if each.calls else each.attribute for each in below}
        return {SELECTED: sorted(filter(None, names))}

    def arguments(self, variables: VariableValues) -> dict[str, Any]:
        given = get_argument_values(self.field, self.details[0].node, variables)
        return self._to_wire(given) | self._selection

    @cached_property
    def locations(self) -> list[dict[str, int]]:
        starts = [each.node.loc.start_token for each in self.details[:MOST_ERRORS] if each.node.loc]
        return [{"line": token.line, "column": token.column} for token in starts]

    @property
    def slots(self) -> Slots | None:
        """Where an error's field path starts: a mutation's paths are those inside `input`."""
        if isinstance(self.resolve, Call):
            return None  # a packet keeps its own spelling
        slots = self.field.args
        if isinstance(self.resolve, Write) and "input" in slots:
            slots = assert_input_object_type(get_named_type(slots["input"].type)).fields
        return slots

    @cached_property
    def _branches(self) -> list["Selected"]:
        return [child for child in self.children if child.children or child.calls]

    def cost(self, arguments: "dict[Selected, dict[str, Any]]", page: int | None = None) -> int:
        """`page` is the limit of the page that this field lies directly in."""
        if self.calls:
            page = self._page_size(arguments[self])
        inner = page if self.calls and not self.lists else None
        each = len(self.children) - len(self._branches)
        for branch in self._branches:
            each += branch.cost(arguments, inner)
        if self.lists:
            each *= (page or UNPAGED_LIST_ITEMS) * UNPAGED_LIST_ITEMS ** (self.lists - 1)
        return each + (CALL_COST if self.calls else 1)

    def _page_size(self, arguments: dict[str, Any]) -> int | None:
        slot = self.field.args.get("limit")
        if slot is None:
            return None
        limit = arguments.get("limit", slot.default and slot.default.value)
        # A limit out of range is the Executor's to refuse, by name.
        most = PAGE_ITEMS.default
        return min(max(limit, 1), most) if isinstance(limit, int) else most


class Plan:
    def __init__(self, schema: GraphQLSchema, document: Document, variables: VariableValues):
        operation = document.operation
        fragments = {
            definition.name.value: FragmentDetails(definition)
            for definition in document.node.definitions
            if isinstance(definition, FragmentDefinitionNode)
        }
        # The fields that reach the Executor, at any depth.
        self.calls: list[Selected] = []

        def select(parent: GraphQLObjectType, grouped: GroupedFieldSet) -> list[Selected]:
            chosen = []
            for key, details in grouped.items():
                field = schema.get_field(parent, details[0].node.name.value)
                assert field, "validation knows every field"
                chosen.append(each := Selected(key, details, parent, field))
                if each.calls:
                    self.calls.append(each)
                if isinstance(each.type, GraphQLObjectType):
                    inner = collect_subfields(
                        schema, fragments, variables, operation, each.type, details
                    )
                    each.children = select(each.type, inner.grouped_field_set)
            return chosen

        root = schema.get_root_type(operation.operation)
        assert root, "validation knows the operation's type"
        collected = collect_fields(schema, fragments, variables, root, operation)
        self.roots = select(root, collected.grouped_field_set)
