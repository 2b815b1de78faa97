"""Writes the client's typed methods: one signature for the newest version of each operation."""

import json
import keyword
import re
import textwrap
from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from restante.schema.core.registry import REGISTRY, AnyOperation

PATH = "app/client/methods.py"

_HEADER = '''"""The client's typed methods. `make generate` writes this file from the Registry."""
# fmt: off
# isort: skip_file
# mypy: disable-error-code="empty-body"

from __future__ import annotations

import typing as t

from restante.app.client.binding import operation as _operation
from restante.schema.core.outline import Outline as _Outline

if t.TYPE_CHECKING:
    from restante.app.client.binding import Generations
'''
_WRITE_PARAMETERS = {"request_id": "str", "expected_generations": "Generations"}
_GLUE = "\0"  # a space at which no line may break


def _fill(text: str, indent: int, hang: int = 4) -> str:
    lines = textwrap.fill(
        text,
        width=97,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hang),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines.replace(_GLUE, " ")


def _escaped(prose: str) -> str:
    return prose.replace("\\", "\\\\").replace('"', "'")


def _literal(value: object) -> str:
    return json.dumps(value).replace(" ", _GLUE) if isinstance(value, str) else repr(value)


def _fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    model.model_rebuild()  # resolves the forward references of a recursive model
    return {field.alias or name: field for name, field in model.model_fields.items()}


class _Module:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.packages: dict[str, str] = {}  # by alias
        self.dict_names: dict[type[BaseModel], str] = {}
        self.dicts: list[str] = []

    def annotation(self, hint: Any) -> str:
        origin, parts = get_origin(hint), get_args(hint)
        if origin is Annotated:
            return self.annotation(parts[0])
        if origin in (Union, UnionType):
            return " | ".join(dict.fromkeys(map(self.annotation, parts)))
        if origin is Literal:
            return f"t.Literal[{', '.join(map(_literal, parts))}]"
        if origin in (list, dict, tuple):
            return f"{origin.__name__}[{', '.join(map(self.annotation, parts))}]"
        if isinstance(hint, type) and issubclass(hint, BaseModel):
            return self.typed_dict(hint)
        if hint in (str, int, float, bool):
            return str(hint.__name__)
        return {NoneType: "None", ...: "..."}.get(hint, "t.Any")

    def typed_dict(self, model: type[BaseModel]) -> str:
        if model in self.dict_names:
            return self.dict_names[model]
        # The module's name goes first, since two modules may each have an `ItemArguments`.
        area = model.__module__.rpartition(".")[2].title().replace("_", "")
        name = area + model.__name__.removeprefix(area).removesuffix("Arguments") + "Dict"
        while name in self.dict_names.values():
            name += "_"
        self.dict_names[model] = name
        members = {}
        for key, field in _fields(model).items():
            hint = self.annotation(field.annotation)
            members[key] = hint if field.is_required() else f"t.NotRequired[{hint}]"
        if all(key.isidentifier() and not keyword.iskeyword(key) for key in members):
            lines = [_fill(f"{key}: {hint}", 4) for key, hint in members.items()]
            self.dicts.append("\n".join([f"class {name}(t.TypedDict):", *(lines or ["    pass"])]))
        else:
            lines = [f"    {key!r}: {hint.replace(_GLUE, ' ')!r}," for key, hint in members.items()]
            self.dicts.append("\n".join([f'{name} = t.TypedDict("{name}", {{', *lines, "})"]))
        return name

    def result(self, record: type) -> str:
        package, _, module = record.__module__.rpartition(".")
        alias = f"_{module}"
        while self.packages.setdefault(alias, package) != package:
            alias += "_"
        self.imports.add(f"    from {package} import {module} as {alias}\n")
        return f"{alias}.{record.__name__}"

    def method(self, operation: AnyOperation) -> str:
        extras = _WRITE_PARAMETERS if operation.writes else {}
        required, optional, notes = [], [], []
        for name, field in _fields(operation.arguments).items():
            if keyword.iskeyword(name) or name == "self" or name in extras:
                name += "_"
            hint, note = self.annotation(field.annotation), field.description or ""
            if field.is_required():
                required.append(f"{name}: {hint}")
            else:
                optional.append(f"{name}: {hint.removesuffix(' | None')} | None = None")
                if field.default_factory is None and field.default is not None:
                    note += f" Default: {field.default!r}."
            notes.append(_fill(_escaped(f"{name}: {note}"), 8))
        optional += [f"{name}: {hint} | None = None" for name, hint in extras.items()]
        parameters = [re.sub(r"(?<!,) ", _GLUE, text) for text in required + optional]
        listed = ", ".join(["self", *(["*"] if parameters else []), *parameters])
        returns = f"{_GLUE}->{_GLUE}{self.result(operation.result)}:"
        summary = _fill('"""' + _escaped(operation.description), 8, hang=0)
        return "\n".join(
            [
                f'    @_operation("{operation.versioned_name}")',
                _fill(f"def {operation.name.replace('.', '_')}({listed}){returns}", 4, hang=8),
                "\n".join([summary, "", *notes, '        """']) if notes else summary + '"""',
            ]
        )


def _outlines(operations: list[AnyOperation]) -> str:
    lines = []
    for operation in operations:
        outline = operation.outline
        unusual = [
            f"{field}={getattr(outline, field)!r}"
            for field, default in outline._field_defaults.items()
            if getattr(outline, field) != default
        ]
        members = ", ".join([f'"{outline.name}"', *unusual])
        lines.append(_fill(f'"{outline.versioned_name}": _Outline({members}),', 4))
    return "\n".join(["OUTLINES = {", *lines, "}"])


def source(operations: Iterable[AnyOperation] | None = None) -> str:
    """The text of `PATH`, for the Registry's catalogue unless other operations are given."""
    module = _Module()
    operations = list(operations or REGISTRY.catalogue())
    methods = [module.method(op) for op in operations]
    imports = _HEADER + "".join(sorted(module.imports))
    body = "class Methods:\n" + "\n\n".join(methods)
    return "\n\n\n".join([imports.rstrip(), *module.dicts, _outlines(operations), body]) + "\n"
