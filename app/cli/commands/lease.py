import os
import sys
from collections.abc import Iterator

import click

from restante.app.cli import exits, inputs, mail, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.terminal import quote
from restante.app.cli.worktree import WorkTrees, held_paths, is_bare_name, listed_paths
from restante.schema.core.errors import quoted

ttl_option = mail.time_option("--ttl", help="How long it lasts, as in 90s or 2h. [default: 15m]")
top_option = click.option(
    "--from-top", is_flag=True, help="Relative paths start at the work tree's top, not here."
)


def _my_subject(frame: Frame) -> str:
    """From a call that a ceiling of `lease.*` allows."""
    result = frame.request("lease.list", {"limit": 1})
    result.unwrap()
    return str(result.envelope["subject"])


@click.group()
def command() -> None:
    """Reserve names and paths, so that others keep off them."""


@command.command()
@click.argument("patterns", nargs=-1, required=True, metavar="PATTERN...")
@click.option("--shared", is_flag=True, help="Other shared leases may overlap it.")
@ttl_option
@click.option("--reason", help="What it is for.")
@click.option("--wait", type=float, metavar="SECONDS", help="Wait for it, up to 50 seconds.")
@click.option("--task", callback=inputs.not_empty, help="A task you hold. It ends with that claim.")
@top_option
@inputs.request_id_option
@pass_frame
def acquire(
    frame: Frame,
    patterns: tuple[str, ...],
    shared: bool,
    ttl: int | None,
    reason: str | None,
    wait: float | None,
    task: str | None,
    from_top: bool,
    request_id: str | None,
) -> None:
    """Take a lease on all the names, paths and globs, or on none.

    \b
      msg lease acquire src/api/ '**/*.sql' --reason "New schema"
      msg lease acquire deploy:prod --ttl 5m
    """
    trees = WorkTrees()
    spelt = [trees.pattern(pattern, from_top=from_top) for pattern in patterns]
    if None in spelt:
        outside = quoted(patterns[spelt.index(None)])
        raise click.UsageError(f"{outside} is in no Git work tree, nor below this folder")
    mode = "shared" if shared else "exclusive"
    arguments = {
        "patterns": spelt,
        "mode": mode,
        "seconds": ttl,
        "reason": reason,
        "wait": wait,
        "task": task,
    }
    frame.show(frame.call("lease.acquire", arguments, request_id=request_id), views.lease)


@command.command()
@click.argument("lease")
@ttl_option
@inputs.request_id_option
@pass_frame
def renew(frame: Frame, lease: str, ttl: int | None, request_id: str | None) -> None:
    """Extend a lease that has not ended."""
    arguments = {"id": lease, "seconds": ttl}
    frame.show(frame.call("lease.renew", arguments, request_id=request_id), views.lease)


@command.command()
@click.argument("lease")
@inputs.request_id_option
@pass_frame
def release(frame: Frame, lease: str, request_id: str | None) -> None:
    """End a lease."""
    ended = frame.call("lease.release", {"id": lease}, request_id=request_id)
    frame.show(ended, lambda ended: [f"Released {ended['id']}."])


@command.command("list")
@click.option("--holder", metavar="NAME", callback=inputs.not_empty, help="Only this subject's.")
@pass_frame
def list_all(frame: Frame, holder: str | None) -> None:
    """List the space's leases, oldest first."""
    page = mail.whole_list(frame, "lease.list", holder=holder)
    frame.show(page, lambda page: views.page(page, views.lease, "No leases."))


def _spellings(paths: list[str], from_top: bool) -> Iterator[tuple[str, bool]]:
    """Each with whether the disk shows that it is no folder."""
    trees = WorkTrees()
    for path in paths:
        if is_bare_name(path):  # it may equally be a file that does not exist yet
            yield path, False
        if spelt := trees.spell(path, from_top=from_top):
            is_file = os.path.isfile(path) or (os.path.isabs(path) and not os.path.isdir(path))
            yield f"{spelt}**" if spelt.endswith("/") else spelt, is_file


def _held_lines(answer: views.Data) -> Iterator[str]:
    by_lease: dict[str, list[views.Data]] = {}
    for held in answer["held"]:
        by_lease.setdefault(held["lease"]["id"], []).append(held)
    for group in by_lease.values():
        yield from views.lease(group[0]["lease"])
        for held in group:
            yield from quote(held["path"], "covers")


@command.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@top_option
@pass_frame
def check(frame: Frame, paths: tuple[str, ...], from_top: bool) -> None:
    """Exit with 5, and name the holders, if another subject's lease covers any PATH.

    Without PATH, or with `-`, the paths come from standard input, one to a line or with NUL
    between them.

    \b
      git diff --cached --name-only --no-renames -z | msg lease check --from-top
    """
    names = [path for path in paths if path not in ("-", "")]
    if not paths or "-" in paths:
        if not paths and sys.stdin.isatty():
            raise click.UsageError("Name the paths, or pipe them in")
        names += listed_paths(sys.stdin.buffer.read())
    # Matching here takes the same few requests for any number of paths, of any length.
    me = _my_subject(frame)
    leases = mail.whole_list(frame, "lease.list")["items"]
    others = [lease for lease in leases if lease["holder"]["id"] != me]
    held = list(held_paths(dict(_spellings(names, from_top)), others)) if others else []
    frame.show({"held": held}, _held_lines)
    if held:
        raise click.exceptions.Exit(exits.CONFLICT)
