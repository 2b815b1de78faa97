"""The option --attach, which uploads local files."""

import re

import click

from restante.app.cli.frame import Frame
from restante.app.cli.progress import progress_bar

_FILE_ID = re.compile(r"r_[0-9a-f]{32}")


def _attachable(
    context: click.Context, option: click.Parameter, names: tuple[str, ...]
) -> tuple[str, ...]:
    for name in names:
        if not _FILE_ID.fullmatch(name):
            click.Path(exists=True, dir_okay=False).convert(name, option, context)
    return names


def _file_id(frame: Frame, name: str, request_id: str | None) -> str:
    if _FILE_ID.fullmatch(name):
        return name
    with progress_bar(name) as progress:
        return frame.client.upload(name, intent=request_id, progress=progress).id


option = click.option(
    "--attach",
    multiple=True,
    metavar="FILE",
    callback=_attachable,
    help="A local file to upload, or a file's id. Repeat it for more.",
)


def file_ids(frame: Frame, names: tuple[str, ...], request_id: str | None) -> list[str] | None:
    return [_file_id(frame, name, request_id) for name in names] or None
