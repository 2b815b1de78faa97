from collections.abc import Iterator
from typing import Any

import click

from restante.app.cli.frame import Frame, pass_frame


def _lines(data: dict[str, Any]) -> Iterator[str]:
    workers = ", ".join(data["workers"])
    if data["tables"]:
        yield f"Spread {len(data['tables'])} tables over the workers {workers}."
    else:
        yield f"The spaces are already spread over the workers {workers}."


@click.command()
@click.option(
    "--shards",
    type=click.IntRange(1, 1024),
    default=32,
    show_default=True,
    help="Groups of spaces. Citus moves a group as one, so have several for each worker.",
)
@pass_frame
def command(frame: Frame, /, shards: int) -> None:
    """Spread the spaces over the workers of a Citus cluster.

    Give the coordinator as the database. It happens whole or not at all, and requests wait for it.
    """
    from restante.app.cli.backups import with_store
    from restante.app.server.settings import Settings
    from restante.storage.backup.store import Store
    from restante.storage.postgres import citus
    from restante.storage.postgres.migrate import migrate_on

    async def distribute(store: Store, _: Settings) -> dict[str, Any]:
        workers = await citus.require_workers(store.connection)
        await migrate_on(store.connection)
        return {"workers": workers, "tables": await citus.distribute(store.connection, shards)}

    frame.show(with_store(frame, {}, distribute), _lines)
