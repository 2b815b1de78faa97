import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from restante.app.cli import exits, inputs, terminal
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.s3_options import s3_options

if TYPE_CHECKING:
    from restante.app.server.settings import Settings
    from restante.storage.backup.store import Store


def _read_text() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("The text", hide_input=True, err=True)).strip()
    return inputs.read_body(None).removeprefix("\ufeff").strip()


def _table(places: list[dict[str, Any]]) -> Iterator[str]:
    yield from terminal.table(
        ("", each["path"], each["what"], f"{each['count']} rows" * (each["count"] > 1))
        for each in places
    )


def _lines(data: dict[str, Any]) -> Iterator[str]:
    places = data["places"]
    if not places:
        yield "The text is stored nowhere."
    if replaceable := [each for each in places if not each["left"]]:
        yield "Replaced in:" if data["replaced"] else "It is in:"
        yield from _table(replaceable)
    for reason in dict.fromkeys(each["left"] for each in places if each["left"]):
        yield f"Not replaceable. {reason}"
        yield from _table([each for each in places if each["left"] == reason])
    if not data["replaced"]:
        yield from ["Nothing was changed. To replace it, add --yes."] * bool(replaceable)
        return
    if not data["rewritten"]:
        yield (
            "PostgreSQL's files may hold old rows until it reuses their room. To remove them now, "
            "add --rewrite, while no backup or other long transaction is running."
        )
    elif not data["log_overwritten"]:
        yield "PostgreSQL's write-ahead log holds the old rows until it is reused."
    yield "Earlier backups and readers' own copies still hold it, so revoke the secret too."


@click.command()
@click.option("--yes", is_flag=True, help="Replace it. Without this, only show where it is.")
@click.option(
    "--rewrite", is_flag=True, help="Also rewrite PostgreSQL's files. Requests wait meanwhile."
)
@s3_options
@pass_frame
def command(frame: Frame, /, yes: bool, rewrite: bool, **flags: Any) -> None:
    """Replace a leaked text wherever it is stored.

    The text comes from standard input, so that no history or list of processes has it.

    \b
      msg admin scrub < key.txt
      msg admin scrub --yes < key.txt
    """
    from restante.app.cli.backups import with_store
    from restante.app.cli.erasing import deleting_blobs, rewrite_files
    from restante.app.server.runtime import open_executor
    from restante.resolvers.admin.scrub.run import scrub

    if rewrite and not yes:
        raise click.UsageError("--rewrite needs --yes")
    text = _read_text()

    async def run(store: "Store", settings: "Settings") -> dict[str, Any]:
        await store.require_used()
        async with open_executor(settings, claim_blobs=yes) as executor:
            if not yes:
                return {"places": await scrub(executor, text, dry_run=True), "replaced": False}
            async with deleting_blobs(frame, executor):
                places = await scrub(executor, text, dry_run=False)
        return {"places": places, "replaced": True, **await rewrite_files(store, settings, rewrite)}

    frame.show(outcome := with_store(frame, flags, run), _lines)
    if rewrite and not outcome["rewritten"]:
        raise click.exceptions.Exit(exits.RETRY)
