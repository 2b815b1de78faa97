import os
from typing import TYPE_CHECKING

import click

from restante.app.cli import inputs
from restante.app.cli.credentials import show_profile
from restante.app.cli.frame import Frame, pass_frame

if TYPE_CHECKING:
    from restante.app.client.profiles import Profile
    from restante.app.server.settings import Settings
    from restante.resolvers.engine.executor import Executor


@click.group()
def command() -> None:
    """Give keys to subjects that lost theirs."""


@command.command()
@click.argument("subject", metavar="NAME")
@inputs.space_option
@click.option("--public-key", metavar="B64", help="Its own Ed25519 key. No profile is saved.")
@pass_frame
def add(frame: Frame, subject: str, space: str | None, public_key: str | None) -> None:
    """Give a subject another key, and save a profile with it. Its other keys stay valid."""
    from restante.app.cli import enrolment, storage
    from restante.app.client.address import secure_url
    from restante.app.client.profiles import Profile, add_profile
    from restante.schema.codec import b64
    from restante.schema.keys import SigningKey

    whom = {"subject": subject, "space": space}
    if public_key is not None:
        added = storage.admin_call(frame, "root.key_add", public_key=public_key, **whom)
        frame.show(added, lambda _: [f"@{added['handle']} has the key {added['key_id']}."])
        return
    server = frame.server or os.environ.get("MSG_SERVER")

    async def with_profile(executor: "Executor", settings: "Settings") -> "Profile":
        key = SigningKey()
        url = secure_url(server) if server else enrolment.recorded_url(executor, settings)
        added = await storage.call_root(
            executor, "root.key_add", public_key=b64(key.public_key), **whom
        )
        known = {name: added[name] for name in ("space", "handle", "subject", "role")}
        receipt_key = b64(executor.services.receipt_key.public_key)
        return add_profile(Profile(server=url, key=b64(key.seed), receipt_key=receipt_key, **known))

    show_profile(frame, storage.as_root(frame, with_profile))
