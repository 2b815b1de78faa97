"""What a resolver works with: the caller, its space, and authorized access to what is in it."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from difflib import get_close_matches
from typing import Any, TypeVar

from restante.resolvers.access.authorizer import (
    Need,
    allowed,
    only_observed,
    readable_among,
    under_ceiling,
)
from restante.resolvers.access.cache import IDENTITY, TREE, AuthorityCache, Member, Resource
from restante.resolvers.access.caller import Caller, Principal
from restante.resolvers.engine.claims import plain_id
from restante.resolvers.engine.services import Services
from restante.resolvers.engine.signals import Interest
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.models import Ref, fold_handle
from restante.schema.core.names import normal_forms
from restante.schema.core.registry import REGISTRY, AnyOperation
from restante.schema.operations.identity.whoami import covers_operation
from restante.storage.postgres.database import Row, Sql
from restante.storage.postgres.rows import ConsumerRow, GroupRow, ResourceRow, SpaceRow
from restante.storage.postgres.sql import InSpace

K = TypeVar("K")
V = TypeVar("V")

# Loads many keys of one space with one statement, leaving out those that do not exist.
Lookup = Callable[[Sql, list[K]], Awaitable[Mapping[K, V]]]

# Further kinds of authority that a request can note in `needs`, as "<kind> <name>".
RECHECKS: dict[str, Callable[["Context", str], Awaitable[object]]] = {}


async def resource_rows(sql: Sql, ids: list[str]) -> dict[str, ResourceRow]:
    return {row["id"]: ResourceRow(*row) for row in await sql.fetch(TREE.resources, ids)}


def _remedy(subject: str, resource: Resource) -> str:
    """For one who may read a resource and wants more."""
    row = resource.row
    if row.type == "message":
        return (
            "A message never changes, nor do its place and its recipients. To pass it on, send "
            "its text or make a share link. To clear it from your inbox, ack it."
        )
    if resource.parent and resource.parent.row.type == "post":
        return "An attachment goes with its post. Change or share the post."
    if row.owner == subject:
        return "It is yours only while you may write in the topic around it. Ask that one's owner."
    return "Ask its owner."


class Context:
    """A read. It holds no connection between statements; `Unit` extends it for writes."""

    caller = Caller("", "anonymous")
    patient = False  # the caller would rather wait, so a resolver may raise NothingYetError
    interest: Interest | None = None  # set where only some of its deliveries would end a wait
    # What was done for a write outside the lock. None where nothing can be (preparing.py).
    prepared: dict[object, Any] | None = None
    batch: Sequence[object] = ()  # in an atomic batch, the arguments of all its requests

    def __init__(
        self, services: Services, sql: Sql, space: SpaceRow, cache: AuthorityCache, now: datetime
    ) -> None:
        self.services = services
        self.space = space
        self.cache = cache
        self.now = now
        self._sql = InSpace(sql, space.id)
        # The result envelope's `resources` and `output`, for the resolver to fill.
        self.refs: list[Ref] = []
        self.output: Ref | None = None
        # Every check that passed. A replay must pass them again.
        self.needs: list[str] = []
        # The revision that holds a text of the result, by the task's id, the field and the text.
        self.text_sources: dict[tuple[str, str, str], int] = {}

    async def admit(self, principal: Principal, operation: AnyOperation) -> None:
        """Make the principal the caller, if it may call the operation now."""
        if self.services.ledger.behind:
            raise errors.SERVER_BUSY(retry_after=1)
        if self._sql.sql is self.services.database:
            self._sql = InSpace(self.services.database.lane(principal.subject), self.space.id)
        if (caller := await self.cache.caller(self._sql, principal)) is None:
            raise self.services.forget_principals()
        self.caller = caller
        self.caller.check_alive(self.now)
        self.caller.check_operation(operation)

    async def recheck(self, operation: AnyOperation, needs: Iterable[str]) -> None:
        """Require the authority that an earlier request used."""
        self.caller.check_operation(operation)
        noted = [need.partition(" ")[::2] for need in needs]
        found = await self.find_ids({name for kind, name in noted if kind in Need.__members__})
        for kind, name in noted:
            if kind == "consumer":
                self.caller.check_consumer(name)
            elif kind == "operation":
                self.caller.check_operation(REGISTRY.find_versioned(name))
            elif kind in RECHECKS:
                await RECHECKS[kind](self, name)
            else:
                await self.authorize(found.get(name), name, Need[kind], field=None)

    def require_operation(self, operation: AnyOperation) -> None:
        """For a request that also does what another operation does."""
        self.caller.check_operation(operation)
        self.needs.append(f"operation {operation.versioned_name}")

    # Statements

    async def fetch(self, query: str, /, *arguments: Any) -> list[Row]:
        return await self._sql.fetch(query, *arguments)

    async def select(self, query: str, /, *arguments: Any) -> list[Row]:
        """The same for a statement that changes nothing, which costs a write no savepoint."""
        return await self._sql.fetch(query, *arguments)

    async def fetch_value(self, query: str, /, *arguments: Any) -> Any:
        """The first column of the first row, or None."""
        rows = await self.fetch(query, *arguments)
        return rows[0][0] if rows else None

    async def look_up(self, lookup: Lookup[K, V], keys: Collection[K]) -> Mapping[K, V]:
        """A mapping that holds at least those of the keys that exist."""
        return await lookup(self._sql, list(keys)) if keys else {}

    # Subjects

    async def members(self, names: Iterable[str]) -> Mapping[str, Member]:
        """A mapping that holds at least those of the ids and handles that exist."""
        return await self.cache.members(self._sql, names)

    async def groups(self, names: Iterable[str]) -> Mapping[str, GroupRow]:
        """A mapping that holds at least those of the groups' ids and names that exist."""
        return await self.cache.groups(self._sql, names)

    async def active_members(self, names: Collection[str], field: str) -> list[Member]:
        """The subjects that an argument names, each once."""
        return await self.named_members(names, field, retired_too=False)

    async def named_members(
        self, names: Collection[str], field: str, *, retired_too: bool = True
    ) -> list[Member]:
        """The same, for finding or ending what a subject has left, even a retired one."""
        found = await self.members(names)
        for name in names:
            if name not in found or (found[name].retired and not retired_too):
                raise errors.NOT_FOUND(await self._why_no_subject(name), field=field)
        return list({found[name].id: found[name] for name in names}.values())

    def _may_list(self, operation: str) -> bool:
        ceiling = self.caller.ceiling
        unbound = ceiling.resources is None and self.caller.role != "anonymous"
        return unbound and covers_operation(ceiling.operations, operation)

    async def _why_no_subject(self, name: str) -> str:
        if self._may_list("group.list"):
            group = (await self.groups([name])).get(name)
            if group and group.members:
                return (
                    f"{quoted(name)} is a group, and a subject is needed here. "
                    "Name its members one by one; group.list shows them."
                )
        remedy = await self._suggest_handle(name)
        return f"There is no {quoted(name)} in /{self.space.name}. {remedy}"

    async def _suggest_handle(self, name: str) -> str:
        if self._may_list("directory.list"):
            rows = await self._sql.fetch(IDENTITY.handles_near, name)
            if close := get_close_matches(name, [handle for (handle,) in rows], 1):
                return f"Did you mean @{close[0]}?"
        return "Check the handle."

    async def me(self) -> Member:
        return (await self.members((self.caller.subject,)))[self.caller.subject]

    async def consumer(self, name: str, field: str = "consumer") -> ConsumerRow:
        self.require_consumer(name, field)
        if consumer := (await self.me()).consumers.get(name):
            return consumer
        raise errors.NOT_FOUND(
            f"There is no active consumer {quoted(name)}. consumer.list shows yours.", field=field
        )

    def require_consumer(self, name: str, field: str) -> None:
        self.caller.check_consumer(name, field)
        self.needs.append(f"consumer {name}")

    async def grants(self) -> Mapping[str, str]:
        return await self.cache.grants(self._sql, self.caller)

    async def scope(self) -> str:
        return await self.cache.scope(self._sql, self.caller)

    # Resources

    async def folder(self, id: str) -> Resource:
        """A topic, home or folder that is known to exist. Not authorized."""
        return (await self.folders((id,)))[id]

    async def folders(self, ids: Iterable[str]) -> Mapping[str, Resource]:
        return await self.cache.folders(self._sql, ids)

    async def place(self, rows: Collection[ResourceRow]) -> list[Resource]:
        """Rows in their places in the tree. Not authorized."""
        parents = await self.folders(ids := {r.parent for r in rows if r.parent})
        if not all(id in parents for id in ids):  # removed since the rows were read
            raise errors.SERVER_BUSY(retry_after=1)
        return [Resource(row, parents[row.parent] if row.parent else None) for row in rows]

    async def readable(self, rows: Collection[ResourceRow]) -> list[Resource]:
        """Those of the rows that the caller may read with this credential."""
        return await self.only_readable(await self.place(rows))

    async def only_readable(self, resources: Iterable[Resource]) -> list[Resource]:
        return readable_among(self.caller, await self.grants(), resources)

    async def readable_ids(self, ids: Collection[str]) -> dict[str, Resource]:
        found = await self.find_ids(ids)
        return {r.id: r for r in await self.only_readable(found[id] for id in ids if id in found)}

    async def find_ids(self, ids: Collection[str]) -> dict[str, Resource]:
        """Those of the resources that exist, in a fixed number of statements. Not authorized."""
        found = {id: folder for id in ids if (folder := self.cache.known_folder(id))}
        others = [id for id in ids if id not in found]
        rows = await self.look_up(resource_rows, others)
        return found | {r.id: r for r in await self.place([rows[i] for i in others if i in rows])}

    async def find(self, name: str) -> Resource | None:
        """The resource with this id or path. Not authorized."""
        if folder := self.cache.known_folder(name):
            return folder
        if name.startswith("r_"):  # the id of a claim on a task names that task
            name = plain_id(name)
        id = await self._walk(name) if name.startswith(("/", "@")) else name
        row = id and (await self.look_up(resource_rows, (id,))).get(id)
        if row and row.type == "topic":  # so that the next request finds it without a statement
            return await self.folder(row.id)
        return (await self.place((row,)))[0] if row else None

    async def _walk(self, path: str) -> str | None:
        names = path.removeprefix("/").removesuffix("/").split("/")
        if not names[0].startswith("@") and names.pop(0).lower() != self.space.name:
            return None
        if names and names[0].startswith("@"):
            names[0] = "@" + fold_handle(names[0])
            if len(names) == 3 and names[1] == "sent":
                message = await self.find(names[2].removesuffix(".md").lstrip("/@"))
                whole = "/".join(["", self.space.name, *names])
                return message.id if message and message.path == whole else None
        if folder := self.cache.known_folder("/".join(["", self.space.name, *names])):
            return folder.id
        forms = [form for name in names for form in normal_forms(name)]
        id: str | None = await self.fetch_value(TREE.walk, self.space.root, forms)
        return id

    async def resource(
        self,
        name: str,
        need: Need = Need.READ,
        *,
        types: Collection[str] | None = None,
        field: str | None = "id",
    ) -> Resource:
        """The resource that an argument names, if the caller may do `need` to it."""
        return await self.authorize(await self.find(name), name, need, types=types, field=field)

    async def authorize(
        self,
        resource: Resource | None,
        name: str,
        need: Need = Need.READ,
        *,
        types: Collection[str] | None = None,
        field: str | None,
    ) -> Resource:
        """The same, for what was found under `name` beforehand."""
        if resource is None or not allowed(self.caller, await self.grants(), resource):
            if resource and resource.deleted and await self.only_readable([resource.undeleted()]):
                raise errors.NOT_FOUND(
                    f"{quoted(name)} was deleted. Its owner's content.trash shows if it can be "
                    "restored.",
                    field=field,
                    data={"deleted": True},
                )
            what = " or ".join(types or ["resource"])
            raise errors.NOT_FOUND(
                f"There is no {what} {quoted(name)} that you may see. Check the id or path.",
                field=field,
            )
        await self.require(resource, need, field)
        if types is not None and resource.row.type not in types:
            raise errors.INVALID_ARGUMENT(
                f"{quoted(name)} is a {resource.row.type}. Name a {' or '.join(types)}.",
                field=field,
                data={"type": resource.row.type},
            )
        return resource

    async def require(self, resource: Resource, need: Need, field: str | None = None) -> None:
        """Check a resource that the subject is known to see."""
        if not under_ceiling(self.caller, resource):
            raise errors.CREDENTIAL_CEILING(
                "This credential's ceiling leaves out that resource. Use a wider credential.",
                field=field,
            )
        if allowed(self.caller, await self.grants(), resource) < need:
            raise errors.PERMISSION_DENIED(
                f"You may read {quoted(resource.path)}, but this needs {need.name.lower()} access. "
                + _remedy(self.caller.subject, resource),
                field=field,
            )
        self.needs.append(f"{need.name} {resource.row.id}")

    async def require_space(self) -> None:
        """For what belongs to the whole space, so that a ceiling must cover all of it."""
        await self.resource(self.space.root, field=None)

    async def require_home(self) -> None:
        """For what belongs to the subject as a whole, and to no one resource."""
        await self.require(await self.folder(self.caller.subject), Need.OWN)

    async def require_passable(self, resource: Resource, field: str) -> None:
        """Check a readable resource that is about to be linked to, attached or copied."""
        if only_observed(self.caller, await self.grants(), resource):
            raise errors.PERMISSION_DENIED(
                f"You only observe {quoted(resource.path)}, so you may not pass it on. "
                "Ask its owner to send or share it.",
                field=field,
            )

    # Cursors of plain lists. `listing` is any JSON that names the list.

    def cursor(self, listing: object, *position: object) -> str:
        return self.services.cursors.encode((self.caller.subject, listing), *position)

    def position(
        self, listing: object, cursor: str | None, *start: object, field: str = "cursor"
    ) -> list[Any]:
        """What `cursor` was made with, or `start` where there is none."""
        if cursor is None:
            return list(start)
        return self.services.cursors.decode((self.caller.subject, listing), cursor, field)
