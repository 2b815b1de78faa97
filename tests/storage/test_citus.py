"""What only a distributed database can get wrong. tests/support/citus.py says how to run these."""
# ruff: noqa: F811

import asyncio
import json
import os
from datetime import UTC, datetime

import pytest
from yarl import URL

from restante.app.cli.backups import open_store
from restante.storage.backup import take
from restante.storage.backup.folder import BackupFolder
from tests.support import citus
from tests.support.agents import Space, refused
from tests.support.backups import Site, new_site  # noqa: F401
from tests.support.cli import msg  # noqa: F401
from tests.support.git import git  # noqa: F401
from tests.support.sample import FIRST_FORMAT, check_sample, copy_first_format
from tests.support.servers import Clock


def name_of(server):
    return URL(server.settings.database_url).name


async def id_of(space):
    database = space.server.executor.services.database
    [(id,)] = await database.fetch("select id from spaces where name = $1", space.name)
    return id


async def pair_on_each_worker(server):
    found = {}
    while len(found) < len(citus.WORKERS):
        space = await Space.add(server)
        _, place = await citus.place_of(name_of(server), await id_of(space))
        if place not in found:
            found[place] = (await space.agent("alice"), await space.agent("bob"))
    return found


async def test_limits_and_plan_settings_reach_the_worker(server, space):
    database, id = server.executor.services.database, await id_of(space)
    on_worker = "select current_setting($2 || left(name, 0)) from spaces where id = $1"
    [(answering,)] = await database.fetch(on_worker, id, "application_name")
    assert answering.startswith("citus_internal")
    for name in ("jit", "enable_seqscan"):
        assert (await database.fetch(on_worker, id, name))[0][0] == "off"
    async with database.transaction(id) as connection:
        assert await connection.fetchval(on_worker, id, "lock_timeout") == "15s"
        idle = await connection.fetchval(on_worker, id, "idle_in_transaction_session_timeout")
        assert idle == "8s"


async def test_a_lost_worker_takes_only_its_spaces_and_only_meanwhile(new_server, msg):
    server = await new_server()
    (place, (alice, bob)), (_, (carol, dave)), *_ = (await pair_on_each_worker(server)).items()
    await alice.send(bob, "before")
    await carol.send(dave, "before")
    await dave.inbox()  # to find the space of a new token, a server asks every worker
    async with citus.worker_down(name_of(server), place):
        for _ in range(2):  # on a connection that was open, and on a new one
            with refused("dependency_unavailable"):
                await alice.send(bob, "lost")
        await carol.send(dave, "meanwhile")
        await dave.ack(await dave.inbox())
        doctor = await msg("doctor", "--database-url", server.settings.database_url, "--json")
        assert "Citus cannot reach {}:{}".format(*place) in str(doctor.json)
    await alice.send(bob, "after")
    assert [item["message"]["body"] for item in await bob.inbox()] == ["before", "after"]


async def test_a_shard_does_not_move_from_under_a_spaces_lock(new_server):
    server = await new_server()
    space = await Space.add(server)
    name, id = name_of(server), await id_of(space)
    waits = "select from pg_locks where locktype = 'advisory' and not granted"
    async with server.executor.services.database.transaction(id) as connection:
        moving = asyncio.create_task(citus.move(name, id, "block_writes"))
        while not (moving.done() or await connection.fetch(waits)):
            await asyncio.sleep(0.05)
        assert not moving.done()
    await moving


@pytest.mark.parametrize("moves", [False, True])
async def test_a_backup_is_of_one_moment(new_server, new_site, tmp_path, monkeypatch, moves):
    server = await new_server()
    pairs, dump, dumps = (await pair_on_each_worker(server)).values(), take._dump, []

    async def dump_late(*arguments):
        if not dumps:
            for alice, bob in pairs:
                await alice.send(bob)
            await Space.add(server, "late")
            if moves:
                await citus.move(name_of(server), await id_of(alice.space), "block_writes")
        dumps.append(await dump(*arguments))
        return dumps[-1]

    monkeypatch.setattr(take, "_dump", dump_late)
    async with open_store(server.settings) as store:
        await take.take_backup(store, BackupFolder(tmp_path / "b"), lambda: datetime.now(UTC))
    assert len(dumps) == 1 + moves
    site = await new_site("restored")
    (await site.admin("restore", tmp_path / "b")).ok()
    assert len(await site.fetch("select from deliveries")) == (len(pairs) if moves else 0)
    for table in ("spaces", "unique_names"):
        assert len(await site.fetch(f"select from {table} where name = 'late'")) == moves


async def test_a_purge_reaches_the_workers_files(new_server, msg):
    server, secret = await new_server(), os.urandom(12).hex()
    space = await Space.add(server)
    alice, bob = await space.agent("alice"), await space.agent("bob")
    sent = await alice.send(bob, secret, title=secret)
    await alice.send(bob, "another")
    await citus.run(server.settings.database_url, "analyze revisions")

    async def holders():
        found = []
        for url in citus.nodes(name_of(server)):
            await citus.run(url, "checkpoint")
            found += await citus.run(
                url,
                """select file from pg_database, concat('base/', oid, '/') folder,
                pg_ls_dir(folder) file where datname = current_database()
                and position($1 in pg_read_binary_file(folder || file, 0, 99999999, true)) > 0""",
                secret.encode(),
            )
        return found

    assert await holders()
    site = Site(msg, server.settings.data, server.settings.database_url)
    assert (await site.admin("purge", sent["id"], "--yes", "--json")).ok().json["rewritten"]
    assert not await holders()


async def test_an_ordinary_role_restores_an_old_backup_and_distributes_it(msg, git, tmp_path):
    async with citus.new_cluster() as url:
        role = name = URL(url).name
        await citus.run(url, f"create role {role} login")  # Citus makes it on the workers too
        for node in citus.nodes(name):
            async with citus.connected(node) as connection:
                await connection.execute(
                    f"set citus.enable_ddl_propagation = off; alter database {name} owner to {role}"
                )
        site, clock = Site(msg, tmp_path / "data", str(URL(url).with_user(role))), Clock()
        restored = await site.admin("restore", copy_first_format(tmp_path / "old"), "--json")
        clock.ahead = datetime.fromisoformat(restored.ok().json["taken_at"]) - datetime.now(UTC)
        clock.advance(1)
        assert (await site.admin("distribute", "--shards", "2", "--json")).ok().json["tables"]
        assert not (await site.admin("distribute", "--json")).ok().json["tables"]
        (await site.admin("verify")).ok()
        (await site.admin("backup", tmp_path / "new")).ok()
        async with site.serve(clock=clock) as server:
            await check_sample(server, json.loads((FIRST_FORMAT / "sample.json").read_text()), git)
