"""The `msg` command. Each module in `commands/` is one command, imported only when it runs."""

import gc
import sys
from typing import NoReturn

from restante.app.cli import early


def main() -> NoReturn:
    code = early.run(sys.argv[1:])
    if code is None:
        from restante.app.cli.root import run

        code = run(sys.argv[1:])
    gc.freeze()  # The collections at exit would take a seventh of a short command's time.
    sys.exit(code)
