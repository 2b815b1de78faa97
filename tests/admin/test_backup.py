"""Taking, checking and restoring backups, and verifying blobs."""
# ruff: noqa: F811

import asyncio
import json
import os
from datetime import UTC, datetime

import pytest

from restante.app.cli.backups import open_store
from restante.app.server.settings import Settings
from restante.storage.backup import restore
from restante.storage.backup.folder import BackupFolder
from restante.storage.backup.take import take_backup
from restante.storage.backup.verify import verify_blobs
from tests.support import files
from tests.support.agents import Space
from tests.support.backups import Site, new_site, postgres_15_url  # noqa: F401
from tests.support.cli import msg  # noqa: F401
from tests.support.git import git  # noqa: F401
from tests.support.s3 import s3_bucket, s3_endpoint  # noqa: F401
from tests.support.sample import FIRST_FORMAT, add_sample, check_sample, copy_first_format
from tests.support.servers import Clock

pytestmark = pytest.mark.slow


@pytest.fixture
def backup(tmp_path):
    return copy_first_format(tmp_path / "backup")


def open_store_of(site):
    return open_store(Settings(data=site.data, database_url=site.database_url))


async def refusal(site, *arguments):
    outcome = await site.admin(*arguments, "--json")
    assert outcome.code
    return "{code}: {message}".format(**outcome.json["error"])


async def is_empty(site):
    return not await site.fetch("select from pg_tables where schemaname = 'public'")


async def test_the_first_storage_format_opens(new_site, backup, git):
    site, clock = await new_site("site"), Clock()
    taken_at = (await site.admin("restore", backup, "--json")).ok().json["taken_at"]
    clock.ahead = datetime.fromisoformat(taken_at) - datetime.now(UTC)
    clock.advance(1)
    async with site.serve(clock=clock) as server:
        await check_sample(server, json.loads((FIRST_FORMAT / "sample.json").read_text()), git)


@pytest.mark.s3
async def test_from_embedded_to_postgresql_15_and_s3(
    msg, git, tmp_path, postgres_15_url, s3_endpoint, s3_bucket
):
    small, folder = Site(msg, tmp_path / "small", None), tmp_path / "a backup"
    async with small.serve() as server:
        sample = await add_sample(server)
        (await small.admin("backup", folder)).ok()
    assert {path.stat().st_mode & 0o077 for path in [folder, *folder.rglob("*")]} == {0}

    big = Site(msg, tmp_path / "big", postgres_15_url)
    s3 = ("--s3-endpoint", s3_endpoint, "--s3-bucket", s3_bucket)
    (await big.admin("restore", folder, *s3)).ok()
    async with big.serve(s3_endpoint=s3_endpoint, s3_bucket=s3_bucket) as server:
        alice = (await check_sample(server, sample, git))["alice"]
        leaked = await files.upload(alice, b"leaked")
        assert "wrong_blob_store" in await refusal(big, "purge", leaked["id"], "--yes")
        purged = (await big.admin("purge", leaked["id"], "--yes", "--json", *s3)).ok().json
        assert (purged["blobs"], purged["rewritten"], purged["log_overwritten"]) == (1, True, False)
    assert "All are sound" in (await big.admin("verify", *s3)).ok().out
    (await big.admin("backup", tmp_path / "again", *s3)).ok()


async def test_a_backup_is_one_moment_while_writes_go_on(new_site, tmp_path):
    old, new = await new_site("old"), await new_site("new")
    async with old.serve() as server:
        space = await Space.add(server)
        alice, bob = await space.agent("alice"), await space.agent("bob")
        kept, swept = await files.open_upload(alice), await files.open_upload(alice)
        await files.put(alice, kept, 0, b"copied, and then swept")
        sent, running = [await alice.send(bob)], True

        async def write():
            while running:
                file = await files.upload(alice, os.urandom(8))
                sent.append(await alice.send(bob, attachments=[file["id"]]))

        async with open_store(server.settings) as store:
            get = store.blobs.get

            async def get_amid_clean_up(key):
                data = b"".join([block async for block in get(key)])
                if data == b"copied, and then swept":  # the next snapshot holds the new part
                    await files.put(alice, swept, 0, b"swept under the snapshot")
                elif data == b"swept under the snapshot":
                    for transfer in (kept, swept):
                        await alice.call("transfer.cancel", transfer_id=transfer)
                    await files.run_clean_up(server)
                    data = b"".join([block async for block in get(key)])
                yield data

            store.blobs.get = get_amid_clean_up
            writer = asyncio.create_task(write())
            await take_backup(store, BackupFolder(tmp_path / "backup"), server.clock)
            running = False
            await writer

    copied = [path.read_bytes() for path in (tmp_path / "backup/blobs").glob("*/*/*")]
    assert not [data for data in copied if b"swept" in data]
    (await new.admin("restore", tmp_path / "backup")).ok()
    async with new.serve() as server:
        alice, bob = alice.on(server), bob.on(server)
        assert (await files.status(alice, swept))["state"] == "cancelled"
        messages = [item["message"] for item in await bob.inbox(limit=200)]
        assert [m["id"] for m in messages] == [s["id"] for s in sent[: len(messages) or 1]]
        for message in messages[1:]:
            assert len(await files.fetch(bob, message["attachments"][0]["id"])) == 8


@pytest.mark.parametrize("work", ["backup", "verify"])
async def test_dropped_connections_lose_no_work(new_site, tmp_path, work):
    site = await new_site("site")
    async with site.serve() as server, open_store(server.settings) as store:
        alice = await (await Space.add(server)).agent("alice")
        await files.upload(alice, b"early")
        get, read = store.blobs.get, []

        async def get_and_drop(key):
            read.append(data := b"".join([block async for block in get(key)]))
            pid = store.connection.get_server_pid()
            await site.fetch(f"select pg_terminate_backend({pid}, 5000)")
            if data == b"early":  # a backup copies the next one inside its snapshot
                await files.upload(alice, b"late")
            yield data if work == "backup" else b"bent"

        store.blobs.get = get_and_drop
        if work == "backup":
            await take_backup(store, folder := BackupFolder(tmp_path / "backup"), server.clock)
            assert folder.check() and read == [b"early", b"late"]
        else:
            [fault] = (await verify_blobs(store)).faults
            assert fault.resources


async def test_a_damaged_backup_is_refused_and_changes_nothing(new_site, backup):
    site = await new_site("site")
    assert "It is whole" in (await site.admin("restore", backup, "--check")).ok().out
    blob = next((backup / "blobs").glob("*/*/*"))
    for path in (backup / "tables/revisions.tsv", backup / "blobs.tsv", blob):
        whole = path.read_bytes()
        for damaged, cause in [
            (whole[:-1] + b"?", "does not match its digest"),
            (whole.replace(b"\n", b"\r\n") + b"\r", "line ends"),
            (None, "is missing"),
        ]:
            path.unlink() if damaged is None else path.write_bytes(damaged)
            message = await refusal(site, "restore", backup)
            assert message.startswith(f"backup_damaged: {path} ") and cause in message
        path.write_bytes(whole)

    manifest = json.loads((backup / "manifest.json").read_text())
    for text, code in [
        ("[]", "backup_damaged"),
        (json.dumps(manifest | {"format": 2}), "backup_too_new"),
        (json.dumps(manifest | {"migrations": {"999": "999_later"}}), "backup_too_new"),
        (json.dumps(manifest | {"tables": {}}), "backup_damaged"),
    ]:
        (backup / "manifest.json").write_text(text)
        assert (await refusal(site, "restore", backup)).startswith(code)
    (backup / "manifest.json").unlink()
    assert "never finished" in await refusal(site, "restore", backup)
    assert await is_empty(site)
    assert not list(site.data.glob("blobs/*/*/*"))


async def test_a_target_that_was_used_is_refused(new_site, backup):
    started, full, other = [await new_site(name) for name in ("started", "full", "other")]
    async with started.serve() as server:
        await Space.add(server)
    assert "holds no messages" in await refusal(started, "restore", backup)
    (await full.admin("restore", backup)).ok()
    assert "already holds messages" in await refusal(full, "restore", backup)
    (other.data / "blobs").mkdir(parents=True)
    (other.data / "blobs/foreign").write_text("of another server")
    assert "such as foreign" in await refusal(other, "restore", backup)
    assert await is_empty(other)
    assert "no_store" in await refusal(other, "backup", backup.with_name("none"))
    assert "folder_not_empty" in await refusal(full, "backup", backup)
    assert "It is whole" in (await full.admin("restore", backup, "--check")).ok().out


async def test_a_killed_restore_leaves_nothing_and_runs_again(msg, new_site, backup):
    site = await new_site("site")
    keys = [line.split()[0] for line in (backup / "blobs.tsv").read_text().splitlines()]
    # The check reads the last blob as a file. By the time it is copied, it is a pipe that blocks.
    last, whole = backup / "blobs" / keys[-1], (backup / "blobs" / keys[-1]).read_bytes()
    async with open_store_of(site) as store, store.connection.transaction():
        await store.connection.execute(
            "select pg_advisory_xact_lock(hashtext('restante migrations'))"
        )
        process = await msg.spawn("admin", "restore", backup, *site.options)
        while not await site.fetch(
            "select from pg_stat_activity "
            "where datname = current_database() and wait_event = 'advisory'"
        ):
            assert process.returncode is None
        last.unlink()
        os.mkfifo(last)
    pipe = await asyncio.to_thread(os.open, last, os.O_WRONLY)
    process.kill()
    await process.wait()
    os.close(pipe)
    assert await is_empty(site)

    last.unlink()
    last.write_bytes(whole)
    (site.data / "blobs" / keys[0]).parent.mkdir(parents=True, exist_ok=True)
    (site.data / "blobs" / keys[0]).write_text("damaged since")
    (await site.admin("restore", backup)).ok()
    assert (await site.admin("verify", "--json")).ok().json["blobs"] == len(keys)


async def test_later_migrations_run_on_the_restored_rows(new_site, backup, monkeypatch):
    later = backup.with_name("999_later.sql")
    later.write_text("create table counted as select count(*) from subjects")
    known = restore.migration_files()
    monkeypatch.setattr(restore, "migration_files", lambda: known | {999: later})
    site, folder = await new_site("site"), BackupFolder(backup)
    async with open_store_of(site) as store:
        await restore.restore_backup(store, folder, folder.check(), "")
    assert await site.fetch("select * from counted") == [(3,)]
    # The restored schema is the one that migrations give: nothing stays dropped or switched off.
    fresh = await new_site("fresh")
    async with fresh.serve():
        for query in (
            "select conname, convalidated from pg_constraint "
            "where contype = 'f' and connamespace = 'public'::regnamespace order by 1",
            "select indexdef from pg_indexes where schemaname = 'public' order by 1",
        ):
            assert await site.fetch(query) == await fresh.fetch(query) != []


async def test_verify_names_what_is_hurt_and_backup_refuses_it(new_site, tmp_path):
    site = await new_site("site")
    async with site.serve() as server:
        space = await Space.add(server)
        alice, bob = await space.agent("alice"), await space.agent("bob")
        lost, bent, _ = [await files.upload(alice, data) for data in (b"lost", b"bent", b"fine")]
        sent = await alice.send(bob, attachments=[lost["id"]])
        [attached] = (await bob.call("message.get", id=sent["id"]))["attachments"]
        blobs = {path.read_bytes(): path for path in site.data.glob("blobs/*/*/*")}
        blobs[b"lost"].unlink()
        blobs[b"bent"].write_bytes(b"bend")

        found = await site.admin("verify", "--json")
        assert (found.code, found.json["blobs"]) == (1, 3)
        assert {
            fault["problem"]: {(r["id"], r["path"]) for r in fault["resources"]}
            for fault in found.json["faults"]
        } == {
            "missing": {(lost["id"], lost["path"]), (attached["id"], attached["path"])},
            "damaged": {(bent["id"], bent["path"])},
        }
        assert bent["path"] in (await site.admin("verify")).out
        assert "blobs_damaged" in await refusal(site, "backup", tmp_path / "new/backup")
        assert not (tmp_path / "new").exists()
        (tmp_path / "backup").mkdir()
        assert "blobs_damaged" in await refusal(site, "backup", tmp_path / "backup")
        assert not list((tmp_path / "backup").iterdir())

        blobs[b"bent"].write_bytes(b"bent")
        (await site.admin("purge", lost["id"], "--yes", "--no-rewrite")).ok()
        (await site.admin("verify")).ok()
        (await site.admin("backup", tmp_path / "backup")).ok()
