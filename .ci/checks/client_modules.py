"""Each module of the client distribution imports with nothing but its own dependencies."""

import tomllib
from importlib import import_module
from importlib.metadata import files
from itertools import chain
from pathlib import Path

# These serve the commands of the server, or an extra.
NEED_MORE = (
    *("app.cli.admin.", "app.cli.backups", "app.cli.doctor.storage", "app.cli.enrolment"),
    *("app.cli.erasing", "app.cli.first_start", "app.cli.storage", "schema.generate.graphql"),
    *("app.client.asynchronous", "app.client.memory_tool", "app.mcp."),
)

# With the same bounds, the lock file and the check of the lowest versions hold for the client too.
full, client = (
    tomllib.loads((Path(__file__).parents[2] / folder / "pyproject.toml").read_text())["project"]
    for folder in (".", "client")
)
for requirement in chain(client["dependencies"], *client["optional-dependencies"].values()):
    assert requirement in full["dependencies"], f"pyproject.toml does not have {requirement}"

for file in files("restante-client"):
    name = ".".join(file.with_suffix("").parts).removesuffix(".__init__")
    if file.suffix != ".py" or file.stem == "__main__":
        continue
    if not name.removeprefix("restante.").startswith(NEED_MORE):
        import_module(name)
