"""A migration takes as long as it needs, says so, and applies whole or not at all."""
# ruff: noqa: F811

import asyncio
import logging
import signal

import asyncpg
import pytest

from restante.storage.postgres import migrate as migrating
from restante.storage.postgres.database import SQL, UnusableDatabaseError, open_database
from restante.storage.postgres.migrate import migrate, migration_files
from tests.support.cli import msg  # noqa: F401

REWRITE = """
alter table spaces add column added integer;
do $$ begin raise notice 'Rewrote spaces'; end $$;
select pg_sleep(0.3);
select pg_advisory_xact_lock(7);  -- which the test holds
"""


@pytest.fixture
async def admin(database_url):
    connection = await asyncpg.connect(database_url)
    yield connection
    connection.terminate()


@pytest.fixture
async def database(database_url, admin, tmp_path, monkeypatch, caplog):
    """One migration behind, which cannot end before `admin` commits."""
    async with open_database(database_url) as opened:
        await migrate(opened)
        (file := tmp_path / "900_rewrite.sql").write_text(REWRITE)
        monkeypatch.setattr(migrating, "migration_files", lambda: migration_files() | {900: file})
        monkeypatch.setattr(migrating, "QUIET_SECONDS", 0)
        caplog.set_level(logging.INFO, "restante")
        await admin.execute("begin; select pg_advisory_xact_lock(7)")
        yield opened


async def logged(caplog, text):
    async with asyncio.timeout(20):
        while text not in caplog.text:
            await asyncio.sleep(0.01)


async def applied(database):
    rows = await database.fetch("select * from spaces, migrations where number = 900")
    assert bool(rows) == ("added" in (await database.fetch("select * from spaces"))[0].keys())  # noqa: SIM118
    return bool(rows)


async def test_it_outlasts_time_limits_while_another_server_waits(database, admin, caplog):
    [[name]] = await database.fetch("select current_database()")
    for limit in ("statement_timeout", "lock_timeout"):
        await database.fetch(f"alter database {name} set {limit} = '200ms'")
    first = asyncio.create_task(migrate(database))
    await logged(caplog, "Migrating: Rewrote spaces")
    await logged(caplog, "Still applying migration 900_rewrite")
    caplog.clear()
    second = asyncio.create_task(migrate(database))
    await logged(caplog, "Waiting for another process")
    await admin.execute("commit")
    await asyncio.gather(first, second)
    assert await applied(database)
    assert "Applying" not in caplog.text


async def test_one_that_is_cut_off_changes_nothing_and_runs_again(database, admin, caplog):
    first = asyncio.create_task(migrate(database))
    await logged(caplog, "Rewrote spaces")
    await admin.execute(
        """select pg_terminate_backend(pid) from pg_stat_activity
        where datname = current_database() and pid <> pg_backend_pid() and query ~ 'Rewrote';
        commit"""
    )
    with pytest.raises(UnusableDatabaseError, match="nothing is lost"):
        await first
    assert not await applied(database)
    await migrate(database)
    assert await applied(database)


async def test_a_waiting_server_says_so_and_can_be_stopped(database_url, admin, msg):
    await admin.execute(f"begin; {SQL.prepare_migrations}")
    server = await msg.spawn("serve", "--port", 0, "--database-url", database_url)
    try:
        assert b"Waiting for another process" in await server.stderr.readline()
    finally:
        server.send_signal(signal.SIGTERM)
    assert await server.wait() == 0
