"""What `msg serve` and `msg admin` share: they open the storage themselves, as Root."""

import json
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import uvloop
from pydantic import ValidationError

from restante.app.cli.enrolment import url_file
from restante.app.cli.frame import Frame
from restante.app.cli.inputs import given
from restante.app.client.errors import INVALID_SETTING
from restante.app.server.runtime import open_executor, storage_errors
from restante.app.server.settings import Settings
from restante.resolvers.engine.executor import Executor
from restante.schema.codec import dump_json
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.registry import REGISTRY
from restante.schema.operations.admin import root
from restante.storage.postgres import migrate

T = TypeVar("T")


def load_settings(**flags: Any) -> Settings:
    """The flags that were given, then the environment, then the defaults."""
    try:
        return Settings(**given(**flags))
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        name = str(problem["loc"][0]) if problem["loc"] else "setting"
        reason = problem["msg"].removeprefix("Value error, ")
        source = f"MSG_{name.upper()}"
        if name in flags:
            source = f"--{name.replace('_', '-')} ({source})"
        raise RestanteError(INVALID_SETTING, f"{source}: {reason}.", field_path=name) from None


@contextmanager
def showing_progress(frame: Frame) -> Iterator[None]:
    """Shows what a server would log of migrations."""

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            frame.note(f"msg: {record.getMessage()}")

    migrate.log.setLevel(logging.INFO)
    migrate.log.addHandler(notes := Notes())
    try:
        yield
    finally:
        migrate.log.removeHandler(notes)


async def call_root(executor: Executor, operation: str, **arguments: Any) -> dict[str, Any]:
    result = await executor.call_root(REGISTRY.find(operation), given(**arguments))
    data: dict[str, Any] = json.loads(dump_json(result.unwrap()))
    return data


async def add_first_space(executor: Executor) -> bool:
    """Whether /main had to be made."""
    result = await executor.call_root(root.SPACE_ADD, {"name": root.FIRST_SPACE})
    if result.error and result.error.code != errors.CONSTRAINT_CONFLICT.name:
        raise result.error
    return not result.error


def as_root(
    frame: Frame, work: Callable[[Executor, Settings], Awaitable[T]], *, needs_main: bool = True
) -> T:
    """Run `work` on the storage that `msg admin`'s options name, with or without a server."""
    settings = load_settings(data=frame.data, database_url=frame.database_url)

    async def run() -> T:
        # These commands take no S3 options, and so cannot know the server's blob store.
        async with open_executor(settings, claim_blobs=False) as executor:
            new = needs_main and await add_first_space(executor)
            # A forgotten --data quietly opens another store, so this is said every time.
            if new if settings.database_url else not url_file(executor, settings).exists():
                place = "the database" if settings.database_url else settings.data
                frame.note(
                    f"msg: No server has used {place} yet. If you meant another store, "
                    "give the --data or --database-url that `msg serve` has."
                )
            return await work(executor, settings)

    with storage_errors(), showing_progress(frame):
        return uvloop.run(run())


def admin_call(frame: Frame, operation: str, /, **arguments: Any) -> dict[str, Any]:
    """The data of one `root.*` operation. Arguments that are None are left out."""
    return as_root(
        frame,
        lambda executor, _: call_root(executor, operation, **arguments),
        needs_main=operation != root.SPACE_ADD.name,
    )
