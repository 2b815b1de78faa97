"""Scans the texts among a write's arguments."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from restante.resolvers.scanning.fields import Kind, scanned_fields
from restante.resolvers.scanning.policy import Policy, place_of, redact
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.models import Arguments
from restante.schema.core.validation import validate
from restante.schema.operations.admin.secrets import FINDINGS, SECRET_FOUND, SecretFinding

A = TypeVar("A", bound=Arguments)

_ID = re.compile(r"[a-z]+_[0-9a-f]{32}")
_TOLD_OF_A_TEXT = 10
_TOLD_OF_A_WRITE = 200

Place = tuple[str | int, ...]


class Text(NamedTuple):
    field: str  # as far as it is declared, since a key of JSON may itself be the secret
    place: Place
    data: bytes
    replaceable: bool
    path: str | None
    key: bytes = b""  # in JSON, what it is the value of, which some rules ask for


def _add_json(texts: list[Text], value: Any, text: Text) -> None:
    if isinstance(value, str):
        texts.append(text._replace(data=value.encode()))
    elif isinstance(value, list):
        for index, member in enumerate(value):
            _add_json(texts, member, text._replace(place=(*text.place, index)))
    elif isinstance(value, dict):
        for name, member in value.items():
            texts.append(text._replace(data=name.encode(), replaceable=False, key=b""))
            inner = text._replace(place=(*text.place, name), key=name[-64:].encode())
            _add_json(texts, member, inner)


def _add(texts: list[Text], model: Arguments, prefix: str, around: Place) -> None:
    values = vars(model)
    if values.get("delete") is True:  # so that an item with a secret in its path can go
        return
    for name, kind in scanned_fields(type(model)).items():
        if not (value := values[name]):
            continue
        field, place, prose = prefix + name, (*around, name), kind is Kind.PROSE
        if isinstance(value, str):
            if prose or not _ID.fullmatch(value):
                texts.append(Text(field, place, value.encode(), prose, values.get("path")))
        elif kind is not Kind.MODEL:
            _add_json(texts, value, Text(field, place, b"", prose, values.get("path")))
        elif isinstance(value, list):
            for index, member in enumerate(value):
                _add(texts, member, f"{field}.{index}.", (*place, index))
        else:
            _add(texts, value, f"{field}.", place)


def texts_of(arguments: Arguments, prefix: str = "") -> list[Text]:
    texts: list[Text] = []
    _add(texts, arguments, prefix, ())
    return texts


@dataclass(slots=True)
class Scan:
    findings: list[SecretFinding] = field(default_factory=list)
    redacted: dict[Place, str] = field(default_factory=dict)
    replaceable: bool = True


def scan(policy: Policy, texts: list[Text]) -> Scan:
    result, count, secret_paths = Scan(), 0, set()
    for text in texts:
        matches = policy.find(text.data)
        if text.key and not matches and not policy.find(text.key):
            skip = len(named := text.key + b": ")
            matches = [
                match._replace(start=max(0, match.start - skip), end=match.end - skip)
                for match in policy.find(named + text.data)
                if match.end > skip
            ]
        if not matches:
            continue
        count += len(matches)
        result.replaceable &= text.replaceable and count <= FINDINGS.default
        if result.replaceable:
            result.redacted[text.place] = redact(text.data, matches)
        if text.place[-1:] == ("path",):
            secret_paths.add(text.path)
        for match in matches[: min(_TOLD_OF_A_TEXT, _TOLD_OF_A_WRITE - len(result.findings))]:
            line, column = place_of(text.data, match.start)
            path = None if text.path in secret_paths else text.path
            result.findings.append(
                SecretFinding(
                    rule=match.rule, field=text.field, path=path, line=line, column=column
                )
            )
    return result


def with_texts(arguments: A, texts: dict[Place, str]) -> A:
    """Raises `secret_found` if a text is then no longer valid, as where it has grown too long."""
    content = arguments.model_dump(exclude_unset=True)
    for (*way, last), text in texts.items():
        holder: Any = content
        for step in way:
            holder = holder[step]
        holder[last] = text
    return validate(type(arguments), content, SECRET_FOUND)


def refusal(findings: list[SecretFinding]) -> RestanteError:
    first, more = findings[0], len(findings) - 1
    where = f"'{first.field}'" + (f" of {quoted(first.path)}" if first.path else "")
    return SECRET_FOUND(
        f"{where} holds a secret ({first.rule}) at line {first.line}, column {first.column}"
        f"{f', and {more} more were found' if more else ''}. Nothing was stored. "
        "Take it out, or say where it is kept instead.",
        field=first.field,
        data={"findings": [vars(finding) for finding in findings]},
    )
