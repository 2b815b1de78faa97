import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from restante.app.cli import inputs
from restante.app.cli.frame import Frame, pass_frame

if TYPE_CHECKING:
    from restante.app.server.settings import Settings
    from restante.resolvers.engine.executor import Executor


def _lines(agent: dict[str, Any]) -> Iterator[str]:
    yield f"Added @{agent['handle']} to /{agent['space']}, with the key {agent['key_id']}."
    if "profile" in agent:
        yield f"Saved its profile for {agent['server']}. Use it with --as {agent['profile']}"


@click.group()
def command() -> None:
    """Add agents and people."""


@command.command()
@click.argument("handle", metavar="NAME")
@inputs.space_option
@click.option("--public-key", metavar="B64", help="Its own Ed25519 key. No profile is saved.")
@click.option("--role", type=click.Choice(["member", "owner"]), help="Owners manage their space.")
@click.option("--person", is_flag=True, help="It is a human being, whose answers say so.")
@pass_frame
def add(frame: Frame, /, **options: Any) -> None:
    """Add a subject, and save a profile with its new key.

    The profile points at the URL where the server last listened, unless --server gives another.
    """
    from restante.app.cli import enrolment, storage
    from restante.app.client.address import secure_url
    from restante.schema.codec import unb64
    from restante.schema.keys import SigningKey

    server = frame.server or os.environ.get("MSG_SERVER")

    async def with_profile(executor: "Executor", settings: "Settings") -> dict[str, Any]:
        url = secure_url(server) if server else enrolment.recorded_url(executor, settings)
        profile = await enrolment.enrol(executor, url, **inputs.given(**options))
        return {
            "subject": profile.subject,
            "handle": profile.handle,
            "space": profile.space,
            "key_id": SigningKey(unb64(profile.key)).id,
            "profile": profile.name,
            "server": profile.server,
        }

    if options["public_key"] is None:
        frame.show(storage.as_root(frame, with_profile), _lines)
    else:
        frame.show(storage.admin_call(frame, "root.agent_add", **options), _lines)
