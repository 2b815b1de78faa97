from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from restante.app.cli import inputs, terminal
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.s3_options import s3_options

if TYPE_CHECKING:
    from restante.app.server.settings import Settings


def _outcome_lines(data: dict[str, Any]) -> Iterator[str]:
    from restante.app.cli.backups import describe
    from restante.resolvers.admin.ledger_replay import SCRUB_ADVICE, UNMATCHED_SCRUB

    yield f"Restored {describe(data)}."
    applied = dict(data["applied"])
    if applied.pop(UNMATCHED_SCRUB, 0):
        yield SCRUB_ADVICE
    counts = [f"{kind.replace('_', ' ')}: {count}" for kind, count in applied.items()]
    if counts:
        yield f"Applied again from the ledger: {', '.join(counts)}."
    else:
        yield "No later revocation or purge is on record here. If there were any, repeat them."
    yield "These can get in. Before you serve, end what should not with `msg admin revoke`:"
    yield from terminal.table(
        ("", row["subject"], row["role"], f"grants: {row['grants']}", " ".join(row["credentials"]))
        for row in data["live"]
    )


def _emptying(settings: "Settings") -> str:
    if settings.database_url:
        return "Name a new database, or stop its servers, drop it and create it again."
    return f"Name a new folder with --data, or stop the server and move {settings.data} away."


@click.command()
@click.argument("path", metavar="DIR", type=click.Path(), callback=inputs.not_empty)
@click.option("--check", is_flag=True, help="Only check the backup's digests.")
@click.option(
    "--take-over", is_flag=True, help="Use the blob store of the server that it replaces."
)
@s3_options
@pass_frame
def command(frame: Frame, /, path: str, check: bool, take_over: bool, **flags: Any) -> None:
    """Restore a backup into an empty data folder, or an empty database and bucket.

    If it is interrupted, run it again.
    """
    from restante.app.cli.backups import backup_errors, describe, summary, with_store
    from restante.app.cli.erasing import rewrite_files
    from restante.app.server.runtime import open_executor
    from restante.resolvers.admin.ledger_replay import apply_lost, live_subjects
    from restante.resolvers.files.cleanup import clean_up
    from restante.resolvers.search.indexer import index_the_feed
    from restante.storage.backup.folder import BackupFolder
    from restante.storage.backup.restore import check_level, restore_backup
    from restante.storage.backup.store import Store

    folder = BackupFolder(Path(path).expanduser())
    with backup_errors():
        check_level(manifest := folder.check())
    if check:
        frame.show(summary(folder, manifest), lambda data: [f"It is whole: {describe(data)}."])
        return

    async def restore(store: Store, settings: "Settings") -> dict[str, Any]:
        for table in await restore_backup(
            store, folder, manifest, _emptying(settings), take_over=take_over
        ):
            frame.note(f"msg: The table {table} is not Restante's, and was left out.")
        async with open_executor(settings) as executor:
            applied, _ = await apply_lost(executor)
            removed = bool(applied["purge"] or applied["scrub"])
            while removed and await clean_up(executor):
                pass
            while await index_the_feed(executor):  # so that the first search is not behind
                pass
            live = await live_subjects(executor)
        await rewrite_files(store, settings, removed)
        return {"applied": dict(applied), "live": live}

    outcome = with_store(frame, flags, restore, create=True)
    frame.show(summary(folder, manifest) | outcome, _outcome_lines)
