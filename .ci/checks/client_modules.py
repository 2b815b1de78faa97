"""Each module of the client distribution imports with nothing but its own dependencies."""

from importlib import import_module
from importlib.metadata import files

# These serve the commands of the server, or an extra.
NEED_MORE = (
    *("app.cli.admin.", "app.cli.backups", "app.cli.doctor.storage", "app.cli.enrolment"),
    *("app.cli.first_start", "app.cli.storage", "schema.generate.graphql"),
    *("app.client.asynchronous", "app.client.memory_tool", "app.mcp."),
)

for file in files("restante-client") or ():
    name = ".".join(file.with_suffix("").parts[1:]).removesuffix(".__init__")
    if file.suffix == ".py" and file.stem != "__main__" and not name.startswith(NEED_MORE):
        import_module(f"restante.{name}")
