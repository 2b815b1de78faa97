from collections.abc import Iterator

import click

from restante.app.cli import inputs, views
from restante.app.cli.frame import Frame, pass_frame

_KEPT = {"mail": "Processed mail and finished tasks", "history": "Replaced memory revisions"}
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_FOREVER = 0


def _time(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    if text and text.lower() in ("forever", "off"):
        return _FOREVER
    if (seconds := inputs.duration(context, option, text)) == 0:
        raise click.BadParameter("give at least 1s, or `forever`")
    return seconds


def _lines(data: views.Data) -> Iterator[str]:
    for name, what in _KEPT.items():
        if seconds := data[f"{name}_seconds"]:
            unit = next(unit for unit, size in _UNITS.items() if seconds % size == 0)
            yield f"{what} are removed after {seconds // _UNITS[unit]}{unit}."
        else:
            yield f"{what} are kept forever."


@click.command()
@click.option(
    "--mail", metavar="TIME", callback=_time, help="For processed mail and finished tasks."
)
@click.option("--history", metavar="TIME", callback=_time, help="For replaced memory revisions.")
@pass_frame
def command(frame: Frame, /, **times: int | None) -> None:
    """Show how long the space keeps what it is done with. An owner can set it.

    TIME is such as 90d, or `forever`. What is removed cannot be brought back.
    """
    kept = frame.call("retention.get", {})
    if changed := {f"{name}_seconds": t or None for name, t in times.items() if t is not None}:
        unchanged = {f"{name}_seconds": kept[f"{name}_seconds"] for name in times}
        kept = frame.call("retention.set", unchanged | changed)
    frame.show(kept, _lines)
