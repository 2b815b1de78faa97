import sys

import click

from restante.app.cli import installation
from restante.app.cli.frame import Frame, pass_frame


@click.command()
@click.option("--all", "everything", is_flag=True, help="Offer one tool for each operation.")
@click.option("--agents", metavar="A,B", help="Act as the one that MSG_AS names, or the first.")
@pass_frame
def command(frame: Frame, everything: bool, agents: str | None) -> None:
    """Serve MCP tools on standard input and output."""
    # Standard output belongs to the protocol, so even with --json errors go to standard error.
    frame.json = False
    installation.require_mcp("`msg mcp`")
    import asyncio

    from restante.app.client import AsyncClient
    from restante.app.client.profiles import select_profile
    from restante.app.hosts import roster
    from restante.app.mcp.stdio import serve

    if sys.__stdout__ is None:
        raise click.UsageError("Standard output is closed, so no answer could be read")
    if agents:
        profile = select_profile(roster.choose(agents.split(",")))
        frame.profile, frame.server = profile.name, frame.server or profile.server
    options = frame.client_options()
    options["implicit_owner"] = False
    asyncio.run(serve(AsyncClient(frame.server, **options), everything=everything))
