import click

from restante.app.cli import sizes
from restante.app.cli.frame import Frame, pass_frame


@click.command()
@click.argument("size", callback=sizes.quota_bytes)
@click.option("--space", help="[default: main]")
@click.option("--subject", metavar="NAME", help="Bound this subject, and not the whole space.")
@pass_frame
def command(frame: Frame, size: int, space: str | None, subject: str | None) -> None:
    """Bound what a space may store. SIZE is as in 500MB or 2GiB, or none."""
    from restante.app.cli.storage import admin_call

    quota = admin_call(frame, "root.quota_set", space=space, subject=subject, bytes=size)
    frame.show(quota, lambda quota: sizes.quota_lines(subject or "The space", quota))
