from collections.abc import Iterator
from typing import Any

import click

from restante.app.cli.frame import Frame, pass_frame
from restante.schema.core import errors


def _lines(data: dict[str, Any]) -> Iterator[str]:
    swept = {name: counts for name, counts in data["removed"].items() if counts}
    for name, counts in swept.items():
        yield f"Removed from /{name}:"
        yield from (f"  {kind}: {count:,}" for kind, count in counts.items())
    if not swept:
        yield "Nothing was due."


@click.command()
@click.option("--space", metavar="NAME", help="Only this space. [default: all]")
@pass_frame
def command(frame: Frame, space: str | None) -> None:
    """Apply retention now, and remove what has expired.

    Servers also do so in the background. Writers go on meanwhile.
    """
    from restante.app.cli.storage import as_root
    from restante.resolvers.engine.sweeping import sweep_spaces

    name = space and space.strip("/").lower()
    removed = as_root(frame, lambda executor, _: sweep_spaces(executor, name))
    if not removed:
        raise errors.NOT_FOUND(f"There is no space {errors.quoted(space or '')}.", field="space")
    frame.show({"removed": removed}, _lines)
