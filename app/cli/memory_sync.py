"""`msg memory push`, `pull` and `sync`."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from restante.app.cli import exits
from restante.app.cli.frame import Frame, pass_frame
from restante.schema.core.errors import RestanteError

if TYPE_CHECKING:
    from restante.app.client.sync import Event, Ignored

_LISTED = 50  # of each action; conflicts are always listed in full
_WORDS = {"deleted_remote": "deleted there", "deleted_local": "deleted here"}

folder_argument = click.argument("folder", metavar="DIR")
collection_argument = click.argument("collection")
dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would happen.")
note_option = click.option("--note", metavar="TEXT", help="A remark for the history.")
delete_option = click.option(
    "--delete-folders", is_flag=True, help="Also delete the files of wiped or unmounted folders."
)
ignored_option = click.option("--show-ignored", is_flag=True, help="List what is ignored, and why.")


def _ignored_lines(ignored: "list[Ignored]", *, in_full: bool) -> Iterator[str]:
    there = [entry for entry in ignored if entry.on_server]
    listed = ignored if in_full else there[:_LISTED]
    for entry in listed:
        where = ", but is on the server" if entry.on_server else ""
        yield f"{'ignored':<13} {entry.path}: {entry.reason}{where}"
    if len(listed) < len(ignored):
        yield f"Skipped {len(ignored)} ignored. --show-ignored lists them."
    if there:
        yield (
            f"Ignored but on the server: {len(there)}. Its readers see them until they are "
            "deleted there. To sync one, put !NAME in .restanteignore."
        )


def _lines(report: dict[str, Any], *, show_ignored: bool) -> Iterator[str]:
    counts: Counter[str] = Counter()
    for event in report["events"]:
        word = _WORDS.get(event.action, event.action)
        counts[word] += 1
        if counts[word] <= _LISTED or word == "conflict" or report["dry_run"]:
            yield f"{word:<13} {event.path}" + (f": {event.detail}" if event.detail else "")
    yield from _ignored_lines(report["ignored"], in_full=show_ignored)
    summary = ", ".join(f"{count} {word}" for word, count in counts.items()) or "nothing to do"
    start = "Dry run at revision" if report["dry_run"] else "Revision"
    yield f"{start} {report['revision']}: {summary}."
    if counts["held"]:
        yield "To delete held files on the server, add --delete-folders. To get them back, pull."


class _Job:
    def __init__(
        self, frame: Frame, folder: str, collection: str, show_ignored: bool, **options: Any
    ) -> None:
        from restante.app.client.sync import FolderSync

        self.frame = frame
        self.sync = FolderSync(frame.client, folder, collection, **options)
        self._dry_run, self._show_ignored = options["dry_run"], show_ignored

    def show(self, events: "list[Event]") -> None:
        report = {"revision": self.sync.revision, "dry_run": self._dry_run, "events": events}
        lines = partial(_lines, show_ignored=self._show_ignored)
        self.frame.show(report | {"ignored": self.sync.ignored}, lines)

    def once(self, step: Callable[[], "list[Event]"]) -> None:
        try:
            events = step()
        except (RestanteError, OSError):
            if self.sync.events and not self.frame.json:  # what it did before it failed
                self.show(self.sync.events)
            raise
        self.show(events)
        if open_ends := {event.action for event in events if event.needs_attention}:
            raise click.exceptions.Exit(
                exits.FAILED if open_ends == {"refused"} else exits.CONFLICT
            )

    def watch(self, seconds: float) -> None:
        """Outlasts an outage or an unmounted folder, and says each thing only once."""
        said: set[Event] | None = None
        exposed: list[Ignored] = []
        trouble = None
        while True:
            try:
                self.sync.sync()
                trouble = None
            except (RestanteError, OSError) as error:
                passing = error.retryable if isinstance(error, RestanteError) else said is not None
                if not passing and getattr(error, "code", None) != "revision_conflict":
                    raise
                if trouble != str(error):
                    self.frame.note(f"msg: {(trouble := str(error))} Still watching.")
            news = [event for event in self.sync.events if event not in (said or ())]
            before = exposed
            if not trouble:
                exposed = [entry for entry in self.sync.ignored if entry.on_server]
            if news or (said is None and not trouble) or set(exposed).difference(before):
                self.show(news)
            said = {event for event in self.sync.events if event.needs_attention}
            time.sleep(seconds)


@click.command()
@folder_argument
@collection_argument
@dry_run_option
@ignored_option
@delete_option
@note_option
@pass_frame
def push(frame: Frame, /, **arguments: Any) -> None:
    """Send a folder's changes. The first push creates the collection."""
    job = _Job(frame, **arguments)
    job.once(job.sync.push)


@click.command()
@collection_argument
@folder_argument
@dry_run_option
@ignored_option
@pass_frame
def pull(frame: Frame, /, **arguments: Any) -> None:
    """Take a collection's changes into a folder, and keep the folder's own."""
    job = _Job(frame, **arguments)
    job.once(job.sync.pull)


@click.command()
@folder_argument
@collection_argument
@dry_run_option
@ignored_option
@delete_option
@note_option
@click.option("--watch", is_flag=True, help="Go on until stopped.")
@click.option(
    "--interval",
    type=click.FloatRange(0.01, 86400),
    default=2,
    metavar="SECONDS",
    help="The pause between rounds of --watch. [default: 2]",
)
@pass_frame
def sync(frame: Frame, /, watch: bool, interval: float, **arguments: Any) -> None:
    """Make a folder and a collection the same, merging changes from both.

    Where both changed one line, the folder's version is kept as NAME.conflict-….EXT and the exit
    code is 5.
    """
    if watch and (arguments["dry_run"] or arguments["delete_folders"]):
        raise click.UsageError("--dry-run and --delete-folders are for one run. Leave out --watch")
    job = _Job(frame, **arguments)
    if watch:
        job.watch(interval)
    job.once(job.sync.sync)
