import argparse
import os
import platform
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import uvloop

from tests.bench import suites
from tests.bench.lab import open_lab


async def run(names: list[str], everything: bool, quick: bool, folders: dict[str, Path]) -> None:
    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    for name in names:
        suite = import_module(f"tests.bench.suites.{name}")
        if everything or not getattr(suite, "SLOW", False):
            print(f"\n## {name}\n")
            async with open_lab(quick) as lab:
                await suite.run(lab, **{key: folders[key] for key in getattr(suite, "FOLDERS", ())})


known = [module.name for module in iter_modules(suites.__path__)]
parser = argparse.ArgumentParser("bench", description="Time Restante against baselines.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(known))
parser.add_argument("--all", action="store_true", help="also run the slow suites")
parser.add_argument("--quick", action="store_true", help="small sizes, to see that it works")
parser.add_argument("--locomo", type=Path, help="for recall: a folder of LoCoMo conversations")
parser.add_argument("--npm-docs", type=Path, help="for recall: docs/content of npm 11.19.1")
options = parser.parse_args()
if unknown := set(options.suites).difference(known):
    parser.error(f"no suite {', '.join(unknown)}; there are {', '.join(known)}")
everything = options.all or bool(options.suites)
uvloop.run(run(options.suites or known, everything, options.quick, vars(options)))
