"""Runs a plan: calls the Executor, copies what is selected, and loads links a level at a time.

graphql-core's executor does the same a field at a time, at many times the cost. Only calls and
links can fail here, and they are nullable, so no null ever travels upwards.
"""

import asyncio
from collections import defaultdict
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from graphql import GraphQLList, GraphQLNonNull, GraphQLObjectType

from restante.app.graphql.failures import Entry, entry, over
from restante.app.graphql.plan import Selected
from restante.schema.codec import dump_json
from restante.schema.generate.graphql.fields import Context, Write
from restante.schema.operations.engine.graphql_limits import ANSWER_CHARACTERS

# A place in the answer, as (the place above, a key or an index).
Path = tuple[Any, str | int] | None


class _Hole(NamedTuple):
    """A call or link whose value will go into `target`."""

    selected: Selected
    source: Any
    target: dict[str, Any]
    path: Path


def _steps(path: Path) -> list[str | int]:
    return [*_steps(path[0]), path[1]] if path else []


class Execution:
    """One answer in the making."""

    def __init__(self, context: Context, arguments: dict[Selected, dict[str, Any]]) -> None:
        self.data: dict[str, Any] = {}
        self.errors: list[Entry] = []
        self._context = context
        self._arguments = arguments
        self._holes: list[_Hole] = []
        self._characters = 0

    @property
    def answer(self) -> dict[str, Any]:
        return {"data": self.data, "errors": self.errors} if self.errors else {"data": self.data}

    async def call(self, roots: list[Selected]) -> None:
        """Runs these root fields side by side, then the links below them."""
        if len(roots) == 1:
            await self._call(roots[0])
        else:
            await asyncio.gather(*map(self._call, roots))
        await self._follow_links()

    async def show(self, root: Selected, value: Any) -> None:
        """Answers with a value that is already at hand."""
        self._fill(_Hole(root, None, self.data, None), value)
        await self._follow_links()

    async def _call(self, root: Selected) -> None:
        hole = _Hole(root, None, self.data, None)
        try:
            value = await root.resolve.run(self._context, self._arguments[root])
        except Exception as error:
            self._fail([hole], error)
        else:
            self._fill(hole, value)

    async def _follow_links(self) -> None:
        while self._holes:
            level, self._holes = self._holes, []
            keys = {
                each: (each.resolve.link, dump_json(self._arguments[each]))
                for each in {hole.selected for hole in level}
            }
            batches = defaultdict[object, list[_Hole]](list)
            for selected, holes in groupby(level, attrgetter("selected")):
                batches[keys[selected]] += holes
            # In turn, so that one request holds one connection and one batch's rows.
            for batch in batches.values():
                await self._load(batch)

    async def _load(self, batch: list[_Hole]) -> None:
        first = batch[0].selected
        try:
            self._count(0)
            sources = [hole.source for hole in batch]
            values = await first.resolve.load(self._context, sources, self._arguments[first])
            pairs = list(zip(batch, values, strict=True))
        except Exception as error:
            self._fail(batch, error)
        else:
            for hole, value in pairs:
                self._fill(hole, value)

    def _fail(self, holes: list[_Hole], error: Exception) -> None:
        shared = entry(error, holes[0].selected.slots)
        for selected, _, target, path in holes:
            target[selected.key] = None
            steps = _steps((path, selected.key))
            self.errors.append({**shared, "locations": selected.locations, "path": steps})

    def _fill(self, hole: _Hole, value: Any) -> None:
        selected, _, target, path = hole
        holes, earlier = len(self._holes), 0
        if isinstance(selected.resolve, Write):  # it has happened, however full the answer is
            earlier, self._characters = self._characters, 0
        try:
            copy = self._value(selected, selected.field.type, value, (path, selected.key))
            self._count(0)
        except Exception as error:
            del self._holes[holes:]
            self._fail([hole], error)
        else:
            target[selected.key] = copy
        self._characters += earlier

    def _count(self, characters: int) -> None:
        self._characters += characters
        if self._characters > ANSWER_CHARACTERS.default:
            raise over(ANSWER_CHARACTERS, "The answer's size", "Ask for smaller pages.")

    def _object(self, children: list[Selected], source: Any, path: Path) -> dict[str, Any]:
        target: dict[str, Any] = {}
        characters = 0
        for each in children:
            if each.attribute:
                value = getattr(source, each.attribute)
                if value is None and each.nullable:
                    pass
                elif each.is_text and type(value) is str:
                    characters += len(value)
                elif each.children and not each.lists and value is not None:
                    value = self._object(each.children, value, (path, each.key))
                else:
                    value = self._value(each, each.field.type, value, (path, each.key))
            else:
                value = each.typename
                if each.calls:
                    self._holes.append(_Hole(each, source, target, path))
            target[each.key] = value
        self._characters += characters
        return target

    def _value(self, selected: Selected, type_: Any, value: Any, path: Path) -> Any:
        if selected.is_text and type(value) is str:
            self._characters += len(value)
            return value
        if type(type_) is GraphQLNonNull:
            if value is None:
                raise TypeError(f"The non-null field {selected.name} is null.")
            type_ = type_.of_type
        if value is None:
            return None
        if type(type_) is GraphQLList:
            if not isinstance(value, list | tuple):
                raise TypeError(f"The field {selected.name} is not a list.")
            inner = type_.of_type
            if selected.children and selected.lists == 1 and all(value):
                return [self._object(selected.children, v, (path, i)) for i, v in enumerate(value)]
            return [self._value(selected, inner, v, (path, i)) for i, v in enumerate(value)]
        if type(type_) is GraphQLObjectType:
            return self._object(selected.children, value, path)
        value = type_.coerce_output_value(value)
        if type(value) is str:
            self._characters += len(value)
        elif isinstance(value, dict | list):
            self._count(len(dump_json(value)))
        return value
