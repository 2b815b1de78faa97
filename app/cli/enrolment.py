"""Adds a subject together with its local profile, so that neither is left without the other."""

import hashlib
import socket
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from filelock import AsyncFileLock, FileLock
from yarl import URL

from restante.app.client import profiles
from restante.app.client.address import normalise_url, secure_url
from restante.app.client.profiles import Profile
from restante.app.client.protocol import new_request_id
from restante.app.server.settings import Settings
from restante.resolvers.engine.executor import Executor
from restante.schema.codec import b64, unb64
from restante.schema.core.errors import RestanteError
from restante.schema.core.packet import make_packet
from restante.schema.core.registry import validate_arguments
from restante.schema.keys import SigningKey, subject_id
from restante.schema.operations.admin import root
from restante.schema.operations.identity import whoami

_EARLIER_URLS = 16  # several servers may share the storage


def profiles_of(executor: Executor) -> list[Profile]:
    """The local profiles that belong to this executor's database."""
    receipt_key = b64(executor.services.receipt_key.public_key)
    return [p for p in profiles.readable_profiles() if p.receipt_key == receipt_key]


def url_file(executor: Executor, settings: Settings) -> Path:
    # Named after the database and its place: several, and their copies, may share a data folder.
    return settings.data / f"url-{executor.services.ledger.place}"


def _is_listening(url: str) -> bool:
    try:
        parts = URL(secure_url(url))
        socket.create_connection((parts.host, parts.port or 80), timeout=1).close()
    except (OSError, RestanteError):
        return False
    return True


def client_url(local_url: str, settings: Settings) -> str:
    """The loopback URL where there is one: it works before any proxy does."""
    try:
        return secure_url(local_url)
    except RestanteError:
        return normalise_url(settings.public_url or local_url)


def record_url(executor: Executor, settings: Settings, url: str) -> list[Profile]:
    """Tell `msg admin` where the server is, and move profiles from a port that it has left.

    Gives the profiles for local ports that it has never had: a copy must not take the original's.
    """
    path = url_file(executor, settings)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), mode=0o600):
        earlier = [u for u in path.read_text().split() if u != url] if path.exists() else []
        local = [p for p in profiles_of(executor) if p.server.startswith("http:")]
        left = {u for u in {p.server for p in local}.intersection(earlier) if not _is_listening(u)}
        for profile in local:
            if profile.server in left:
                profiles.update_profile(replace(profile, server=url))
        with profiles.draft(path.parent, "\n".join([url, *earlier[:_EARLIER_URLS], ""])) as draft:
            draft.chmod(0o644)
            draft.replace(path)
    return [p for p in local if p.server not in (url, *earlier)]


def recorded_url(executor: Executor, settings: Settings) -> str:
    """Where the server last listened, or else where it would with these settings."""
    if (path := url_file(executor, settings)).exists():
        return path.read_text().split()[0]
    for profile in profiles_of(executor):
        return profile.server
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return client_url(str(URL.build(scheme="http", host=host, port=settings.port)), settings)


async def _role_of(executor: Executor, key: SigningKey, url: str) -> str | None:
    packet = make_packet(
        whoami.WHOAMI.name,
        {},
        request_id=new_request_id(),
        target_service=url,
        subject=subject_id(key.public_key),
        expires_at=executor.services.clock() + timedelta(minutes=1),
        key=key,
    )
    result = await executor.call_packet(packet, service=url)
    if result.error and result.error.code == "credential_not_found":
        return None
    return str(result.unwrap().role)


async def enrol(executor: Executor, url: str, **arguments: str | bool) -> Profile:
    """Add a subject with a new key. Run again after an interruption, it finishes the job.

    The key is on disk before the database knows it, and becomes a profile only afterwards.
    """
    agent = validate_arguments(root.AgentArguments, arguments)
    receipt_key = b64(executor.services.receipt_key.public_key)
    folder = profiles.private_folder("pending")
    path = (
        folder / hashlib.sha256(f"{receipt_key}/{agent.space}/{agent.handle}".encode()).hexdigest()
    )
    async with AsyncFileLock(folder / ".lock", mode=0o600):
        if not path.exists():
            with profiles.draft(folder, b64(SigningKey().seed)) as draft:
                draft.replace(path)
        key = SigningKey(unb64(path.read_text()))
        role = await _role_of(executor, key, url)
        if role is None:
            with_key = {**arguments, "public_key": b64(key.public_key)}
            if error := (await executor.call_root(root.AGENT_ADD, with_key)).error:
                # After an unknown outcome the key may be in use, so it stays.
                if not error.retryable and await _role_of(executor, key, url) is None:
                    path.unlink()
                raise error
        profile = profiles.add_profile(
            Profile(
                server=url,
                space=agent.space,
                handle=agent.handle,
                subject=subject_id(key.public_key),
                role=role or agent.role,
                key=b64(key.seed),
                receipt_key=receipt_key,
            )
        )
        path.unlink()
    return profile
