"""Each target gets a process of its own, since atheris ends one without any clean-up."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PARSERS = ("packet", "url", "cursor", "glob", "search", "document")
SCHEMAS = ("openapi", "graphql")


def fuzz_parser(name: str, seconds: int, corpus: Path) -> None:
    import atheris

    with atheris.instrument_imports(
        include=["restante", "graphql"] if name == "document" else ["restante"]
    ):
        from tests.chaos.fuzz.parsers import TARGETS

        target, seeds = TARGETS[name]
        corpus.mkdir()
        for number, seed in enumerate(seeds()):
            (corpus / str(number)).write_bytes(seed)
            target(seed)  # loads what is imported on first use
    flags = [f"-max_total_time={seconds}", "-timeout=20", "-max_len=4096", "-verbosity=0"]
    flags += ["-print_final_stats=1", f"-artifact_prefix={tempfile.gettempdir()}/restante-{name}-"]
    atheris.Setup([name, str(corpus), *flags], target)
    atheris.Fuzz()


def fuzz_schema(name: str, seconds: int) -> int:
    from tests.chaos.fuzz import parsers, schemas

    return {"openapi": schemas.openapi, "graphql": schemas.graphql}[name](parsers.world(), seconds)


def fuzz_each(names: list[str], seconds: int) -> list[str]:
    """Gives the targets that failed."""
    from restante.storage.embedded import embedded_postgres

    failed = []
    clean = {name: value for name, value in os.environ.items() if not name.startswith("MSG_")}
    clean["MSG_EMBEDDING_MODEL"] = "none"
    with tempfile.TemporaryDirectory() as folder, embedded_postgres(Path(folder)) as url:
        for name in names:
            print(f"==> {name}", flush=True)
            command = ["-m", "tests.chaos.fuzz", name, f"--seconds={seconds}", f"--inside={folder}"]
            environment = clean | {"MSG_DATABASE_URL": url, "MSG_DATA": folder}
            if subprocess.run([sys.executable, *command], env=environment).returncode:
                failed.append(name)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.chaos.fuzz")
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(PARSERS + SCHEMAS)}")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.targets) - {*PARSERS, *SCHEMAS}:
        parser.error(f"there is no target {unknown.pop()}")
    if options.inside:
        [name] = options.targets
        if name in SCHEMAS:
            return min(fuzz_schema(name, options.seconds), 1)
        fuzz_parser(name, options.seconds, options.inside / f"corpus-{name}")
        return 0
    failed = fuzz_each(options.targets or [*PARSERS, *SCHEMAS], options.seconds)
    print(f"Findings in: {', '.join(failed)}" if failed else "No findings.")
    return 1 if failed else 0


sys.exit(main())
