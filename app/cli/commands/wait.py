import math
import time

import click

from restante.app.cli import inputs, mail
from restante.app.cli.exits import TIMED_OUT
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import located


@click.command()
@mail.time_option("--timeout", help="Give up after this long, as in 90s or 2h. [default: never]")
@mail.narrowing_options
@located("thread")
@pass_frame
def command(frame: Frame, /, timeout: int | None, **narrowing: str | None) -> None:
    """Block until something is pending, then say how much and from whom.

    It outlasts a restart of the server. The exit status is 124 if the time runs out.
    """
    from restante.app.client.watching import next_page

    deadline = math.inf if timeout is None else time.monotonic() + timeout
    arguments = inputs.given(**narrowing) | mail.SUMMARY_READ
    page = next_page(frame.client, arguments, lambda text: frame.note(f"msg: {text}"), deadline)
    frame.show(
        mail.summary(page),
        lambda found: [mail.summary_line(found) if found["pending"] else "Nothing pending."],
    )
    if not page["items"]:
        raise click.exceptions.Exit(TIMED_OUT)
