from pathlib import Path

import click

from restante.app.cli.commands.connect import place_options
from restante.app.cli.frame import Frame, pass_frame
from restante.app.hosts.known import HOSTS
from restante.schema.core import errors


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS), case_sensitive=False))
@click.option("--agent", metavar="NAME", help="Only this one of the project's agents.")
@place_options
@pass_frame
def command(
    frame: Frame, host: str, agent: str | None, project: Path | None, file: Path | None
) -> None:
    """Undo `msg connect --write`. The agents, their mail and their profiles stay."""
    from restante.app.hosts.project import Connection

    connection = Connection(host, project, file)
    kept = []
    if agent is not None:
        agents, name = connection.agents(), agent.lower().removeprefix("@")
        named = [p for p in agents if p.name == name] or [p for p in agents if p.handle == name]
        if not named:
            connected = ", ".join(profile.name for profile in agents) or "nobody"
            raise errors.NOT_FOUND(
                f"{connection.file} does not connect {errors.quoted(agent)}, but {connected}."
            )
        kept = [profile for profile in agents if profile not in named]
    if kept:
        connection.write(kept)
        changed = [connection.file]
        lines = [f"{connection.file} connects as @{kept[0].handle}, and no longer as @{name}."]
    else:
        changed = connection.remove()
        lines = [f"Removed from {path}." for path in changed] or [f"{host} was not connected here."]
    shown = {"agents": [profile.name for profile in kept], "files": list(map(str, changed))}
    frame.show(shown, lambda _: lines)
