"""A space's policy, and what it finds in a text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain

from restante.resolvers.scanning.kingfisher import KINGFISHER
from restante.resolvers.scanning.rules import CREDENTIALS, PERSONAL, Match, Rule, Rules
from restante.schema.operations.admin.secrets import FINDINGS, Mode, PersonalData

_NOT_BLANK = bytes(32 if byte in b" \t\r\n" else 120 for byte in range(256))
_LONG_WORD = b"x" * 16
_PUNCTUATION = bytes.maketrans(b",()[]{}<>*&|!?#\0" + bytes(range(128, 256)), b" " * 144)
_CONTEXT = 200  # bytes, in which a rule may look for a word such as the service's name
_BETWEEN = b"\n;\n"
_UUID_OR_HASH = re.compile(rb"[0-9a-fA-F-]+")
_CALLED_A_KEY = re.compile(rb"(?i)key|token|secret|passw|credential|bearer|auth(?!or\b)")
_NAME_BYTES = 64  # before a value, in which it is called something
_ENDINGS = (b". ", b".\n", b".\r", b'."', b": ", b":\n", b"\\n", b"\\r", b"\\t")


@dataclass(frozen=True, slots=True)
class Policy:
    mode: Mode = "off"
    patterns: tuple[tuple[str, str], ...] = ()  # each with its name first
    personal: tuple[PersonalData, ...] = ()
    ignore: tuple[str, ...] = ()

    def find(self, data: bytes) -> list[Match]:
        """In order, with overlapping matches joined. It stops soon after the limit of findings."""
        found: Iterable[Match] = (
            each for each in _credentials(data) if each.rule not in self.ignore
        )
        if self.patterns or self.personal:
            found = chain(found, own_rules(self).find(data))
        distinct: dict[Match, None] = {}
        for match in found:
            distinct[match] = None
            if len(distinct) > FINDINGS.default:
                return sorted(distinct)
        return _joined(distinct) if distinct else []


def may_hold_credential(data: bytes) -> bool:
    """Every credential has a long word. Most prose has none, and so costs almost nothing."""
    return _LONG_WORD in data.translate(_NOT_BLANK)


@cache
def _our_credentials() -> Rules:
    return Rules(CREDENTIALS)


_needs_no_keyword = cache(KINGFISHER.needs_no_keyword)


@lru_cache(maxsize=256)
def own_rules(policy: Policy) -> Rules:
    personal = [rule for rule in PERSONAL if rule.name in policy.personal]
    return Rules([*(Rule(*pattern) for pattern in policy.patterns), *personal])


def _without_punctuation(data: bytes) -> bytes:
    """Of the same length. Rules for source code miss a key that ends a sentence or a link."""
    data = data.translate(_PUNCTUATION) + b" "
    for ending in _ENDINGS:
        data = data.replace(ending, b"  ")
    return data[:-1]


def _is_an_id(data: bytes, start: int, end: int, rule: str) -> bool:
    """Some rules take any UUID or hash beside a service's name, as of a deploy or a commit."""
    return bool(
        _UUID_OR_HASH.fullmatch(data, start, end)
        and not _needs_no_keyword(rule)
        and not _CALLED_A_KEY.search(data, max(start - _NAME_BYTES, 0), start)
    )


def _credentials(data: bytes) -> Iterator[Match]:
    """One scan takes the stretch with long words twice: in its context, and without punctuation."""
    shape = data.translate(_NOT_BLANK)
    if (first := shape.find(_LONG_WORD)) < 0:
        return
    last, begin = shape.rfind(_LONG_WORD) + len(_LONG_WORD), max(first - _CONTEXT, 0)
    words, whole = data[first:last], data[begin : last + _CONTEXT]
    bare = _without_punctuation(words)
    both = whole if bare == words else b"".join((whole, _BETWEEN, bare))
    shift = first - len(whole) - len(_BETWEEN)
    for is_ours, rules in ((True, _our_credentials()), (False, KINGFISHER)):
        for start, end, rule in rules.find(both):
            if not is_ours and _is_an_id(both, start, end, rule):
                continue
            if start < len(whole):
                yield Match(begin + start, begin + min(end, len(whole)), rule)
            elif start + shift >= first and (is_ours or _needs_no_keyword(rule)):
                yield Match(start + shift, end + shift, rule)


def _joined(matches: Iterable[Match]) -> list[Match]:
    joined: list[Match] = []
    for match in sorted(matches, key=lambda match: match.start):
        if joined and match.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(match.end, joined[-1].end))
        else:
            joined.append(match)
    return joined


def redact(data: bytes, matches: list[Match]) -> str:
    parts, position = [], 0
    for start, end, rule in matches:
        parts += [data[position:start], f"[redacted {rule}]".encode()]
        position = max(position, end)
    return b"".join([*parts, data[position:]]).decode(errors="ignore")


def place_of(data: bytes, offset: int) -> tuple[int, int]:
    """The line and the column, both from 1."""
    line_start = data.rfind(b"\n", 0, offset) + 1
    return data.count(b"\n", 0, offset) + 1, len(
        data[line_start:offset].decode(errors="ignore")
    ) + 1
