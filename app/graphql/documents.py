"""Parses a document, and refuses one that is too big before validation spends time on it."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphql import (
    ASTValidationRule,
    DocumentNode,
    FieldNode,
    FloatValueNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLError,
    GraphQLSchema,
    InlineFragmentNode,
    OperationDefinitionNode,
    OverlappingFieldsCanBeMergedRule,
    SelectionNode,
    SelectionSetNode,
    ValidationRule,
    VariableNode,
    get_operation_ast,
    parse,
    specified_rules,
    validate,
)

from restante.app.graphql.failures import MOST_ERRORS, over, refusal
from restante.schema.core.errors import quoted
from restante.schema.operations.engine.graphql_limits import (
    ALIASES,
    CHARACTERS,
    DEPTH,
    MERGES,
    PARSE_FAILED,
    SELECTIONS,
    TOKENS,
    VALIDATION_FAILED,
)


@dataclass(frozen=True)
class Document:
    node: DocumentNode
    operation: OperationDefinitionNode
    selections: int
    # Whether a variable decides what is selected, through @skip or @include.
    conditional: bool


class _Visit(NamedTuple):
    selection_set: SelectionSetNode
    # The keys that lead here in the answer, and the fragments that lead here in the document.
    place: tuple[str, ...]
    inside: frozenset[str]


def _expand(
    operation: OperationDefinitionNode, fragments: dict[str, FragmentDefinitionNode]
) -> Iterator[tuple[SelectionNode, tuple[str, ...]]]:
    """Each selection and its place, lazily, so that a fragment bomb costs only up to a limit."""
    visits = [_Visit(operation.selection_set, (), frozenset())]
    while visits:
        selection_set, above, inside = visits.pop()
        for each in selection_set.selections:
            place = above
            if isinstance(each, FieldNode):
                place = (*above, (each.alias or each.name).value)
                if each.selection_set:
                    visits.append(_Visit(each.selection_set, place, inside))
            elif isinstance(each, InlineFragmentNode):
                visits.append(_Visit(each.selection_set, above, inside))
            elif isinstance(each, FragmentSpreadNode):
                place, name = (*above, "..."), each.name.value
                if name in fragments and name not in inside:  # else validation refuses it
                    visits.append(_Visit(fragments[name].selection_set, above, inside | {name}))
            yield each, place


def _measure(node: DocumentNode) -> tuple[int, bool]:
    fragments = {d.name.value: d for d in node.definitions if isinstance(d, FragmentDefinitionNode)}
    selections, merges, conditional = 0, 0, False
    for operation in (d for d in node.definitions if isinstance(d, OperationDefinitionNode)):
        aliases, seen = 0, Counter[tuple[str, ...]]()
        for each, place in _expand(operation, fragments):
            selections += 1
            aliases += isinstance(each, FieldNode) and each.alias is not None
            if not isinstance(each, InlineFragmentNode):
                merges += seen[place]
                seen[place] += 1
            if selections > SELECTIONS.default:
                raise over(SELECTIONS, "The number of selections", "Select less, or split it.")
            if len(place) > DEPTH.default:
                raise over(DEPTH, "The depth of fields", "Read the inner part in a second query.")
            if aliases > ALIASES.default:
                raise over(ALIASES, "The number of aliases", "Split the request.")
            if merges > MERGES.default:
                raise over(MERGES, "The number of merges", "Repeat fields and fragments less.")
            conditional |= any(
                isinstance(argument.value, VariableNode)
                for directive in each.directives or ()
                for argument in directive.arguments or ()
            )
    return selections, conditional


class _FiniteFloats(ValidationRule):
    def enter_float_value(self, node: FloatValueNode, *_: Any) -> None:
        if not math.isfinite(float(node.value)):
            self.report_error(GraphQLError("Numbers must be finite. Use a smaller one.", node))


# Merging is checked last: its time is quadratic, and `_measure` saw only the fragments in use.
_PASSES: tuple[list[type[ASTValidationRule]], ...] = (
    [_FiniteFloats, *(r for r in specified_rules if r is not OverlappingFieldsCanBeMergedRule)],
    [OverlappingFieldsCanBeMergedRule],
)


def check_document(document: Document, schema: GraphQLSchema) -> None:
    for rules in _PASSES:
        if problems := validate(schema, document.node, rules, max_errors=MOST_ERRORS):
            raise refusal(VALIDATION_FAILED, problems)


def _parse(text: str) -> DocumentNode:
    if len(text) > CHARACTERS.default:
        raise over(CHARACTERS, "The document's length", "Send long values as variables.")
    try:
        return parse(text, max_tokens=TOKENS.default, allow_empty_selection_sets=False)
    except GraphQLError as error:
        if f"more than {TOKENS.default} tokens" in error.message:
            raise over(TOKENS, "The number of tokens", "Send values as variables.") from None
        raise refusal(PARSE_FAILED, [error]) from None


def read_document(text: str, operation_name: str | None) -> Document:
    node = _parse(text)
    operation = get_operation_ast(node, operation_name)
    if operation is None:
        message = (
            f"The document has no operation named {quoted(operation_name)}."
            if operation_name
            else "Send exactly one operation, or name one in operationName."
        )
        raise refusal(VALIDATION_FAILED, [GraphQLError(message)])
    return Document(node, operation, *_measure(node))
