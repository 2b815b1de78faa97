"""A database and its blob store know each other, so no copy or wrong setting harms a file."""
# ruff: noqa: F811

import asyncio
import shutil
from dataclasses import replace

import asyncpg
import pytest
from yarl import URL

from restante.storage.blobs import heartbeat, move, open_blob_store
from restante.storage.blobs.ownership import WrongBlobStore
from tests.support import files
from tests.support.agents import Space
from tests.support.backups import Site, new_site  # noqa: F401
from tests.support.citus import WORKERS
from tests.support.cli import msg  # noqa: F401
from tests.support.s3 import s3_bucket, s3_endpoint  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.fixture
def s3(s3_endpoint, s3_bucket):
    return {"s3_endpoint": s3_endpoint, "s3_bucket": s3_bucket}


def flags(s3):
    return ["--s3-endpoint", s3["s3_endpoint"], "--s3-bucket", s3["s3_bucket"]]


async def add_file(server, data=b"kept"):
    alice = await (await Space.add(server)).agent("alice")
    return alice, (await files.upload(alice, data))["id"]


async def with_a_file(site, **options):
    async with site.serve(**options) as server:
        return await add_file(server)


async def refused_start(site, **options):
    with pytest.raises(WrongBlobStore) as refusal:
        async with site.serve(**options):
            pass
    return str(refusal.value)


async def refusal(site, *arguments):
    outcome = await site.admin(*arguments, "--json")
    assert outcome.code
    return "{code}: {message}".format(**outcome.json["error"])


async def health(server):
    async with server.http.get("/-/health") as response:
        return response.status


async def on_cluster(cluster_url, *statements):
    connection = await asyncpg.connect(cluster_url)
    for statement in statements:
        await connection.execute(statement)
    await connection.close()


async def clone(site, cluster_url):
    if WORKERS:
        pytest.skip("CREATE DATABASE copies no workers.")
    url = URL(site.database_url)
    await on_cluster(cluster_url, f"create database {url.name}_copy template {url.name}")
    return replace(site, database_url=str(url.with_path(f"/{url.name}_copy", keep_query=True)))


async def put_back(site, cluster_url):
    """The clone takes the original's name, which is all that a disk snapshot would show."""
    name = URL(site.database_url).name
    await on_cluster(
        cluster_url,
        f"drop database {name} with (force)",
        f"alter database {name}_copy rename to {name}",
    )


async def forget_labels(site):
    """As the first release left it."""
    await site.fetch("delete from server_state where name = 'blob_store'")
    for label in (".owner", ".heartbeat"):
        (site.data / "blobs" / label).unlink()


async def test_a_missing_folder_stops_the_start_and_is_not_made(new_site, tmp_path):
    site = await new_site("site")
    _, file = await with_a_file(site)
    blobs = site.data / "blobs"
    blobs.rename(tmp_path / "unmounted")
    assert f"{blobs}, which is missing" in await refused_start(site)
    for command in (["purge", file, "--yes"], ["verify"], ["blobs", "take-over"]):
        assert "wrong_blob_store" in await refusal(site, *command)
    (await site.admin("space", "add", "other")).ok()
    assert not blobs.exists()

    (await site.admin("blobs", "take-over", "--allow-missing")).ok()
    async with site.serve() as server:
        assert await health(server) == 200


@pytest.mark.s3
async def test_other_s3_settings_are_refused_until_the_blobs_move(msg, new_site, s3):
    site = await new_site("site")
    folder, bucket = str(site.data / "blobs"), "{s3_endpoint}/{s3_bucket}".format(**s3)
    async with site.serve() as old:
        alice, file = await add_file(old)
        await old.executor.services.blobs.put_bytes("ledger/note", b"note")
        message = await refused_start(site, **s3)
        assert folder in message and bucket in message and "blobs move" in message
        env = {f"MSG_{name.upper()}": value for name, value in s3.items()}
        checks = (await msg("doctor", *site.options, "--json", env=env)).json["checks"]
        [blobs] = [check for check in checks if check["name"] == "blobs"]
        assert blobs["status"] == "failed" and folder in blobs["detail"]
        async with open_blob_store(site.data, **s3) as store:
            assert not await store.is_present()

        (await site.admin("blobs", "move", *flags(s3))).ok()
        assert not list(site.data.glob("blobs/[!.]*"))
        assert await health(old) == 503
        with pytest.raises(Exception, match="dependency_unavailable"):
            await files.upload(alice, b"too late")
    assert bucket in await refused_start(site)
    assert bucket in await refused_start(site, **s3 | {"s3_bucket": "mistyped"})
    async with site.serve(**s3) as server:
        assert await files.fetch(alice.on(server), file) == b"kept"
        assert await server.executor.services.blobs.get_bytes("ledger/note") == b"note"

    (await site.admin("blobs", "move")).ok()
    async with site.serve() as server:
        assert await files.fetch(alice.on(server), file) == b"kept"
        assert await files.blob_sizes(server) == [4]


@pytest.mark.parametrize("step, call", [("_copy", 1), ("_copy", 2), ("digest_of", 1)])
async def test_an_interrupted_move_runs_again(new_site, tmp_path, monkeypatch, step, call):
    site = await new_site("site")
    alice, file = await with_a_file(site)
    moved, real, calls = replace(site, data=tmp_path / "moved"), getattr(move, step), []

    async def interrupted(*arguments):
        calls.append(await real(*arguments))
        if len(calls) == call:
            raise WrongBlobStore("Interrupted.")
        return calls[-1]

    monkeypatch.setattr(move, step, interrupted)
    assert "Interrupted" in await refusal(moved, "blobs", "move")
    assert (await moved.admin("blobs", "move", "--json")).ok().json["blobs"] == 1
    assert not list(site.data.glob("blobs/*/*/*"))
    async with moved.serve() as server:
        assert await files.fetch(alice.on(server), file) == b"kept"


@pytest.mark.s3
async def test_a_restore_takes_a_live_bucket_only_when_told_to(new_site, tmp_path, s3):
    live, copy = await new_site("live"), await new_site("copy")
    async with live.serve(**s3) as server:
        alice, file = await add_file(server)
        transfer = await files.open_upload(alice)
        await files.put(alice, transfer, 0, b"in flight")
        (await live.admin("backup", tmp_path / "backup", *flags(s3))).ok()
        restore = ["restore", tmp_path / "backup", *flags(s3)]
        assert "belongs to the database" in await refusal(copy, *restore)
        assert "belongs to the database" in await refused_start(await new_site("new"), **s3)

        (await copy.admin(*restore, "--take-over")).ok()
        await alice.call("transfer.cancel", transfer_id=transfer)
        with pytest.raises(WrongBlobStore):
            await files.run_clean_up(server)
        assert await health(server) == 503
        assert "wrong_blob_store" in await refusal(live, "purge", file, "--yes", *flags(s3))
    assert (await copy.admin("verify", "--json", *flags(s3))).ok().json["blobs"] == 2


@pytest.mark.s3
async def test_a_copied_data_folder_cannot_use_the_bucket(msg, tmp_path, s3):
    live, copy = Site(msg, tmp_path / "live", None), Site(msg, tmp_path / "copy", None)
    _, file = await with_a_file(live, **s3)
    shutil.copytree(live.data, copy.data)
    message = await refusal(copy, "purge", file, "--yes", *flags(s3))
    assert str(live.data) in message and str(copy.data) in message
    purged = await live.admin("purge", file, "--yes", "--no-rewrite", "--json", *flags(s3))
    assert purged.ok().json["blobs"] == 1 and not purged.err


async def test_a_cloned_database_needs_its_own_copy_of_the_store(new_site, cluster_url, tmp_path):
    live = await new_site("live")
    alice, file = await with_a_file(live)
    copy = await clone(live, cluster_url)
    assert "take-over" in await refused_start(copy)
    copy.data = shutil.copytree(live.data, tmp_path / "copy")
    (await copy.admin("purge", file, "--yes", "--no-rewrite")).ok()
    async with live.serve() as server:
        assert await files.fetch(alice.on(server), file) == b"kept"


async def test_an_older_copy_serves_but_deletes_nothing(new_site, cluster_url):
    site = await new_site("site")
    async with site.serve() as server:
        alice, file = await add_file(server)
        transfer = await files.open_upload(alice)
        await files.put(alice, transfer, 0, b"sealed later")
    await clone(site, cluster_url)
    async with site.serve() as server:
        await files.seal(alice.on(server), transfer, b"sealed later")
    await put_back(site, cluster_url)
    async with site.serve() as server:
        await alice.on(server).call("transfer.cancel", transfer_id=transfer)
        await files.run_clean_up(server)
        assert await files.blob_sizes(server) == [4, 12]
        assert "A later state" in await refusal(site, "purge", file, "--yes")
        (await site.admin("blobs", "take-over")).ok()
        await files.run_clean_up(server)
        assert await files.blob_sizes(server) == [4]


async def test_a_fresh_copy_waits_for_the_original_to_fall_silent(
    new_site, cluster_url, monkeypatch
):
    site = await new_site("site")
    await with_a_file(site)
    await clone(site, cluster_url)
    await put_back(site, cluster_url)
    async with site.serve() as server:
        assert not await server.executor.services.blobs.renew_heartbeat()
        monkeypatch.setattr(heartbeat, "QUIET_SECONDS", 0)
        assert await server.executor.services.blobs.renew_heartbeat()


async def test_a_store_without_labels_goes_to_the_database_whose_blobs_it_has(new_site, tmp_path):
    site, other = await new_site("site"), await new_site("other")
    alice, file = await with_a_file(site)
    (await site.admin("backup", tmp_path / "backup")).ok()
    await forget_labels(site)
    other.data = site.data
    assert "a server may be using" in await refusal(other, "restore", tmp_path / "backup")
    assert "another database's blobs" in await refused_start(other)
    assert "--from" in await refused_start(replace(site, data=tmp_path / "wrong"))
    async with site.serve() as server:
        assert await files.fetch(alice.on(server), file) == b"kept"


async def test_blobs_that_were_split_over_two_stores_are_gathered(new_site, tmp_path):
    site = await new_site("site")
    await with_a_file(site)
    await with_a_file(site)
    await forget_labels(site)
    (second := tmp_path / "second").mkdir()
    min(site.data.glob("blobs/[0-9]*")).rename(second / "1")
    (await site.admin("blobs", "move", "--from", second)).ok()
    assert (await site.admin("verify", "--json")).ok().json["blobs"] == 2


@pytest.mark.s3
async def test_a_bucket_is_not_moved_onto_itself_under_another_name(new_site, s3):
    site = await new_site("site")
    await with_a_file(site, **s3)
    await site.fetch("delete from server_state where name = 'blob_store'")
    async with open_blob_store(site.data, **s3) as store:
        await store._s3.delete_object(Bucket=s3["s3_bucket"], Key=".owner")
        alias = store.place.replace("127.0.0.1", "localhost")
    for _unlabelled_then_labelled in range(2):
        assert "another name" in await refusal(site, "blobs", "move", "--from", alias, *flags(s3))
    assert (await site.admin("verify", "--json", *flags(s3))).ok().json["blobs"] == 1


@pytest.mark.s3
async def test_a_purge_leaves_no_version_in_a_versioned_bucket(new_site, s3):
    site, bucket = await new_site("site"), {"Bucket": s3["s3_bucket"]}
    async with open_blob_store(site.data, **s3) as store:
        await store.create()
        enabled = {"Status": "Enabled"}
        await store._s3.put_bucket_versioning(**bucket, VersioningConfiguration=enabled)
        _, file = await with_a_file(site, **s3)
        assert (await store._s3.list_object_versions(**bucket, Prefix="1/"))["Versions"]
        (await site.admin("backup", site.data / "backup", *flags(s3))).ok()
        (await site.admin("purge", file, "--yes", "--no-rewrite", *flags(s3))).ok()
        assert not (await store._s3.list_object_versions(**bucket, Prefix="1/")).get("Versions")

        copy = await new_site("copy")
        (await copy.admin("restore", site.data / "backup", "--take-over", *flags(s3))).ok()
        assert not (await store._s3.list_object_versions(**bucket, Prefix="1/")).get("Versions")


async def test_servers_that_start_together_agree(new_server):
    servers = await asyncio.gather(*(new_server() for _ in range(4)))
    assert [await health(server) for server in servers] == [200] * 4


async def test_a_database_without_blobs_may_change_its_store(new_site, tmp_path):
    site = await new_site("site")
    for data in (site.data, tmp_path / "other", site.data):
        async with replace(site, data=data).serve() as server:
            assert await health(server) == 200
