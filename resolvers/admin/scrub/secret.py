"""The text that is scrubbed, in each form in which it may be stored."""

import json
import re
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from typing import Any
from urllib.parse import quote

from restante.resolvers.scanning.fields import NAMES, PROSE
from restante.schema.core import errors
from restante.schema.operations.admin.secrets import SCRUBBED

SHORTEST = 6
LONGEST = 65_536

_NAME_KEYS = {*NAMES, "kinds"} - {"handle", "options", "choice"}
_PROSE_KEYS = {*PROSE, "options", "choice", "content", "result", "error"}


def _escaped(texts: Iterable[str]) -> set[str]:
    return {json.dumps(text, ensure_ascii=each)[1:-1] for text in texts for each in (True, False)}


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))


class Secret:
    def __init__(self, text: str, tag: str) -> None:
        """`tag` is random, so that no name can come to equal another."""
        self.text, self.tag, self.name_mark = text, tag, f"scrubbed-{tag}"
        if not SHORTEST <= len(text) <= LONGEST or text.lower() in SCRUBBED + self.name_mark:
            raise errors.INVALID_ARGUMENT(
                f"The text must have {SHORTEST} to {LONGEST} characters, and be no part of "
                f"{SCRUBBED}. Give all of the secret."
            )
        plain = text.replace("\r\n", "\n")
        forms = {text, plain, plain.replace("\n", "\r\n")}
        self._forms = forms = forms | _escaped(forms) | {quote(text, safe="")}
        self._in_json = forms | _escaped(forms)
        self._prose = re.compile(_any_of(forms))
        self._name = re.compile(_any_of(forms), re.IGNORECASE)  # some are stored in lower case
        # The digest and size that each rewritten text now has, by its old digest.
        self.digests: dict[str, tuple[str, int]] = {}

    def __repr__(self) -> str:
        return f"Secret({self.tag})"

    def in_text(self, text: str) -> bool:
        return any(form in text for form in self._in_json)

    def in_name(self, text: str) -> bool:
        folded = text.lower()
        return any(form.lower() in folded for form in self._in_json)

    def prose(self, text: str) -> str:
        return self._prose.sub(SCRUBBED, text)

    def name(self, text: str) -> str:
        return self._name.sub(self.name_mark, text)

    def users_json(self, value: Any) -> Any:
        """In which everything is a user's text, keys and numbers too."""
        if isinstance(value, dict):
            return {self.name(key): self.users_json(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self.users_json(member) for member in value]
        if isinstance(value, str):
            return self.prose(value)
        return self.prose(spelt) if self._prose.search(spelt := json.dumps(value)) else value

    def our_json(self, value: Any, key: str = "") -> Any:
        """In which only some fields hold users' texts."""
        if key == "metadata":
            return self.users_json(value)
        if isinstance(value, list):
            return [self.our_json(member, key) for member in value]
        if isinstance(value, dict):
            value = {name: self.our_json(member, name) for name, member in value.items()}
            if isinstance(old := value.get("digest"), str) and old in self.digests:
                value["digest"], size = self.digests[old]
                value |= {"size": size} if "size" in value else {}
        elif isinstance(value, str) and key in _NAME_KEYS | _PROSE_KEYS:
            return self.name(value) if key in _NAME_KEYS else self.prose(value)
        return value

    def encoded(self, *encodings: str) -> list[bytes]:
        forms = {form.encode(encoding) for form in self._in_json for encoding in encodings}
        return sorted(forms, key=len, reverse=True)

    async def replaced(self, blocks: AsyncIterable[bytes], encoding: str) -> AsyncIterator[bytes]:
        forms, mark, rest = self.encoded(encoding), SCRUBBED.encode(encoding), b""
        pattern = re.compile(b"|".join(map(re.escape, forms)))
        async for block in blocks:
            rest += block
            end = max(len(rest) - len(forms[0]), 0)  # a match that starts later may be cut short
            for found in pattern.finditer(rest):
                if found.start() < end:
                    end = max(end, found.end())
            yield pattern.sub(mark, rest[:end])
            rest = rest[end:]
        yield pattern.sub(mark, rest)
