"""A new consumer's past is copied in short turns, into a draft that then becomes the consumer.

A draft is a disabled row of `consumers` whose name starts with `~`, and whose `filter` tells how
far it has got. It is named by what was asked, so a retry goes on where a crash left it. Whatever
changes a past item changes it in drafts too, and the sweep removes those that nobody finishes.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

from restante.resolvers.engine.preparing import UnpreparedError
from restante.resolvers.engine.unit import Unit
from restante.schema.codec import canonical_json
from restante.schema.operations.mail.consumer import Filter
from restante.storage.postgres.database import Row
from restante.storage.postgres.rows import ConsumerRow
from restante.storage.postgres.sql import Queries

SQL = Queries("mail/consumers")

_ITEMS_IN_A_TURN = 500


def _progress(unit: Unit, copied: int) -> dict[str, float]:
    return {"copied": copied, "at": unit.now.timestamp()}


@dataclass(frozen=True)
class Draft:
    source: ConsumerRow  # the subject's default consumer
    name: str
    filter: Filter

    @property
    def _parts(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self.filter).items() if part is not None}

    @property
    def _key(self) -> tuple[str, str]:
        asked = hashlib.sha256(canonical_json([self.name, self._parts])).hexdigest()
        return self.source.subject, f"~{asked}"

    async def _open(self, unit: Unit) -> Row:
        """Its id, and the feed number up to which it has the past."""
        return (await unit.fetch(SQL.open_draft, *self._key, _progress(unit, 0)))[0]

    async def _end_of_turn(self, unit: Unit, copied: int) -> int | None:
        """None where one turn takes all that is left."""
        last: int | None = await unit.fetch_value(
            SQL.nth_item, self.source.id, copied, _ITEMS_IN_A_TURN
        )
        return last

    async def _copy(self, unit: Unit, id: int, copied: int, last: int) -> None:
        wanted = (self.filter.types, self.filter.senders, self.filter.kinds, self.filter.resources)
        await unit.fetch(SQL.backfill, id, self.source.id, *wanted, self._key[0], copied, last)

    async def _turn(self, unit: Unit) -> bool:
        if await unit.fetch(SQL.named, self.source.subject, self.name):  # another call was first
            return False
        id, copied = await self._open(unit)
        if last := await self._end_of_turn(unit, copied):
            await self._copy(unit, id, copied, last)
            await unit.fetch(SQL.advance_draft, id, _progress(unit, last))
        return last is not None

    async def adopt(self, unit: Unit) -> None:
        """Make it the consumer, with all of the past."""
        id, copied = await self._open(unit)
        if unit.prepared is not None and await self._end_of_turn(unit, copied):
            raise UnpreparedError(lambda context, turns: turns.finish(context, self._turn))
        await self._copy(unit, id, copied, unit.next_seq)
        await unit.change_authority(SQL.adopt_draft, id, self.name, self._parts)
