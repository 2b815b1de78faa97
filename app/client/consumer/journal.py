"""A consumer's SQLite file. Each change is one transaction, on disk before it returns.

pending -> begun -> finished -> done
             |          '-> refused
             '-> pending (to try again), failed or interrupted
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from restante.app.client.protocol import new_request_id
from restante.app.client.watching import Data, edition
from restante.schema.core.errors import RestanteError

STATE_IN_USE = "state_in_use"
INVALID_STATE = "invalid_state"

State = Literal["pending", "begun", "interrupted", "failed", "finished", "refused", "done"]

_APPLICATION_ID = 0x52535443
_KEEP_SENT_SECONDS = 30 * 86400
_ENTRIES = "select item_id, state, attempts, reason, claim, saved from items"


@dataclass(frozen=True)
class Entry:
    """Where an item stands in the local queue."""

    item_id: str
    state: State
    attempts: int
    reason: str | None
    claim: str | None
    saved: int  # 1 once its attachments are on disk

    @property
    def stuck(self) -> bool:
        """Whether it waits for `retry` or `mark_done`."""
        return self.state in ("interrupted", "failed", "refused")


@dataclass
class Write:
    """A request in the outbox."""

    operation: str
    arguments: Data
    files: list[str] = field(default_factory=list)  # local ones, still to upload and attach
    request_id: str = field(default_factory=new_request_id)
    answers: bool = False  # it is a message in reply to the item


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # An existing file is left to SQLite: closing any descriptor of it would drop its lock.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        with self._errors():
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
            try:
                self._open()
            except BaseException:
                self.close()
                raise

    def _open(self) -> None:
        run = self._database.execute
        # The lock lasts until the file is closed, or its process dies.
        run("pragma locking_mode = exclusive")
        run("pragma synchronous = extra")
        run("pragma fullfsync = on")
        run("begin exclusive")
        empty = not run("select 1 from sqlite_master").fetchall()
        self._database.commit()
        if empty:
            tables = Path(__file__).with_suffix(".sql").read_text()
            mark = f"pragma application_id = {_APPLICATION_ID}"
            self._database.executescript(f"begin; {tables}; {mark}; commit")
        elif run("pragma application_id").fetchone()[0] != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it is another program's database")
        run("pragma journal_mode = wal")
        with self._change() as database:
            database.execute(
                "update items set state = 'interrupted', reason = 'its process ended' "
                "where state <> 'done' and state = 'begun'"
            )

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                message = f"Another consumer has {self.path} open. Stop that one first."
                raise RestanteError(STATE_IN_USE, message) from None
            message = f"Cannot keep a consumer's state in {self.path}: {error}."
            raise RestanteError(INVALID_STATE, message) from None

    @contextmanager
    def _change(self) -> Iterator[sqlite3.Connection]:
        with self._errors(), self._database as database:
            yield database

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._errors():
            return self._database.execute(query, values).fetchall()

    def fact(self, name: str) -> str | None:
        rows = self._rows("select value from facts where name = ?", name)
        return rows[0][0] if rows else None

    def set_fact(self, name: str, value: str | None) -> None:
        if value != self.fact(name):
            with self._change() as database:
                database.execute("replace into facts values (?, ?)", (name, value))

    # The queue

    def _entries(self, where: str, *values: object) -> list[Entry]:
        return [Entry(*row) for row in self._rows(f"{_ENTRIES} where {where}", *values)]

    def entry(self, item_id: str) -> Entry | None:
        return next(iter(self._entries("item_id = ?", item_id)), None)

    def entries(self) -> list[Entry]:
        return self._entries("state <> 'done' order by seq")

    def first(self, state: State) -> Entry | None:
        """The oldest item in a state that does not have to wait."""
        where = "state <> 'done' and state = ? and due <= ? order by seq limit 1"
        return next(iter(self._entries(where, state, time.time())), None)

    def next_due(self) -> float | None:
        [(due,)] = self._rows(
            "select min(due) from items where state <> 'done' and state = 'pending'"
        )
        return None if due is None else float(due)

    def all_saved(self) -> bool:
        return not self._rows("select 1 from items where state <> 'done' and not saved limit 1")

    def content(self, item_id: str) -> Data:
        item: Data = json.loads(
            self._rows("select content from items where item_id = ?", item_id)[0][0]
        )
        return item

    def store(self, items: Iterable[Data], claim: str | None = None, attempts: int = 0) -> None:
        """Queue those that are new. A known one only takes the new claim."""
        with self._change() as database:
            for item in items:
                key = item["item_id"], edition(item)
                other = "delete from items where item_id = ? and edition <> ?"
                if database.execute(other, key).rowcount:
                    database.execute("delete from outbox where item_id = ?", key[:1])
                saved = not (item.get("message") or {}).get("attachments")
                database.execute(
                    "insert into items (item_id, edition, seq, content, saved, claim, attempts) "
                    "values (?, ?, ?, ?, ?, ?, ?) "
                    "on conflict (item_id) do update set claim = excluded.claim",
                    (*key, item["seq"], json.dumps(item), saved, claim, attempts),
                )

    def update(self, item_id: str, **columns: object) -> None:
        changes = ", ".join(f"{name} = ?" for name in columns)
        with self._change() as database:
            database.execute(
                f"update items set {changes} where item_id = ?", (*columns.values(), item_id)
            )

    def forget(self, item_id: str) -> None:
        with self._change() as database:
            database.execute("delete from outbox where item_id = ?", (item_id,))
            database.execute("delete from items where item_id = ?", (item_id,))

    # The outbox

    def finish(self, item_id: str, writes: Iterable[Write]) -> None:
        """Record that the action ended, together with all that it wants sent."""
        with self._change() as database:
            database.execute("delete from outbox where item_id = ?", (item_id,))
            database.executemany(
                "insert into outbox (item_id, request_id, write) values (?, ?, ?)",
                [(item_id, write.request_id, json.dumps(vars(write))) for write in writes],
            )
            database.execute(
                "update items set state = 'finished', reason = null, due = 0 where item_id = ?",
                (item_id,),
            )

    def writes(self, item_id: str) -> list[Write]:
        rows = self._rows("select write from outbox where item_id = ? order by number", item_id)
        return [Write(**json.loads(text)) for (text,) in rows]

    def rewrite(self, item_id: str, write: Write) -> None:
        with self._change() as database:
            database.execute(
                "update outbox set write = ? where item_id = ? and request_id = ?",
                (json.dumps(vars(write)), item_id, write.request_id),
            )

    def close_item(self, item_id: str) -> None:
        now = time.time()
        with self._change() as database:
            database.execute(
                "update items set state = 'done', content = null where item_id = ?", (item_id,)
            )
            database.execute("update outbox set sent_at = ? where item_id = ?", (now, item_id))
            database.execute("delete from outbox where sent_at < ?", (now - _KEEP_SENT_SECONDS,))

    def reopen(self, items: Iterable[Data]) -> None:
        """The server has these as pending. For those that are done here, send the result again."""
        with self._change() as database:
            for item in items:
                if database.execute(
                    "update items set state = 'finished' "
                    "where item_id = ? and edition = ? and state = 'done'",
                    (item["item_id"], edition(item)),
                ).rowcount:
                    database.execute(
                        "update outbox set sent_at = null where item_id = ?", (item["item_id"],)
                    )
