"""The `msg` command. Each module in `commands/` is one command, imported only when it runs."""

import sys
from typing import NoReturn

from restante.app.cli import early


def main() -> NoReturn:
    code = early.run(sys.argv[1:])
    if code is None:
        from restante.app.cli.root import run

        code = run(sys.argv[1:])
    sys.exit(code)
