"""What `msg serve` does once it listens: /main, its owner, and the next commands to type."""

import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from yarl import URL

from restante.app.cli import enrolment
from restante.app.cli.frame import Frame
from restante.app.cli.storage import add_first_space
from restante.app.client.profiles import Profile, config_folder
from restante.app.server.settings import Settings
from restante.resolvers.engine.executor import Executor
from restante.schema.core.errors import RestanteError
from restante.schema.operations.admin.root import FIRST_SPACE, HANDLE_UNAVAILABLE
from restante.storage.blobs import DEFAULT_BUCKET

OWNER = "owner"


def _program() -> str:
    """`msg` as a fresh shell has to spell it: without this one's PATH, variables and folder."""
    script = Path(sys.argv[0]).absolute()
    words = [str(script)] if script.name == "msg" else [sys.executable, "-m", "restante.app.cli"]
    moved = os.environ.get("MSG_CONFIG_DIR") or os.environ.get("XDG_CONFIG_HOME")
    prefix = f"MSG_CONFIG_DIR={shlex.quote(str(config_folder()))} " if moved else ""
    return prefix + shlex.join(words)


def _next_steps(settings: Settings, owner: Profile) -> Iterator[str]:
    store, before = [], ""
    if "data" in settings.model_fields_set or os.environ.get("XDG_DATA_HOME"):
        store += ["--data", str(settings.data)]
    if settings.database_url:
        if "password" in settings.database_url or URL(settings.database_url).password:
            before = ", with MSG_DATABASE_URL set to this server's database URL"
        else:
            store += ["--database-url", settings.database_url]
    # An `alice` of another server keeps her name, so the example takes one that is free.
    taken = {path.stem for path in (config_folder() / "profiles").iterdir()}
    agent = next(
        n for n in ("alice", *(f"alice{i}" for i in range(2, len(taken) + 2))) if n not in taken
    )
    yield f"Created /{FIRST_SPACE} and its owner. The key is in {config_folder() / 'profiles'}."
    yield ""
    yield f"Next, in another terminal{before}:"
    for words in (
        ["admin", "agent", "add", agent, *store],
        ["--as", owner.name, "send", agent, "Hello"],
        ["--as", agent, "inbox"],
    ):
        yield f"  {_program()} {shlex.join(words)}"


def _storage(settings: Settings) -> Iterator[str]:
    if not settings.s3_endpoint:
        yield f"Its {'files are' if settings.database_url else 'data is'} in {settings.data}"
        return
    if not settings.database_url:
        yield f"Its database is in {settings.data}"
    bucket, endpoint = settings.s3_bucket or DEFAULT_BUCKET, URL(settings.s3_endpoint)
    yield f"Its files are in the S3 bucket {bucket} at {endpoint.with_user(None)}"


async def _add_owner(executor: Executor, url: str) -> Profile | None:
    """Tried on every start, since an earlier one may have ended between the space and its owner."""
    if any((p.space, p.handle) == (FIRST_SPACE, OWNER) for p in enrolment.profiles_of(executor)):
        return None
    try:
        return await enrolment.enrol(executor, url, handle=OWNER, role="owner", person=True)
    except RestanteError as error:
        if error.code != HANDLE_UNAVAILABLE.name:
            raise
        return None


async def welcome(frame: Frame, settings: Settings, executor: Executor, local_url: str) -> None:
    url = enrolment.client_url(local_url, settings)
    await add_first_space(executor)
    owner = None
    try:
        owner = await _add_owner(executor, url)
        if others := enrolment.record_url(executor, settings, url):
            frame.note(
                f"msg: Local profiles such as {others[0].name} still point at {others[0].server}, "
                f"since this may be a copy of that server. To try this one, give --server {url}. "
                "To replace that one, serve on its port."
            )
    except OSError as error:  # the server itself needs neither file
        frame.note(
            f"msg: Cannot write {error.filename} ({error.strerror}), so local profiles may be "
            "missing or out of date. Set MSG_CONFIG_DIR or --data to a folder that can be written."
        )

    def lines(_: object) -> Iterator[str]:
        yield f"Restante is listening on {local_url}"
        if settings.public_url:
            yield f"Its public URL is {settings.public_url}"
        yield from _storage(settings)
        if owner:
            yield from _next_steps(settings, owner)

    started = {"url": local_url, "public_url": settings.public_url, "data": str(settings.data)}
    frame.show({**started, "owner_profile": owner and owner.name}, lines)
