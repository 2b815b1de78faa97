"""What the commands about credentials share."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from restante.app.cli import exits, inputs, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.terminal import table
from restante.app.client.errors import WRITES_SENT
from restante.schema.codec import pasted_secret
from restante.schema.core.errors import RestanteError

if TYPE_CHECKING:
    from restante.app.client.profiles import Profile


def ttl_option(default: str) -> Callable[[inputs.F], inputs.F]:
    return click.option(
        "--ttl",
        metavar="TIME",
        callback=inputs.duration,
        help=f"How long it lasts, as in 90s, 12h or 30d. [default: {default}]",
    )


def secret_input(given: str, name: str) -> str:
    """`-` reads it from standard input, which keeps it out of the shell's history."""
    if given == "-":
        given = inputs.read_input(None, 1024, name).decode("utf-8-sig", "replace")
    if not (secret := pasted_secret(given)):
        raise click.UsageError(f"{name} is empty")
    return secret


@contextmanager
def resumable(frame: Frame) -> Iterator[None]:
    """Around work that keeps a journal."""
    sent: list[str] = []
    watching = WRITES_SENT.set(sent)
    try:
        yield
    except RestanteError as error:
        if exits.code_for(error) in (exits.RETRY, exits.UNTRUSTED) and not frame.json:
            frame.note(
                "msg: It may have gone through. Run the same command again to finish it."
                if sent
                else "msg: This run changed nothing on the server. It is safe to run it again."
            )
        raise
    finally:
        WRITES_SENT.reset(watching)


def whole_list(frame: Frame, operation: str, **arguments: Any) -> views.Data:
    items: list[views.Data] = []
    page: views.Data = {"cursor": None, "has_more": True}
    while page["has_more"]:
        page = frame.call(operation, {**arguments, "limit": 200, "cursor": page["cursor"]})
        items += page["items"]
    return {"items": items}


def credential_lines(page: views.Data) -> list[str]:
    rows = [
        (
            item["id"],
            item["kind"] + (" (in use)" if item["current"] else ""),
            views.moment(item["expires_at"]) if item["expires_at"] else "never",
            item["label"] or "",
            views.bounds({k: v or None for k, v in item["ceiling"].items()}, "")
            if item["kind"] in ("invitation", "share")
            else views.bounds(item["ceiling"], ""),
        )
        for item in page["items"]
    ]
    return table([("ID", "KIND", "ENDS", "LABEL", "CEILING"), *rows]) if rows else ["None."]


def add_revoke(group: click.Group, operation: str, help: str) -> None:
    @group.command(help=help)
    @click.argument("credential_id")
    @pass_frame
    def revoke(frame: Frame, credential_id: str) -> None:
        ended = frame.call(operation, {"credential_id": credential_id})
        lines = [f"Revoked {id}" for id in ended["revoked"]] or ["It was revoked already."]
        frame.show(ended, lambda _: lines)


def show_profile(frame: Frame, profile: "Profile") -> None:
    known = {key: getattr(profile, key) for key in ("subject", "handle", "space", "role", "server")}
    line = f"Saved the profile of @{profile.handle} in /{profile.space} on {profile.server}."
    use = f"Use it with --as {shlex.quote(profile.name)}"
    frame.show(known | {"profile": profile.name}, lambda _: [line, use])
