from typing import Any

import click

from restante.app.cli import inputs, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import in_space


@click.group()
def command() -> None:
    """Make Bearer tokens for any subject."""


@command.command()
@click.argument("name")
@inputs.space_option
@inputs.token_options(lifetime="1y")
@pass_frame
def add(frame: Frame, /, name: str, space: str | None, **options: Any) -> None:
    """Print a new token that acts as NAME."""
    from restante.app.cli.storage import admin_call
    from restante.schema.operations.admin.root import FIRST_SPACE

    if paths := options["resources"]:
        options["resources"] = [in_space(path, lambda: space or FIRST_SPACE) for path in paths]
    arguments = inputs.token_arguments(**options)
    issued = admin_call(frame, "root.token_add", subject=name, space=space, **arguments)
    views.show_token(frame, issued)
