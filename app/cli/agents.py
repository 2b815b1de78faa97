"""Finds the profile that `msg connect` pins a host to, or makes it."""

import os
from typing import TYPE_CHECKING

from restante.app.cli import installation
from restante.app.cli.frame import Frame
from restante.app.client import Client
from restante.app.client.address import secure_url
from restante.app.client.errors import CONNECTION_FAILED, PROFILE_REQUIRED
from restante.app.client.keys import add_member, fetch_receipt_key
from restante.app.client.profiles import Profile, all_profiles, select_profile
from restante.schema.codec import b64
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.models import fold_handle

if TYPE_CHECKING:
    from restante.app.server.settings import Settings
    from restante.resolvers.engine.executor import Executor


def _only(profiles: list[Profile], what: str, remedy: str) -> Profile | None:
    if len(profiles) > 1:
        names = ", ".join(profile.name for profile in profiles)
        raise RestanteError(PROFILE_REQUIRED, f"Several profiles {what}: {names}. {remedy}")
    return profiles[0] if profiles else None


def _as_root(
    frame: Frame, handle: str, server: str | None, space: str | None, receipt_key: str | None
) -> Profile | None:
    """None where the storage here is not that of the server with this receipt key."""
    from restante.app.cli import enrolment, inputs, storage

    async def enrol(executor: "Executor", settings: "Settings") -> Profile | None:
        if receipt_key not in (None, b64(executor.services.receipt_key.public_key)):
            return None
        url = server or enrolment.recorded_url(executor, settings)
        return await enrolment.enrol(executor, url, **inputs.given(handle=handle, space=space))

    settings = storage.load_settings(data=frame.data, database_url=frame.database_url)
    if receipt_key and not (settings.database_url or settings.data.exists()):
        return None  # opening it would make a new store, which cannot be that server's
    return storage.as_root(frame, enrol)


def _as_owner(owner: Profile, handle: str, server: str | None) -> Profile:
    try:
        with Client(server, profile=owner.name, retry_seconds=1) as client:
            return add_member(client, handle)
    except RestanteError as error:
        if error.code == "handle_unavailable":
            error.message += (
                " To be that subject here too, run `msg invite --device` where its profile is, "
                "and `msg join` here."
            )
        raise


def _create(
    frame: Frame, handle: str, server: str | None, space: str | None, near: list[Profile]
) -> Profile:
    failure = RestanteError(
        PROFILE_REQUIRED,
        f"There is no profile for {quoted(handle)}, and no owner's profile to make one with. "
        "Ask an owner for `msg invite NAME`, and run `msg join` first.",
    )
    receipt_key = None
    if frame.data or frame.database_url:
        installation.require_server("Opening the storage")
    else:
        owners = [profile for profile in near if profile.role == "owner" or frame.profile]
        if owner := _only(owners, "are owners'", "Pick the one to add the agent with, by --as."):
            try:
                return _as_owner(owner, handle, server)
            except RestanteError as error:
                if error.code != CONNECTION_FAILED:
                    raise
                failure, space = error, owner.space
        # Storage that nobody named is used only if it is that of the server in question.
        if known := owner or next(iter(near), None):
            server, receipt_key = known.server, known.receipt_key
        receipt_key = receipt_key or (server and fetch_receipt_key(server))
    if installation.has_server() and (
        profile := _as_root(frame, handle, server, space, receipt_key)
    ):
        return profile
    raise failure


def agent_profile(frame: Frame, name: str, space: str | None) -> tuple[Profile, bool]:
    """The agent's profile, and whether it is new."""
    server = frame.server or os.environ.get("MSG_SERVER")
    server = secure_url(server) if server else None
    handle, space = fold_handle(name), space and space.lower().removeprefix("/")
    owner = select_profile(frame.profile, server) if frame.profile else None
    near = [
        profile
        for profile in all_profiles()
        if server in (None, profile.server)
        and space in (None, profile.space)
        and (not owner or (owner.server, owner.space) == (profile.server, profile.space))
    ]
    named = [p for p in near if p.name == handle] or [p for p in near if p.handle == handle]
    if profile := _only(named, "have that handle", "Give one of these names as --agent."):
        return profile, False
    return _create(frame, handle, server, space, [owner] if owner else near), True
