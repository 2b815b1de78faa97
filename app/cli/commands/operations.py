import click

from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.terminal import table

LOCAL = True


@click.command()
@click.argument("prefix", default="")
@pass_frame
def command(frame: Frame, prefix: str) -> None:
    """List the operations that `msg call` can run."""
    from restante.schema.core.registry import REGISTRY

    listed = [
        {"name": op.versioned_name, "effect": op.effect, "description": op.description}
        for op in REGISTRY.catalogue()
        if op.name.startswith(prefix.lower())
    ]
    rows = [
        (op["name"], op["effect"], op["description"].partition(". ")[0].rstrip("."))
        for op in listed
    ]
    frame.show({"operations": listed}, lambda _: table(rows) or ["No operation starts with that."])
