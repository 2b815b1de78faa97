import click

from restante.app.cli import inputs
from restante.app.cli.loader import PackageGroup, shared_option

LOCAL = True
NEEDS_SERVER = True

command = PackageGroup(
    "admin",
    "restante.app.cli.admin",
    params=[
        shared_option("--data", metavar="DIR", type=click.Path(), help=inputs.DATA_HELP),
        shared_option("--database-url", metavar="URL", help=inputs.DATABASE_HELP),
    ],
    help="Manage spaces, agents and credentials.\n\n"
    "It opens the server's storage itself, so it works whether or not the server runs.",
)
