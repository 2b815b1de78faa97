import shlex
import sys
from collections.abc import Callable
from typing import Any

import click

from restante.app.cli import credentials, inputs, terminal, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import located
from restante.schema.core.errors import RestanteError


@click.group()
def command() -> None:
    """Show one message, post, file or collection to someone without an account."""


@command.command()
@click.argument("id", metavar="ID_OR_PATH")
@credentials.ttl_option("1d")
@click.option("--label", help="Whom it is for.")
@located("id")
@pass_frame
def create(frame: Frame, id: str, ttl: int | None, label: str | None) -> None:
    """Print a token that reads it."""
    from restante.app.client.tokens import issue

    link = issue(frame.client, "share.create", inputs.given(id=id, ttl_seconds=ttl, label=label))
    frame.show(link, lambda link: [link["token"]])
    if not frame.json:
        frame.note(f"Until {views.moment(link['expires_at'])}, whoever holds it can run:")
        frame.note(f"  msg share read TOKEN --server {shlex.quote(frame.client.server)}")
        frame.note(f"To end it sooner: msg share revoke {link['credential_id']}")


@command.command("list")
@pass_frame
def list_all(frame: Frame) -> None:
    """List your live links."""
    page = credentials.whole_list(frame, "identity.credential_list", kind="share")
    frame.show(page, credentials.credential_lines)


credentials.add_revoke(command, "identity.revoke", "End a link.")


def _write_file(first: views.Data, read: Callable[..., views.Data]) -> None:
    from restante.schema.codec import unb64

    if sys.stdout.isatty():
        raise click.UsageError(f"It is a file of {first['size']} bytes. Add `> FILE` to save it")
    part, offset = first, 0
    while data := unb64(part["data"]):
        click.echo(data, nl=False)
        offset += len(data)
        if offset >= first["size"]:
            return
        part = read(offset=offset)
        if part["digest"] != first["digest"]:  # an item of a collection can be replaced
            raise RestanteError("revision_conflict", "The file changed meanwhile. Read it again.")


@command.command()
@click.argument("token")
@click.argument("item", required=False)
@pass_frame
def read(frame: Frame, token: str, item: str | None) -> None:
    """Print what TOKEN shows (`-` reads it), or one ITEM of it. It needs no profile."""
    from restante.app.client import Client

    token = credentials.secret_input(token, "TOKEN")
    with Client(frame.server, anonymous=True, transport="http") as client:

        def ask(**more: Any) -> views.Data:
            return client.call("share.read", inputs.given(token=token, item=item, **more))

        shown = ask(limit=200)
        while shown["has_more"]:
            following = ask(limit=200, cursor=shown["cursor"])
            shown = following | {"items": shown["items"] + following["items"]}
        rows = terminal.table(
            (i["item"], f"{i['size']} bytes", "" if i["name"] == i["item"] else i["name"])
            for i in shown["items"]
        )
        if frame.json or (shown["text"] is None and shown["data"] is None):
            frame.show(shown, lambda _: rows)
        elif shown["data"] is not None:
            _write_file(shown, ask)
        else:
            terminal.print_exactly(shown["text"])
            for row in rows:
                frame.note(f"attachment {row}")
