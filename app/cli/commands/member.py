from typing import Any

import click

from restante.app.cli import credentials, sizes, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import located
from restante.app.cli.terminal import table

_ROLES = click.Choice(["member", "owner"])
_name = click.argument("subject", metavar="NAME")


def _row(member: views.Data) -> tuple[str, str, str]:
    parts = [
        member["role"],
        member["person"] and "person",
        member["paused_at"] and "paused",
        member["daily_writes"] and "{writes_today} of {daily_writes} writes today".format(**member),
    ]
    standing = "retired" if member["retired_at"] else ", ".join(filter(None, parts))
    return f"@{member['handle']}", standing, member["subject"]


def _change(frame: Frame, operation: str, **arguments: Any) -> None:
    frame.show(frame.call(operation, arguments), lambda member: table([_row(member)]))


@click.group()
def command() -> None:
    """Manage the subjects of your space, as one of its owners."""


@command.command("list")
@pass_frame
def list_all(frame: Frame) -> None:
    """List them."""
    page = credentials.whole_list(frame, "member.list")
    frame.show(page, lambda page: table(map(_row, page["items"])))


@command.command()
@_name
@click.option("--role", type=_ROLES, default="member", help="Owners manage their space.")
@click.option("--public-key", metavar="B64", help="Its own Ed25519 key. No profile is saved.")
@pass_frame
def add(frame: Frame, subject: str, role: str, public_key: str | None) -> None:
    """Add one, and save a profile with its new key."""
    from restante.app.client.keys import add_member

    if public_key is not None:
        arguments = {"handle": subject, "role": role, "public_key": public_key}
        frame.show(frame.call("member.add", arguments), lambda new: [f"Added @{new['handle']}."])
        return
    with credentials.resumable(frame):
        credentials.show_profile(frame, add_member(frame.client, subject, role))


@command.command("role")
@_name
@click.argument("role", type=_ROLES)
@pass_frame
def set_role(frame: Frame, subject: str, role: str) -> None:
    """Make one an owner or a plain member."""
    _change(frame, "member.set_role", subject=subject, role=role)


@command.command("set")
@_name
@click.option("--daily-writes", type=int, metavar="N", help="Its budget for a UTC day; 0 for none.")
@click.option("--person/--agent", default=None, help="Whether it is a human being.")
@pass_frame
def configure(frame: Frame, /, **arguments: Any) -> None:
    """Give one a budget of writes, or mark it as a person."""
    _change(frame, "member.set", **arguments)


@command.command()
@_name
@click.argument("size", callback=sizes.quota_bytes)
@pass_frame
def quota(frame: Frame, subject: str, size: int) -> None:
    """Bound what one may store. SIZE is as in 500MB or 2GiB, or none."""
    bound = frame.call("member.set_quota", {"subject": subject, "bytes": size})
    frame.show(bound, lambda bound: sizes.quota_lines(subject, bound))


@command.command()
@_name
@pass_frame
def pause(frame: Frame, subject: str) -> None:
    """Refuse one's writes. It still reads, and its mail is kept."""
    _change(frame, "member.pause", subject=subject)


@command.command()
@_name
@pass_frame
def resume(frame: Frame, subject: str) -> None:
    """Let a paused one write again."""
    _change(frame, "member.resume", subject=subject)


@command.command()
@_name
@pass_frame
def retire(frame: Frame, subject: str) -> None:
    """End one for good. What it wrote stays readable, and its handle stays taken."""
    _change(frame, "member.retire", subject=subject)


@command.command("credentials")
@_name
@pass_frame
def list_credentials(frame: Frame, subject: str) -> None:
    """List one's live keys, tokens, invitations and share links."""
    page = credentials.whole_list(frame, "member.credentials", subject=subject)
    frame.show(page, credentials.credential_lines)


credentials.add_revoke(command, "member.revoke", "End anyone's credential, and all that it made.")


@command.command()
@_name
@pass_frame
def grants(frame: Frame, subject: str) -> None:
    """List the grants that one holds, or with '*' the whole space."""
    page = credentials.whole_list(frame, "member.grants", subject=subject)
    rows = [(grant["access"], grant["path"]) for grant in page["items"]]
    frame.show(page, lambda _: table(rows) or ["None."])


@command.command("take-grant")
@_name
@click.argument("resource", metavar="PATH")
@located("resource")
@pass_frame
def take_grant(frame: Frame, subject: str, resource: str) -> None:
    """Take a grant back, whoever gave it."""
    taken = frame.call("member.take_grant", {"subject": subject, "resource": resource})
    frame.show(taken, lambda taken: [f"Took back {taken['access']} access to {resource}."])
