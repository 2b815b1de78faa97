"""Numbers of bytes, as people type and read them."""

from typing import Any

import click
from pydantic import ByteSize, TypeAdapter, ValidationError


def quota_bytes(context: click.Context, parameter: click.Parameter, text: str) -> int:
    try:
        return TypeAdapter(ByteSize).validate_python(0 if text.lower() == "none" else text)
    except ValidationError:
        raise click.BadParameter("give a size such as 500MB or 2GiB, or none") from None


def readable(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")


def fullness(quota: dict[str, Any]) -> str:
    return f"{readable(quota['used'])} of {readable(quota['bytes'])}"


def quota_lines(holder: str, quota: dict[str, Any]) -> list[str]:
    if quota["bytes"] is None:
        return [f"{holder} has no quota."]
    return [f"{holder} stores {fullness(quota)}."]
