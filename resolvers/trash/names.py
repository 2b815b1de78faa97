"""Gives a collection, file or repository another name."""

from pydantic import TypeAdapter, ValidationError

from restante.resolvers.access.authorizer import Need
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.records import stored_files
from restante.resolvers.memory.heads import collection_name
from restante.resolvers.topics import arrange
from restante.resolvers.topics.rules import require_active, require_free
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.names import composed
from restante.schema.core.registry import AnyOperation
from restante.schema.operations.files import file
from restante.schema.operations.git import repositories as git
from restante.schema.operations.memory import revisions as memory
from restante.schema.operations.topics import tree
from restante.schema.operations.topics.content import topic_name
from restante.schema.operations.topics.tree import Placement
from restante.storage.postgres.sql import Queries

SQL = Queries("trash/deletions")

# A ceiling that allows `content.*` is for topics and posts. For the others it must allow these too.
CHANGED_BY: dict[str, AnyOperation] = {
    "collection": memory.PUBLISH,
    "file": file.UPLOAD,
    "repository": git.CONFIGURE,
}


def checked_name(type: str, name: str) -> str:
    """The name as a resource of this type would have it."""
    try:
        if type == "file":
            return TypeAdapter[str](file.FileName).validate_python(name)
        if type == "repository":
            return TypeAdapter[str](git.RepositoryName).validate_python(name)
        return (collection_name if type == "collection" else topic_name)(composed(name))
    except ValueError as error:
        fault = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
        raise errors.INVALID_ARGUMENT(
            f"name {fault.removeprefix('Value error, ').removeprefix('String ')}.", field="name"
        ) from None


def place_of(unit: Unit, resource: Resource) -> Resource:
    """The parent of something that the caller owns, if it may be renamed or deleted by itself."""
    parent = resource.parent
    if parent is None:
        raise errors.INVALID_ARGUMENT("A space cannot be deleted. Name what it holds.", field="id")
    if parent.row.type == "collection":
        raise errors.INVALID_ARGUMENT(
            f"This file holds an item of {quoted(parent.path)}. Change the item with memory.write.",
            field="id",
        )
    if operation := CHANGED_BY.get(resource.row.type):
        unit.require_operation(operation)
    require_active(parent, "id")
    return parent


async def rename_file(unit: Unit, resource: Resource, name: str) -> Placement:
    [stored], row = await stored_files(unit, [resource]), resource.row
    if name != stored.name:
        unit.publish("file", "moved", row.id, resource.parent)
        weight = weigh(name, stored.media_type)
        await unit.fetch(SQL.rename_file, row.id, row.seq, name, weight, unit.now)
        row = row._replace(generation=row.generation + 1)
    unit.refs.append(stored.ref)
    return arrange.placement(Resource(row, resource.parent))


@writes(tree.MOVE)
async def move(unit: Unit, arguments: tree.MoveArguments) -> Placement:
    found = await unit.find(arguments.id)
    if found is None or found.row.type not in CHANGED_BY:
        return await arrange.move(unit, arguments)
    row = (await unit.authorize(found, arguments.id, Need.OWN, field="id")).row
    parent = place_of(unit, found)
    if arguments.parent or arguments.name is None:
        raise errors.INVALID_ARGUMENT(
            f"A {row.type} stays where it is. Give only a new name.", field="parent"
        )
    name = checked_name(row.type, arguments.name)
    if row.type == "file":
        return await rename_file(unit, found, name)
    await require_free(unit, parent, [name], renamed=row.id)
    return arrange.placement(await arrange.save(unit, found, row._replace(name=name), "moved"))
