"""Rules in RE2's syntax, whose matching takes linear time: ours, and those that owners write."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import re2


class Match(NamedTuple):
    """Offsets are in bytes."""

    start: int
    end: int
    rule: str


class Rule(NamedTuple):
    """If the pattern has a group called `secret`, only that is the match."""

    name: str
    pattern: str
    confirms: Callable[[bytes], object] = bool


def _looks_random(text: bytes) -> bool:
    """As opposed to an identifier, a hexadecimal id or a placeholder of the same length."""
    capitals = sum(65 <= byte <= 90 for byte in text)
    return 4 <= capitals <= len(text) - 8 and len(set(text)) >= 16


def _is_card_number(text: bytes) -> bool:
    """By Luhn's check digit."""
    digits = [byte - 48 for byte in reversed(text) if 48 <= byte <= 57]
    return sum([*digits[::2], *(sum(divmod(2 * digit, 10)) for digit in digits[1::2])]) % 10 == 0


def _minted(name: str, prefix: str) -> Rule:
    return Rule(name, rf"\b(?P<secret>{prefix}_[\w-]{{40}})(?:[^\w-]|$)", _looks_random)


_PLACEHOLDER_WORDS = (b"pass", b"secret", b"token", b"change", b"example")
_PEM = "PRIVATE KEY(?: BLOCK)?-----"

# What Kingfisher lacks, or finds only in some surroundings.
CREDENTIALS = (
    _minted("restante-token", "msg"),
    _minted("restante-invitation", "inv"),
    _minted("restante-share-link", "shr"),
    _minted("restante-sign-in", "con"),
    Rule("restante-app-token", r"\bo(?:at|rt)_[\w-]{100,}", _looks_random),
    Rule("webhook-secret", r"\bwhsec_[A-Za-z0-9+/]{32,88}={0,2}", _looks_random),
    Rule("npm-token", r"\bnpm_[A-Za-z0-9]{36}\b", _looks_random),
    Rule(
        "model-api-key", r"\bsk-(?:[0-9a-f]{32}|[A-Za-z0-9]{48})\b", lambda key: len(set(key)) > 11
    ),
    Rule(
        "aws-access-key-id",
        r"\b(?:AKIA|ASIA)[A-Z2-7]{16}\b",
        lambda key: len(set(key)) >= 9 and b"EXAMPL" not in key,
    ),
    Rule(
        "aws-secret-access-key",
        r"(?i)(?:aws.{0,12}secret|secret.?access).{0,12}?[\s\"':=]+"
        r"(?P<secret>[a-z0-9+/]{40})(?:[^\w+/=]|$)",
        lambda key: _looks_random(key) and b"EXAMPLE" not in key,
    ),
    Rule(
        "private-key",  # also as a JSON string, indented, quoted, or without its last line
        rf"-----BEGIN [A-Z0-9 ]*{_PEM}(?:[\s>]|\\[nr]|[A-Za-z-]+: [^\n\\]*)*"
        rf"[A-Za-z0-9+/]{{40}}(?:[A-Za-z0-9+/=\s>\\]*-----END [A-Z0-9 ]*{_PEM}|"
        r"[A-Za-z0-9+/=]*(?:(?:[\s>]|\\[nr])+[A-Za-z0-9+/=]{16,})*)",
    ),
    Rule(
        "password-in-url",  # before a host, which the digest in `image:tag@sha256:…` is not
        r"://[\w.%+-]*:(?P<secret>[\w.%+~!*=-]{12,200})@(?:\[|[\w.-]+(?::\d{1,5}\b|[^\w.:-]|:\W|:?$))",
        lambda password: (
            len(set(password)) >= 10
            and any(48 <= byte <= 57 for byte in password)
            and not any(word in password.lower() for word in _PLACEHOLDER_WORDS)
        ),
    ),
)

PERSONAL = (
    Rule("email", r"[\pL\pN][\pL\pN._%+-]*@(?:[\pL\pN-]+\.)+\pL{2,}"),
    Rule(
        "phone",  # international, or North American; bare digits are mostly something else
        r"\B\+[1-9](?:[ .()-]{0,2}\d){7,14}\b|(?:\(\d{3}\) ?|\b\d{3}[.-])\d{3}[.-]\d{4}\b",
    ),
    Rule(
        "card",
        r"\b[2-6]\d{3}(?:[ -]?\d{4}){3}\b|\b3[47]\d\d[ -]?\d{6}[ -]?\d{5}\b",
        _is_card_number,
    ),
)


def _compile(pattern: str, *, groups: bool = True) -> Any:
    options = re2.Options()
    options.log_errors, options.never_capture = False, not groups
    return re2.compile(pattern.encode(), options)


def pattern_fault(pattern: str) -> str | None:
    try:
        _compile(f"(?:{pattern})")  # as it stands among the others
        return "matches an empty text" if _compile(pattern).search(b"") else None
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").partition(":")[0]
        return f"is not in RE2's syntax ({reason})"


class Rules:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._each = [(rule, _compile(rule.pattern)) for rule in rules]
        self._any = _compile("|".join(f"(?:{rule.pattern})" for rule in rules), groups=False)

    def find(self, data: bytes) -> Iterator[Match]:
        if not self._each or not self._any.search(data):  # one pass, for the many clean texts
            return
        for rule, pattern in self._each:
            group = pattern.groupindex.get(b"secret", 0)
            for found in pattern.finditer(data):
                start, end = found.span(group)
                if start < end and rule.confirms(data[start:end]):
                    yield Match(start, end, rule.name)
