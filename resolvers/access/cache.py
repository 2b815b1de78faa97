"""What a space knows of authority: callers, members, grants and the folders above resources.

An AuthorityCache is valid for one epoch of the space's authority counter, which every request
reads. `Unit.change_authority` sets the counter from the clock, so no epoch comes twice, even after
the database has gone back to an older copy. A new credential makes nothing that is cached untrue,
so it only adds one: that way its loss is still noticed.
"""

import hashlib
from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from restante.resolvers.access.caller import Caller, Principal
from restante.schema.codec import b64, canonical_json
from restante.schema.core.models import Subject
from restante.schema.operations.identity.group import ALL
from restante.schema.operations.identity.whoami import Ceiling
from restante.storage.postgres.database import Sql
from restante.storage.postgres.rows import ConsumerRow, GroupRow, ResourceRow, SpaceRow
from restante.storage.postgres.sql import Queries

IDENTITY = Queries("access/subjects")
TREE = Queries("access/tree")

FOLDER_TYPES = ("topic", "user", "folder")


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    subject: Subject
    role: str
    retired: bool
    paused: bool
    consumers: dict[str, ConsumerRow]  # the active ones


@dataclass(frozen=True, slots=True)
class Resource:
    """A row in its place in the tree."""

    row: ResourceRow
    parent: "Resource | None"

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def path(self) -> str:
        return f"{self.parent.path if self.parent else ''}/{self.row.name}"

    @property
    def deleted(self) -> bool:
        """Whether it, or something above it, is in the trash."""
        return self.row.state == "deleted" or (self.parent is not None and self.parent.deleted)

    def undeleted(self) -> "Resource":
        """For judging who could reach it if it were not."""
        return Resource(self.row._replace(state="active"), self.parent and self.parent.undeleted())

    def lineage(self) -> list[ResourceRow]:
        """This resource, then each one above it."""
        return [self.row, *self.parent.lineage()] if self.parent else [self.row]

    def within(self, ids: Collection[str]) -> bool:
        return self.row.id in ids or (self.parent is not None and self.parent.within(ids))


class AuthorityCache:
    def __init__(self, space: SpaceRow) -> None:
        self.valid_at = space
        self._space = space.id
        self._callers: dict[str, Caller] = {}
        self._members: dict[str, Member] = {}  # by id and by handle
        self._groups: dict[str, GroupRow] = {}  # by id and by name
        self._grants: dict[str, dict[str, str]] = {}
        self._scopes: dict[str | None, str] = {}
        self._folders: dict[str, Resource] = {}
        self._named: dict[str, Resource] = {}  # topics, homes and folders, by id and by path
        self.warnings: set[str] = set()  # those that the owners are known to have been given
        # Who is told of news in a topic or a collection. `members/audience.py` fills it.
        self.followers: dict[str, list[Member]] = {}
        self.gaps: dict[object, Any] = {}  # by reader of an inbox; mail/gaps.py fills it

    async def caller(self, sql: Sql, principal: Principal) -> Caller | None:
        """None if the database no longer has the principal, as after it has gone back."""
        if principal.credential is None:
            return Caller(principal.subject, "root" if principal.subject == "root" else "anonymous")
        if principal.credential not in self._callers:
            rows = await sql.fetch(IDENTITY.caller, principal.credential)
            if not rows:
                return None
            subject, handle, role, ceiling, *standing, groups = rows[0]
            standing.append(frozenset([ALL, *groups]))
            self._callers[principal.credential] = Caller(
                subject, role, handle, principal.credential, Ceiling(**ceiling), *standing
            )
        caller = self._callers[principal.credential]
        return caller if caller.subject == principal.subject else None

    async def members(self, sql: Sql, names: Iterable[str]) -> dict[str, Member]:
        """A mapping that holds at least those of the ids and handles that exist."""
        if missing := [name for name in names if name not in self._members]:
            for id, handle, role, retired, paused, rows in await sql.fetch(
                IDENTITY.members, missing
            ):
                consumers = {row["name"]: ConsumerRow(*row) for row in rows}
                member = Member(id, Subject(id=id, handle=handle), role, retired, paused, consumers)
                self._members[id] = self._members[handle] = member
        return self._members

    def knows_group(self, name: str) -> bool:
        return name in self._groups

    async def groups(self, sql: Sql, names: Iterable[str]) -> Mapping[str, GroupRow]:
        """A mapping that holds at least those of the ids and names that exist."""
        if missing := [name for name in names if name not in self._groups]:
            found = [GroupRow(*row) for row in await sql.fetch(IDENTITY.groups, missing, ALL)]
            # A subject may have the same name as a group, so load that too.
            await self.members(sql, [group.name for group in found])
            self._groups |= {key: group for group in found for key in (group.id, group.name)}
        return self._groups

    async def grants(self, sql: Sql, caller: Caller) -> dict[str, str]:
        """Resource id -> the widest access given to the caller or to its whole space."""
        if not caller.is_member:
            return {}
        if caller.subject not in self._grants:
            rows = await sql.fetch(IDENTITY.grants, caller.subject)
            self._grants[caller.subject] = dict(sorted(map(tuple, rows)))  # write sorts last
        return self._grants[caller.subject]

    async def scope(self, sql: Sql, caller: Caller) -> str:
        """A short tag of what the caller can see. It changes with ceiling, grants or openings."""
        if caller.credential not in self._scopes:
            view = canonical_json([caller.ceiling, await self.grants(sql, caller), caller.openings])
            self._scopes[caller.credential] = b64(hashlib.sha256(view).digest()[:6])
        return self._scopes[caller.credential]

    def known_folder(self, name: str) -> Resource | None:
        """The topic, home or folder with this id or canonical path, if it is already loaded."""
        return self._named.get(name)

    async def folders(self, sql: Sql, ids: Iterable[str]) -> Mapping[str, Resource]:
        """A mapping that holds at least these resources, which must be able to have children."""
        missing = [id for id in ids if id not in self._folders]
        if not missing:
            return self._folders
        rows = {row["id"]: ResourceRow(*row) for row in await sql.fetch(TREE.lineages, missing)}
        # Posts and messages are not cached: they are many, and change without the counter.
        found = ChainMap[str, Resource]({}, self._folders)

        def place(id: str) -> Resource:
            if id not in found:
                row = rows[id]
                folder = Resource(row, place(row.parent) if row.parent else None)
                (found if row.type in ("message", "post") else self._folders)[id] = folder
                if row.type in FOLDER_TYPES and row.space == self._space:
                    self._named[id] = self._named[folder.path] = folder
            return found[id]

        for id in rows:
            place(id)
        return found


class AuthorityCaches:
    """The newest AuthorityCache of each space, shared by all requests of this process."""

    def __init__(self) -> None:
        self._by_space: dict[int, AuthorityCache] = {}

    def at(self, space: SpaceRow) -> AuthorityCache:
        cache = self._by_space.get(space.id)
        if cache is None or not space.keeps_authority_of(cache.valid_at):
            cache = self._by_space[space.id] = AuthorityCache(space)
        cache.valid_at = space
        return cache
