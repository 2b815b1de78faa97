from pathlib import Path
from typing import Any

import click

from restante.app.cli import inputs, memory_sync, terminal, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.terminal import quote, table

collection_argument = click.argument("collection")
revision_option = click.option(
    "--revision", type=int, metavar="N", help="An earlier revision. [default: the newest]"
)


@click.group(commands=[memory_sync.push, memory_sync.pull, memory_sync.sync])
def command() -> None:
    """Keep versioned memory, and sync it with a folder.

    COLLECTION is the name of one of yours, or a path such as @bob/memory/notes.
    """


def _items(count: int) -> str:
    return "1 item" if count == 1 else f"{count} items"


def _all(frame: Frame, operation: str, **arguments: Any) -> views.Data:
    """A list's last page, with the items of all its pages."""
    from restante.app.client.sync.remote import pages

    found = list(pages(frame.client, operation, **arguments))
    return found[-1] | {"items": [item for page in found for item in page["items"]]}


@command.command("list")
@pass_frame
def list_all(frame: Frame) -> None:
    """List your collections and those shared with you."""

    def row(found: views.Data) -> tuple[object, ...]:
        counts = f"revision {found['revision']}", _items(found["item_count"])
        return found["path"], found["access"], *counts, found["description"] or ""

    empty = ["No collections. `msg memory push DIR NAME` makes one."]
    frame.show(_all(frame, "memory.list"), lambda page: table(map(row, page["items"])) or empty)


def _item(frame: Frame, collection: str, path: str, revision: int | None) -> views.Data:
    from restante.schema.core.errors import NOT_FOUND, quoted

    selection = {"collection": collection, "paths": [path], "revision": revision}
    page = frame.call("memory.read", selection)
    if not page["items"]:
        raise NOT_FOUND(f"Revision {page['revision']} has no item {quoted(path)}.")
    item: views.Data = page["items"][0]
    return item


@command.command()
@collection_argument
@click.argument("path", required=False)
@revision_option
@pass_frame
def show(frame: Frame, collection: str, path: str | None, revision: int | None) -> None:
    """List a collection's items or, given a PATH, print that item byte for byte."""
    if path is None:
        listing = _all(
            frame, "memory.read", collection=collection, revision=revision, names_only=True
        )
        rows = [(item["size"], item["path"]) for item in listing["items"]]
        frame.show(listing, lambda page: table(rows) or [f"Revision {page['revision']} is empty."])
        return
    item = _item(frame, collection, path, revision)
    if frame.json:
        frame.show(item)
    elif item["file"]:
        _print_file(frame, item)
    else:
        terminal.print_exactly(item["text"])


command.add_command(show, "cat")


def _print_file(frame: Frame, item: views.Data) -> None:
    import shutil
    import sys
    from tempfile import TemporaryDirectory

    from restante.app.client.sync.remote import save_item

    if sys.stdout.isatty():
        raise click.UsageError("This item is large or not text. Redirect it to a file")
    with TemporaryDirectory() as scratch:
        save_item(frame.client, item, file := Path(scratch, "item"))
        with file.open("rb") as opened:
            shutil.copyfileobj(opened, sys.stdout.buffer)


def _revision(found: views.Data) -> list[str]:
    counts = [f"{found[kind]} {kind}" for kind in ("added", "modified", "deleted") if found[kind]]
    return [
        f"revision {found['revision']} by @{found['author']['handle']}, "
        f"{views.moment(found['created_at'])}: {', '.join(counts) or 'created'}",
        *(quote(found["note"], "note") if found["note"] else ()),
    ]


@command.command()
@collection_argument
@click.argument("path", required=False)
@inputs.page_options
@pass_frame
def history(frame: Frame, /, **arguments: Any) -> None:
    """List the revisions, newest first: all, or those that changed PATH."""
    page = frame.call("memory.history", arguments)
    frame.show(page, lambda page: views.page(page, _revision, "No revision has this path."))


@command.command()
@collection_argument
@click.argument("from_revision", metavar="[FROM]", type=int, required=False)
@click.argument("to_revision", metavar="[TO]", type=int, required=False)
@click.option("--names", is_flag=True, help="Only say which items differ.")
@pass_frame
def diff(frame: Frame, /, collection: str, names: bool, **revisions: int | None) -> None:
    """Show what changed from one revision to another. By default, what the newest changed."""
    changes = _all(frame, "memory.diff", collection=collection, **revisions)
    changes["items"].sort(key=lambda change: change["path"])
    if frame.json or not changes["items"]:
        frame.show(changes, lambda _: ["No differences."])
        return
    for change in changes["items"]:
        terminal.print_lines([f"{change['change']} {change['path']}"])
        if not names:
            texts = [
                _item(frame, collection, change["path"], changes[revision])["text"]
                if digest
                else ""
                for revision, digest in [
                    ("from_revision", change["old_digest"]),
                    ("to_revision", change["new_digest"]),
                ]
            ]
            terminal.print_lines(_changed_lines(*texts))


def _changed_lines(old: str | None, new: str | None) -> list[str]:
    from difflib import unified_diff
    from io import StringIO

    if old is None or new is None:
        return ["  (large, or not text)"]
    _, _, *lines = [*unified_diff(StringIO(old).readlines(), StringIO(new).readlines())] or ["", ""]
    return ["  " + line.removesuffix("\n").replace("\t", "    ") for line in lines]


@command.command()
@collection_argument
@click.argument("revision", type=int)
@click.argument("paths", nargs=-1)
@pass_frame
def restore(frame: Frame, collection: str, revision: int, paths: tuple[str, ...]) -> None:
    """Bring back REVISION, or some of its items and folders, as a new revision.

    A folder becomes as it was: items that it has gained since are deleted.
    """
    head = frame.call("memory.get", {"collection": collection})
    arguments = {
        "collection": head["id"],
        "revision": revision,
        "paths": list(paths) or None,
        "expected_revision": head["revision"],
    }
    result = frame.call("memory.restore", arguments)
    if result["changed"]:
        outcome = f"Restored as revision {result['revision']}."
    else:
        outcome = f"Nothing differs from revision {revision}."
    frame.show(result, lambda _: [outcome])


@command.command()
@collection_argument
@click.argument("who", required=False)
@click.argument("access", type=click.Choice(["read", "write", "none"], False), default="read")
@pass_frame
def share(frame: Frame, collection: str, who: str | None, access: str) -> None:
    """Let WHO read or write a collection, and list who may.

    WHO is a handle, or '*' for the whole space. ACCESS is read unless given; none takes it back.
    """
    id = frame.call("memory.get", {"collection": collection})["id"]
    if who:
        frame.call("grant.set", {"id": id, "to": who, "access": access})
    grants = _all(frame, "grant.list", id=id)
    rows = [
        (f"@{grant['grantee']['handle']}" if grant["grantee"] else "everyone", grant["access"])
        for grant in grants["items"]
    ]
    frame.show(grants, lambda _: table(rows) or ["It is shared with nobody."])


@command.command()
@collection_argument
@click.argument("archive", type=click.Path(path_type=Path))
@revision_option
@pass_frame
def export(frame: Frame, collection: str, archive: Path, revision: int | None) -> None:
    """Save a collection as a .zip, .tar or .tar.gz file."""
    from restante.app.client import sync

    summary = sync.export(frame.client, collection, archive, revision)
    result = {
        "archive": str(archive),
        "revision": summary["revision"],
        "items": len(summary["items"]),
    }
    frame.show(
        result,
        lambda _: [
            f"Saved {_items(len(summary['items']))} of revision {result['revision']} to {archive}."
        ],
    )
