import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from restante.app.cli import exits, terminal
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.s3_options import s3_options
from restante.schema.core.errors import RestanteError

if TYPE_CHECKING:
    from restante.app.server.settings import Settings
    from restante.storage.backup.store import Store


def _plan_lines(plan: dict[str, Any]) -> Iterator[str]:
    yield "This empties, for good:" if plan["items"] else "It holds no items."
    yield from terminal.table(
        ("", item["type"], item["path"], f"{item['versions']} revisions" * (item["versions"] > 1))
        for item in plan["items"]
    )


def _ask(frame: Frame, plan: dict[str, Any]) -> None:
    terminal.print_lines(_plan_lines(plan), error=True)
    click.echo("Purge? [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline()
    if not answer.endswith("\n"):
        frame.note("")
    if answer.strip().lower() not in ("y", "yes"):
        raise RestanteError("not_confirmed", "Nothing was purged. Answer y, or add --yes.")


def _outcome_lines(data: dict[str, Any]) -> Iterator[str]:
    yield (
        "Emptied: {resources}. Blobs deleted: {blobs}. Stored results rewritten: {results}."
    ).format(**data)
    if data["type"] == "repository":
        yield "It is now archived. Servers elsewhere drop their copies within five minutes."
    if not data["rewritten"]:
        yield (
            "PostgreSQL's files still hold the old rows. To remove them, run this again without "
            "--no-rewrite, while no backup or other long transaction is running."
        )
    elif not data["log_overwritten"]:
        yield "PostgreSQL's write-ahead log holds the old rows until it is reused."
    yield "Earlier backups and readers' own copies still hold it, so revoke the secret too."


@click.command()
@click.argument("id")
@click.option("--item", metavar="PATH", help="In a collection: only this item, with its history.")
@click.option("--keep-attachments", is_flag=True, help="Spare a message's or post's files.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--no-rewrite", is_flag=True, help="Leave old rows in PostgreSQL's files for now.")
@s3_options
@pass_frame
def command(
    frame: Frame,
    /,
    id: str,
    item: str | None,
    keep_attachments: bool,
    dry_run: bool,
    yes: bool,
    no_rewrite: bool,
    **flags: Any,
) -> None:
    """Remove a leaked secret for good.

    ID is a message, post, file, collection, repository or job, by its id or whole path.
    Its history goes too, and whatever holds the same bytes.
    Requests wait while PostgreSQL's tables are rewritten.
    """
    from restante.app.cli.backups import with_store
    from restante.app.cli.erasing import deleting_blobs, rewrite_files
    from restante.app.cli.storage import call_root
    from restante.app.server.runtime import open_executor

    arguments = {"id": id, "item": item, "keep_attachments": keep_attachments}

    async def plan(store: "Store", settings: "Settings") -> dict[str, Any]:
        await store.require_used()
        async with open_executor(settings, claim_blobs=False) as executor:
            return await call_root(executor, "root.purge_plan", **arguments)

    async def purge(store: "Store", settings: "Settings") -> dict[str, Any]:
        await store.require_used()
        async with open_executor(settings) as executor, deleting_blobs(frame, executor):
            data = await call_root(executor, "root.purge", **arguments)
        if data["type"] == "repository":  # any process may evict any copy at any time
            for copy in settings.git_folder.glob("packs/*"):
                copy.unlink(missing_ok=True)
        return data | await rewrite_files(store, settings, not no_rewrite)

    if dry_run:
        frame.show(with_store(frame, flags, plan), _plan_lines)
        return
    if not yes:
        _ask(frame, with_store(frame, flags, plan))
    frame.show(outcome := with_store(frame, flags, purge), _outcome_lines)
    if not (no_rewrite or outcome["rewritten"]):
        raise click.exceptions.Exit(exits.RETRY)
