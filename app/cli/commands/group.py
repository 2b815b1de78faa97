from collections.abc import Iterator

import click

from restante.app.cli import inputs, mail, views
from restante.app.cli.frame import Frame, pass_frame

_name = click.argument("name")


def _group(group: views.Data) -> Iterator[str]:
    maker = f", made by @{group['maker']['handle']}" if group["maker"] else ""
    yield f"group {group['name']}{maker}"
    yield "  " + (" ".join(f"@{member['handle']}" for member in group["members"]) or "No members.")


@click.group()
def command() -> None:
    """Give several subjects one name, for mail and tasks."""


@command.command("set")
@_name
@click.argument("members", nargs=-1, required=True, metavar="MEMBER...")
@inputs.request_id_option
@pass_frame
def set_members(frame: Frame, name: str, members: tuple[str, ...], request_id: str | None) -> None:
    """Make a group, or replace its members.

    \b
      msg group set workers bob carol
      msg send workers "The build is green."
    """
    if not (handles := inputs.split_commas(members)):
        raise click.UsageError("Name a member. To end the group, use: msg group end")
    arguments = {"name": name, "members": handles}
    frame.show(frame.call("group.set", arguments, request_id=request_id), _group)


@command.command()
@_name
@pass_frame
def end(frame: Frame, name: str) -> None:
    """Take all members out of a group."""
    ended = frame.call("group.set", {"name": name, "members": []})
    frame.show(ended, lambda ended: [f"Ended the group {ended['name']}."])


@command.command("list")
@click.option("--member", metavar="NAME", callback=inputs.not_empty, help="Only this subject's.")
@pass_frame
def list_all(frame: Frame, member: str | None) -> None:
    """List the space's groups."""
    page = mail.whole_list(frame, "group.list", member=member)
    frame.show(page, lambda page: views.page(page, _group, "No groups."))
