"""Turns the annotations of argument models and records into strawberry types."""

import dataclasses
import enum
import inspect
from collections.abc import Callable, Collection, Hashable, Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import strawberry
from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from strawberry.annotation import StrawberryAnnotation
from strawberry.types.arguments import StrawberryArgument
from strawberry.types.base import StrawberryList, StrawberryOptional, get_object_definition
from strawberry.types.field import StrawberryField
from strawberry.types.scalar import ScalarDefinition

from restante.schema.core.models import Json, Named
from restante.schema.core.registry import AnyLink
from restante.schema.core.selection import SELECTED
from restante.schema.generate.graphql.fields import Attribute, Follow
from restante.schema.generate.graphql.inputs import TAKES_NULL
from restante.schema.generate.graphql.names import GenerationError, camel, enum_value, pascal
from restante.schema.generate.graphql.scalars import make_scalar

JSON: Named = get_args(Json)[1]
_BUILT_IN = {"String": str, "Int": int, "Float": float, "Boolean": bool, "ID": strawberry.ID}


@dataclasses.dataclass(frozen=True)
class Slot:
    """An argument of a field, or a field of an input type."""

    name: str
    type: Any
    description: str | None
    default: Any = None
    takes_null: bool = False

    @property
    def metadata(self) -> dict[str, Any]:
        return {"default": self.default, TAKES_NULL: self.takes_null}


def nullable(type_: Any) -> StrawberryOptional:
    return type_ if isinstance(type_, StrawberryOptional) else StrawberryOptional(type_)


def _refuse_clashes(owner: str, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise GenerationError(f"{owner} would have {name} twice in GraphQL. Rename one.")
        seen.add(name)


def make_field(
    name: str,
    type_: Any,
    description: str | None,
    slots: Collection[Slot] = (),
    **metadata: Any,
) -> StrawberryField:
    _refuse_clashes(name, (camel(slot.name) for slot in slots))
    field = StrawberryField(
        name, camel(name), StrawberryAnnotation(type_), description=description, metadata=metadata
    )
    field.arguments = [
        StrawberryArgument(
            slot.name,
            camel(slot.name),
            StrawberryAnnotation(slot.type),
            description=slot.description,
            metadata=slot.metadata,
        )
        for slot in slots
    ]
    return field


def _unwrap(annotation: Any) -> tuple[Any, Named | None, bool]:
    """The annotation without `Annotated` and `| None`, its outermost name, and if null fits."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner, named, optional = _unwrap(parts[0])
        return inner, next((p for p in reversed(parts) if isinstance(p, Named)), named), optional
    if origin in (Union, UnionType) and NoneType in parts:
        others = [part for part in parts if part is not NoneType]
        inner, named, _ = _unwrap(others[0]) if len(others) == 1 else (annotation, None, True)
        return inner, named, True
    return annotation, None, annotation is Any or (origin is Literal and None in parts)


def _own_doc(cls: type) -> str | None:
    text = vars(cls).get("__doc__")
    # A dataclass without a docstring is given its signature as one.
    return inspect.cleandoc(text) if text and not text.startswith(f"{cls.__name__}(") else None


class Types:
    """The named types of one schema. Each name stands for one declaration."""

    def __init__(self, links: Iterable[AnyLink]) -> None:
        self.scalars: dict[object, ScalarDefinition] = {}
        self._links = list(links)
        self._made: dict[str, tuple[Hashable, Any]] = {
            name: ("a scalar", type_) for name, type_ in _BUILT_IN.items()
        }

    def of(self, annotation: Any, place: str, *, is_input: bool) -> Any:
        """The type for an annotation at `place`, such as `Message.body`."""
        inner, named, optional = _unwrap(annotation)
        type_ = self._non_null(inner, named, place, is_input)
        return nullable(type_) if optional else type_

    def _non_null(self, inner: Any, named: Named | None, place: str, is_input: bool) -> Any:
        origin, parts = get_origin(inner) or inner, get_args(inner)
        if origin is Literal:
            values = [value for value in parts if value is not None]
            kinds = {type(value) for value in values}
            if kinds == {str}:
                return self._enum(named or Named(pascal(place)), values)
            origin = kinds.pop() if len(kinds) == 1 else None
        if named or origin in (dict, Any):
            return self._scalar(named or JSON)
        if origin in (str, int, float, bool):
            return origin
        if origin is list and parts:
            return StrawberryList(self.of(parts[0], place, is_input=is_input))
        if isinstance(inner, type) and is_input and issubclass(inner, BaseModel):
            return self.input(inner, inner.__name__.removesuffix("Arguments").removesuffix("Input"))
        if isinstance(inner, type) and not is_input and dataclasses.is_dataclass(inner):
            return self.object(inner.__name__, inner, _own_doc(inner), lambda: self.fields(inner))
        raise GenerationError(
            f"{place}: {inner!r} has no GraphQL type. Use a scalar, a Literal, a list or "
            f"{'an Arguments model' if is_input else 'a record'}, or mark it Named('JSON')."
        )

    def _known(self, name: str, source: Hashable) -> Any:
        first, type_ = self._made.get(name, (source, None))
        if first != source:
            raise GenerationError(f"The GraphQL type {name} is {first} and {source}. Rename one.")
        return type_

    def _scalar(self, named: Named) -> Any:
        if known := self._known(named.name, "a scalar"):
            return known
        marker = type(named.name, (), {})
        # However `JSON` is first met, it has the one description.
        scalar = make_scalar(JSON if named.name == JSON.name else named)
        self.scalars[marker] = ScalarDefinition(
            name=scalar.name,
            description=scalar.description,
            specified_by_url=None,
            serialize=None,
            parse_value=None,
            parse_literal=None,
            implementation=scalar,
        )
        self._made[named.name] = ("a scalar", marker)
        return marker

    def _enum(self, named: Named, values: list[str]) -> Any:
        source = tuple(sorted(values))
        if known := self._known(named.name, source):
            return known
        _refuse_clashes(named.name, map(enum_value, values))
        members: Any = enum.Enum(named.name, {enum_value(v): v for v in values})  # type: ignore[misc]
        made = strawberry.enum(members, description=named.description)
        self._made[named.name] = (source, made)
        return made

    def object(
        self,
        name: str,
        source: Hashable,
        description: str | None,
        fields: Callable[[], list[StrawberryField]],
        *,
        is_input: bool = False,
    ) -> Any:
        """An object or input type. It is named before its fields are made, so they may use it."""
        if known := self._known(name, source):
            return known
        made = strawberry.type(type(name, (), {}), description=description, is_input=is_input)
        self._made[name] = (source, made)
        members = fields()
        if not members:
            raise GenerationError(f"{name} has no field, which GraphQL forbids. Give it one.")
        _refuse_clashes(name, (camel(field.python_name) for field in members))
        get_object_definition(made, strict=True).fields.extend(members)
        return made

    def input(self, model: type[BaseModel], stem: str) -> Any:
        def fields() -> list[StrawberryField]:
            slots = self.slots(model, stem)
            return [make_field(s.name, s.type, s.description, **s.metadata) for s in slots]

        return self.object(f"{stem}Input", model, _own_doc(model), fields, is_input=True)

    def slots(self, model: type[BaseModel], owner: str) -> list[Slot]:
        if not model.__pydantic_fields_complete__:
            model.model_rebuild()
        slots = []
        for name, field in model.model_fields.items():
            annotation = field.rebuild_annotation()
            type_ = self.of(annotation, f"{owner}.{name}", is_input=True)
            takes_null, default = isinstance(type_, StrawberryOptional), None
            if not field.is_required():
                type_ = nullable(type_)
                default = to_jsonable_python(field.get_default(call_default_factory=True))
            slots.append(Slot(field.alias or name, type_, field.description, default, takes_null))
        return slots

    def fields(self, cls: type) -> list[StrawberryField]:
        """A record's fields. A link replaces the field of its name, or else follows them."""
        owner = cls.__name__
        hints = get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
        links = {link.name: link for link in self._links if issubclass(cls, link.parent)}
        made = []
        for field in dataclasses.fields(cls):
            if field.name in links:
                made.append(self._link(links.pop(field.name), owner))
                continue
            type_ = self.of(hints[field.name], f"{owner}.{field.name}", is_input=False)
            description = field.metadata.get("description")
            made.append(make_field(field.name, type_, description, resolve=Attribute(field.name)))
        return made + [self._link(links[name], owner) for name in sorted(links)]

    def _link(self, link: AnyLink, owner: str) -> StrawberryField:
        place = f"{owner}.{link.name}"
        type_ = nullable(self.of(link.result, place, is_input=False))
        follow, slots = Follow(link), self.slots(link.arguments, place)
        slots = [slot for slot in slots if not (follow.selects and slot.name == SELECTED)]
        return make_field(link.name, type_, link.description, slots, resolve=follow)
