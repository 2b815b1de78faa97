"""Kingfisher's high-confidence rules. Its validation, which calls the providers, is never used."""

import re
from collections.abc import Iterator
from threading import Lock
from typing import TYPE_CHECKING

from restante.resolvers.scanning.rules import Match
from restante.schema.core import errors

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_SECONDS = 10
_PREFIX = "betterleaks."
# These match what is public, or any long run of base64.
_LEFT_OUT = re.compile(
    r"-client-id$|-pub(lic)?-key|^brave-search|^posthog-project|^new-relic-browser|^mapbox"
)
_KEY_FIRST = re.compile(r"(\(\?i\))?(\\b)?\((?!\?)")
_SHORTEST_JWT = 180  # the examples in manuals have a claim or two


class Kingfisher:
    def __init__(self) -> None:
        self._scanner: Scanner | None = None
        self._loading = Lock()

    @property
    def loaded(self) -> bool:
        return self._scanner is not None

    def _load(self) -> "Scanner":
        """It takes two seconds on a machine's first time, and then a tenth of that."""
        with self._loading:
            if self._scanner is None:
                from kingfisher_sdk import Rules, Scanner

                self._scanner = Scanner(Rules(confidence="high"), base64=False)
        return self._scanner

    def rule_names(self) -> set[str]:
        return {rule["id"].removeprefix(_PREFIX) for rule in self._load().rules.metadata()}

    def needs_no_keyword(self, rule: str) -> bool:
        """Whether the rule knows a key by its own shape, and not by a word before it."""
        return bool(_KEY_FIRST.match(self._load().rules.detail(_PREFIX + rule)["pattern"]))

    def find(self, data: bytes) -> Iterator[Match]:
        if b"-----" in data:  # its rule for private keys takes quadratic time, and we have our own
            data = data.replace(b"-----B", b"     B").replace(b"-----b", b"     b")
        try:
            findings = (self._scanner or self._load()).scan(data, timeout=_SECONDS)
        except TimeoutError:
            raise errors.LIMIT_EXCEEDED(
                f"The scan for secrets took over {_SECONDS} seconds. Split the text."
            ) from None
        for finding in findings:
            rule = finding.rule_id.removeprefix(_PREFIX)
            start, end = finding.location["start_offset"], finding.location["end_offset"]
            is_example = rule == "jwt" and end - start < _SHORTEST_JWT
            if finding.visible and not is_example and not _LEFT_OUT.search(rule):
                yield Match(start, end, rule)


KINGFISHER = Kingfisher()
