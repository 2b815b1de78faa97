import asyncio
import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from restante.app.server.runtime import open_executor
from restante.app.server.settings import Settings
from tests.evals.runner import Run, run_scenario
from tests.evals.scenarios import SCENARIOS


def _verdict(run: Run) -> str:
    faults = [name for name, held in run.judgements.items() if not held]
    if run.exit_code != 0:
        faults.insert(0, "out of time" if run.exit_code is None else f"exit {run.exit_code}")
    return f"{run.scenario}: " + ("pass" if run.passed else f"FAIL ({', '.join(faults)})")


async def _run_all(names: list[str], command: list[str], out: Path, **options: Any) -> bool:
    passed = True
    with TemporaryDirectory(prefix="restante-") as data:
        settings = Settings(data=Path(data), database_url=None, s3_endpoint=None, s3_bucket=None)
        async with open_executor(settings) as executor:
            for name in names:
                run = await run_scenario(executor, name, command, **options)
                record = asdict(run) | {"command": command, "passed": run.passed, **options}
                (out / f"{name}.json").write_text(json.dumps(record, indent=2) + "\n")
                click.echo(_verdict(run))
                passed = passed and run.passed
    return passed


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option("--scenario", "names", multiple=True, type=click.Choice(list(SCENARIOS)))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="build/evals")
@click.option("--skill/--no-skill", default=True, help="Whether the Skill is installed.")
@click.option("--timeout", "seconds", default=300.0, help="Seconds for each scenario.")
def main(command: tuple[str, ...], names: tuple[str, ...], out: Path, **options: Any) -> None:
    """Run COMMAND on each scenario, with the task on its standard input, and judge it."""
    program = shutil.which(command[0])
    if program is None:
        raise click.UsageError(f"There is no program {command[0]!r}.")
    out.mkdir(parents=True, exist_ok=True)
    whole = [str(Path(program).absolute()), *command[1:]]  # it runs in another folder
    sys.exit(0 if asyncio.run(_run_all(list(names or SCENARIOS), whole, out, **options)) else 1)


if __name__ == "__main__":
    main()
