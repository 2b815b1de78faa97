"""Canonically equal Unicode names are one name: `é` as one code point, or as `e` and an accent."""

import unicodedata


def composed(name: str) -> str:
    """The spelling by which names are compared, and in which new ones are stored."""
    return unicodedata.normalize("NFC", name)
