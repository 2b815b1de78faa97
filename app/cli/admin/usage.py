import click

from restante.app.cli import usage_view
from restante.app.cli.frame import Frame, pass_frame


@click.command()
@click.option("--space", help="[default: main]")
@pass_frame
def command(frame: Frame, space: str | None) -> None:
    """Show where a space's bytes are: by kind, subject and place."""
    from restante.app.cli.storage import admin_call

    frame.show(admin_call(frame, "root.usage", space=space), usage_view.lines)
