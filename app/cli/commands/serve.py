from functools import partial
from typing import Any

import click

from restante.app.cli import inputs
from restante.app.cli.frame import Frame, pass_frame

LOCAL = True
NEEDS_SERVER = True


@click.command()
@click.option(
    "--data", metavar="DIR", type=click.Path(), callback=inputs.not_empty, help=inputs.DATA_HELP
)
@click.option(
    "--host", callback=inputs.not_empty, help="The address to listen on. [default: 127.0.0.1]"
)
@click.option("--port", type=int, help="0 picks a free one. [default: 8787]")
@click.option("--public-url", metavar="URL", help="How clients on other machines reach it.")
@click.option(
    "--trusted-proxies", metavar="ADDRESSES", help="Whose X-Forwarded-For to believe, with commas."
)
@click.option("--database-url", metavar="URL", callback=inputs.not_empty, help=inputs.DATABASE_HELP)
@click.option("--workers", type=int, help="How many processes serve requests. [default: 1]")
@click.option("--rate-limit", type=int, help="Writes a second by one subject; 0 for no limit.")
@click.option("--s3-endpoint", metavar="URL", help="Keep blobs in S3, not in the data folder.")
@click.option("--s3-bucket", metavar="NAME", help="The S3 bucket. [default: restante]")
@click.option("--metrics-port", type=int, help="Serve Prometheus metrics on this loopback port.")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    help="[default: text]",
)
@click.option("--log-requests", is_flag=True, default=None, help="Log every request.")
@pass_frame
def command(frame: Frame, /, **flags: Any) -> None:
    """Run the server until Ctrl-C.

    The first start creates /main and its owner. Each option is also MSG_<NAME> in the environment.
    """
    from restante.app.cli.first_start import welcome
    from restante.app.cli.storage import load_settings
    from restante.app.server.workers import serve

    settings = load_settings(**flags)
    serve(settings, partial(welcome, frame, settings))
