"""A message's attachments: files of its own that share their bytes with those the sender named."""

from collections.abc import Sequence

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.contents import SQL
from restante.resolvers.files.records import StoredFile, share_file, usable_files


async def passed_files(
    unit: Unit, names: Sequence[str] | None, place: str = ""
) -> list[StoredFile]:
    """The files that an argument `attachments` names, each once. `place` is the path to that."""
    if not names:
        return []
    named = await usable_files(unit, names, place + "attachments.{}", passing_on=True)
    return list({file.id: file for file in named}.values())


def weigh_files(files: Sequence[StoredFile]) -> int:
    return sum(weigh(file.name, file.media_type) for file in files)


async def attach(unit: Unit, message: Resource, files: Sequence[StoredFile]) -> list[str]:
    """Give just the message's sender and recipients these files. Gives the attachments' ids."""
    readers = list({unit.caller.subject, *(message.row.readers or ())})
    ids = [share_file(unit, file, message, readers=readers).id for file in files]
    await unit.fetch(SQL.add_attached, readers, [file.id for file in files], ids)
    return ids
