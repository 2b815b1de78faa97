import click

from restante.app.cli import inputs
from restante.app.cli.frame import Frame, pass_frame
from restante.app.hosts.hook.dialects import DIALECTS


@click.command()
@click.argument("host", type=click.Choice(list(DIALECTS), case_sensitive=False))
@click.option("--config-dir", metavar="DIR", help="Where the profiles are. [MSG_CONFIG_DIR]")
@click.option("--wake", is_flag=True, help="Wait for news, and then wake the idle host.")
@pass_frame
def command(frame: Frame, host: str, config_dir: str | None, wake: bool) -> None:
    """Answer a host's event on standard input. `msg connect --write` has the host run this."""
    from restante.app.hosts.hook.command import serve

    options = {"--config-dir": config_dir, "--server": frame.server, "--as": frame.profile}
    code = serve(host, inputs.given(**options), "--wake" if wake else None)
    raise click.exceptions.Exit(code)
