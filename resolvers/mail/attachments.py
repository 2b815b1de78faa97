"""A message's attachments: files of its own that share their bytes with those the sender named."""

from collections.abc import Sequence

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.contents import SQL
from restante.resolvers.files.records import StoredFile, share_file


def weigh_files(files: Sequence[StoredFile]) -> int:
    return sum(weigh(file.name, file.media_type) for file in files)


async def attach(unit: Unit, message: Resource, files: Sequence[StoredFile]) -> list[str]:
    """Give just the message's sender and recipients these files. Gives the attachments' ids."""
    readers = list({unit.caller.subject, *(message.row.readers or ())})
    ids = [share_file(unit, file, message, readers=readers).id for file in files]
    await unit.fetch(SQL.add_attached, readers, [file.id for file in files], ids)
    return ids
