"""When two names are one: handles in any letter case, and canonically equal Unicode.

`é` as one code point is canonically equal to `e` and an accent.
"""

import unicodedata


def composed(name: str) -> str:
    """The spelling by which names are compared."""
    return unicodedata.normalize("NFC", name)


def normal_forms(name: str) -> tuple[str, str, str]:
    """The spellings to look for among stored names: as given, composed and decomposed."""
    return name, composed(name), unicodedata.normalize("NFD", name)


def fold_handle(name: str) -> str:
    return name.lower().removeprefix("@")
