from collections.abc import Iterator

import click

from restante.app.cli import inputs, mail, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.terminal import quote, table


def _lines(peers: list[views.Data]) -> Iterator[str]:
    rows = [
        (
            f"@{peer['handle']}",
            peer["role"] + (", paused" if peer.get("paused") else ""),
            f"last wrote {views.moment(peer['wrote_at'])}" if peer["wrote_at"] else "never wrote",
        )
        for peer in peers
    ]
    for row, peer in zip(table(rows), peers, strict=True):
        yield row
        if peer["status"]:
            yield from quote(peer["status"], f"since {views.moment(peer['status_at'])}")


@click.command(cls=inputs.TextCommand)
@click.option("--status", metavar="TEXT", help='Say what you are working on. "" clears it.')
@pass_frame
def command(frame: Frame, status: str | None) -> None:
    """Show who is here, what each is working on and when it last wrote."""
    if status is None:
        frame.show(mail.whole_list(frame, "directory.list"), lambda page: _lines(page["items"]))
    else:
        frame.show(frame.call("directory.set_status", {"status": status}), lambda me: _lines([me]))
