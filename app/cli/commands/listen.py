import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from restante.app.cli import exits, inputs, mail
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.terminal import table
from restante.schema.core.errors import RestanteError

if TYPE_CHECKING:
    from restante.app.client.consumer.engine import Engine, EngineOptions

_REMEDY = "msg: `msg listen --retry ITEM` tries an item again, and `--done ITEM` closes it."


def _default_stem(frame: Frame, consumer: str) -> Path:
    from restante.app.client.consumer.engine import identify
    from restante.app.client.files_download import local_name
    from restante.app.client.profiles import private_folder

    profile = frame.client.profile
    subject = profile.subject if profile else identify(frame.client, consumer)
    return private_folder("listen") / local_name(f"{subject}-{consumer}")


def _open(frame: Frame, state: Path | None, consumer: str, pool: bool, **own: Any) -> "Engine":
    from restante.app.client.consumer import Consumer, PoolWorker
    from restante.app.client.consumer.journal import STATE_IN_USE

    options: EngineOptions = {"consumer": consumer, "report": lambda s: frame.note(f"msg: {s}")}
    kind = PoolWorker if pool else Consumer
    if state or not pool:
        path = state or f"{_default_stem(frame, consumer)}.sqlite"
        return kind(frame.client, path, **own, **options)
    stem, numbers = _default_stem(frame, consumer), count(1)
    while True:  # each worker takes the first file that is free, with whatever is left in it
        try:
            return kind(frame.client, f"{stem}@{next(numbers)}.sqlite", **own, **options)
        except RestanteError as error:
            if error.code != STATE_IN_USE:
                raise


def _environment(frame: Frame) -> dict[str, str]:
    """`msg` within the command acts as the listener does."""
    environment = os.environ | {"MSG_SERVER": frame.client.server}
    if profile := frame.client.profile:
        environment["MSG_AS"] = profile.name
        environment.pop("MSG_TOKEN", None)
    return environment


@contextmanager
def _stopping_on_signals(frame: Frame, engine: "Engine") -> Iterator[None]:
    def stop(number: int, _: object) -> None:
        if not engine.busy:
            raise click.exceptions.Exit(exits.OK)
        if engine.stopping:
            raise KeyboardInterrupt
        engine.stop()
        frame.note("msg: Stopping after this item. A second signal ends its command.")

    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _show_queue(frame: Frame, engine: "Engine") -> None:
    fields = ("item_id", "state", "attempts", "reason")
    items = [{name: getattr(entry, name) for name in fields} for entry in engine.entries()]
    rows = [(item["item_id"], item["state"], item["reason"] or "") for item in items]
    frame.show({"items": items}, lambda _: table(rows) or ["The local queue is empty."])


@click.command()
@click.option(
    "--exec", "line", metavar="CMD", callback=inputs.not_empty, help="A shell command to run."
)
@click.option("--body", is_flag=True, help="Give CMD only the text, not the item as JSON.")
@click.option("--reply", is_flag=True, help="Send CMD's output to a message's sender.")
@mail.time_option("--timeout", help="End CMD after this long, as in 90s or 2h.")
@click.option(
    "--attempts", type=click.IntRange(1), help="How often CMD may fail for an item. [default: 1]"
)
@click.option("--pool", is_flag=True, help="Share the items with other listeners, by claims.")
@mail.time_option("--ttl", help="With --pool: how long a dead worker keeps its item. [default: 1m]")
@click.option("--once", is_flag=True, help="Exit when there is nothing to do.")
@inputs.consumer_option
@click.option(
    "--state", type=click.Path(dir_okay=False, path_type=Path), help="The local SQLite file."
)
@click.option("--status", is_flag=True, help="Show the local queue.")
@inputs.list_option("--retry", metavar="ITEMS", help="Try these stuck items again.")
@inputs.list_option("--done", metavar="ITEMS", help="Mark these processed without running CMD.")
@pass_frame
def command(frame: Frame, /, line: str | None, pool: bool, once: bool, **options: Any) -> None:
    """Run a command for each pending item, and mark it processed if the command succeeds.

    The item is JSON on standard input, and MSG_ITEM_* variables describe it. After a crash, an
    item whose command had begun is reported and waits for --retry or --done.

    \b
      msg listen --exec ./handle.sh
      msg listen --exec 'wc -w' --body --reply --pool
    """
    from restante.app.cli.shell_handler import ShellHandler

    retries, closings = options["retry"] or [], options["done"] or []
    if not (line or options["status"] or retries or closings):
        raise click.UsageError("Give a command with --exec, or --status, --retry or --done")
    if options["attempts" if pool else "ttl"] is not None:
        raise click.UsageError("--ttl goes only with --pool, and --attempts only without it")
    own = inputs.given(attempts=options["attempts"], claim_seconds=options["ttl"])
    consumer = "default" if options["consumer"] is None else options["consumer"]
    with _open(frame, options["state"], consumer, pool, **own) as engine:
        for item_id in retries:
            engine.retry(item_id)
        for item_id in closings:
            engine.mark_done(item_id)
        if closings:
            engine.flush()
        if options["status"] or not line:
            _show_queue(frame, engine)
            return
        handler = ShellHandler(
            line, _environment(frame), options["body"], options["reply"], options["timeout"]
        )
        if not pool and any(entry.stuck for entry in engine.entries()):
            frame.note(_REMEDY)
        with _stopping_on_signals(frame, engine):
            engine.run(handler, until_idle=once)
        if once and any(entry.stuck for entry in engine.entries()):
            raise click.exceptions.Exit(exits.FAILED)
