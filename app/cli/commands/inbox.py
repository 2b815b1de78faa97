import json
import threading
from typing import Any

import click

from restante.app.cli import inputs, mail, terminal, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import in_space, locate
from restante.schema.core.errors import RestanteError

_HOOK_SECONDS = 2.0


def _hook(frame: Frame, arguments: dict[str, Any]) -> None:
    """Whatever goes wrong, the host goes on: it gets no failure and waits only a moment."""
    from restante.app.client import Client

    ends: list[views.Data | Exception] = []

    def look() -> None:
        try:
            options = frame.client_options() | {"timeout": _HOOK_SECONDS, "retry_seconds": 0}
            with Client(frame.server, **options) as client:
                if name := arguments.get("thread"):
                    arguments["thread"] = in_space(name, lambda: client.identity_whoami().space)
                ends.append(mail.summary(client.call("inbox.read", arguments | mail.SUMMARY_READ)))
        except Exception as error:
            ends.append(error)

    # A socket's timeout covers neither a name lookup nor an answer that trickles.
    thread = threading.Thread(target=look, daemon=True)
    thread.start()
    thread.join(_HOOK_SECONDS)
    end = ends[0] if ends else RestanteError("connection_failed", "The server took too long.")
    if isinstance(end, Exception):
        frame.note(f"msg: Mail was not checked. {end}")
    elif end["pending"]:
        remedy = "Read it with the inbox tool or `msg inbox`."
        terminal.print_lines([f"Restante mail: {mail.summary_line(end)} {remedy}"])


def _follow(frame: Frame, arguments: dict[str, Any]) -> None:
    from restante.app.client.watching import follow

    for item in follow(frame.client, arguments, lambda text: frame.note(f"msg: {text}")):
        # In ASCII, an item is one harmless line on any terminal and for any line reader.
        click.echo(json.dumps(item).replace("\x7f", "\\u007f"))


@click.command()
@click.option("--all", "everything", is_flag=True, help="Processed items and receipts too.")
@mail.narrowing_options
@click.option("--newest-first", "--newest", is_flag=True, help="Start at the newest item.")
@click.option("--headers-only", "--headers", is_flag=True, help="Leave the texts out.")
@click.option("--wait", type=float, metavar="SECONDS", help="Wait for mail, up to 50 seconds.")
@click.option("--follow", "-f", is_flag=True, help="Print each item as a JSON line, without end.")
@click.option("--hook", is_flag=True, help="One line if there is mail, else nothing. Never fails.")
@inputs.page_options
@pass_frame
def command(frame: Frame, /, everything: bool, follow: bool, hook: bool, **options: Any) -> None:
    """Show your unprocessed mail, oldest first.

    Reading acknowledges nothing: an item stays until you `msg ack` it.
    """
    if hook:
        narrowing = {name: options[name] for name in ("consumer", "sender", "thread", "kind")}
        _hook(frame, inputs.given(**narrowing))
        return
    options["thread"] = options["thread"] and locate(frame, options["thread"])
    arguments = inputs.given(**options)
    if not everything:
        arguments["pending"] = True
    elif "cursor" not in arguments and not arguments["newest_first"]:
        arguments["from_start"] = True
    if follow and arguments["newest_first"]:
        raise click.UsageError("--follow prints items as they come. Leave --newest-first out")
    if follow:
        _follow(frame, arguments)
    else:
        empty = "No items." if everything else "Nothing pending."
        page = frame.call("inbox.read", arguments)
        frame.show(page, lambda page: views.page(page, views.inbox_item, empty))
