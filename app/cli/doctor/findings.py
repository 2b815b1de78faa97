"""What a check found."""

from dataclasses import dataclass
from typing import Literal, Self

from restante.schema.core.errors import RestanteError


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    fix: str | None = None

    @classmethod
    def of_error(cls, name: str, error: Exception, fix: str | None = None) -> Self:
        """This program's errors give their cause, and then their remedy."""
        text = error.message if isinstance(error, RestanteError) else str(error)
        cause, stop, remedy = text.partition(". ")
        return cls(name, "failed", cause + stop.strip(), fix or remedy or None)
