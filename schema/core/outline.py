"""What a client must know of an operation to call it.

The declarations take longer to import than a call takes, so the client has a generated table of
these.
"""

from typing import NamedTuple


def versioned_name(name: str, version: int) -> str:
    return name if version == 1 else f"{name}@{version}"


class Outline(NamedTuple):
    name: str
    version: int = 1
    writes: bool = False
    carries_secret: bool = False
    secret_results: tuple[str, ...] = ()

    @property
    def versioned_name(self) -> str:
        return versioned_name(self.name, self.version)
