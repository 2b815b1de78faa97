"""Uploads and downloads through the client and the command line."""

import asyncio
import os

import pytest

from restante.app.client import AsyncClient, Client
from restante.app.client.files_download import local_name
from restante.schema.codec import digest
from restante.schema.core.limits import MIB
from tests.support.agents import Space, refused
from tests.support.cli import msg  # noqa: F401
from tests.support.files import blob_sizes, fetch, noise, run_clean_up, upload
from tests.support.s3 import s3_bucket, s3_endpoint  # noqa: F401

DATA = noise(3 * MIB + 5)


class StopError(Exception):
    pass


def stop_after(count):
    def progress(done, total):
        if done >= count:
            raise StopError

    return progress


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "отчёт 1.bin"
    path.write_bytes(DATA)
    return path


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "saved").mkdir()
    return tmp_path / "saved"


def run(agent, method, *arguments, transport="http", **options):
    def call():
        with Client(agent.server.url, key=agent.key, transport=transport) as client:
            return getattr(client, method)(*arguments, **options)

    return asyncio.to_thread(call)


@pytest.mark.parametrize("transport", ["http", "graphql", "mcp_http"])
async def test_round_trip_and_a_repeat_adds_nothing(alice, source, folder, transport):
    file = await run(alice, "upload", source, transport=transport)
    assert (file.name, file.digest) == (source.name, digest(DATA))
    assert await run(alice, "upload", source) == file
    saved = await run(alice, "download", file.id, folder, transport=transport)
    assert list(folder.iterdir()) == [saved.path] == [folder / source.name]
    assert saved.path.read_bytes() == DATA


@pytest.mark.s3
async def test_round_trip_on_s3(new_server, s3_endpoint, s3_bucket, folder):  # noqa: F811
    server = await new_server(s3_endpoint=s3_endpoint, s3_bucket=s3_bucket)
    alice, data = await (await Space.add(server)).agent("alice"), DATA * 3
    async with AsyncClient(server.url, token=alice.token) as client:
        seen = []
        file = await client.upload(data, name="big", progress=lambda *step: seen.append(step))
        assert (await client.download(file.id, folder)).path.read_bytes() == data
    assert seen[-1] == (len(data), len(data))
    assert await blob_sizes(server) == [len(data)]


async def test_an_upload_resumes_by_another_transport(alice, source):
    with pytest.raises(StopError):
        await run(alice, "upload", source, transport="graphql", progress=stop_after(MIB))
    seen = []
    file = await run(alice, "upload", source, progress=lambda done, _: seen.append(done))
    assert MIB <= seen[0] < len(DATA)
    assert await fetch(alice, file.id) == DATA


async def test_an_upload_outlasts_a_failing_store(new_server, source):
    server = await new_server()
    alice = await (await Space.add(server)).agent("alice")
    server.fail_at("blob_written")
    assert await fetch(alice, (await run(alice, "upload", source)).id) == DATA


async def test_stale_parts_of_a_file_that_only_looks_the_same_are_dropped(new_server, source):
    server = await new_server()
    alice = await (await Space.add(server)).agent("alice")
    with pytest.raises(StopError):
        await run(alice, "upload", source, transport="graphql", progress=stop_after(MIB))
    before = source.stat()
    source.write_bytes(DATA[::-1])
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert await fetch(alice, (await run(alice, "upload", source)).id) == DATA[::-1]
    await run_clean_up(server)
    assert await blob_sizes(server) == [len(DATA)]


@pytest.mark.parametrize("size", [MIB, 4 * MIB])
async def test_a_file_that_changes_meanwhile_is_not_published(alice, source, size):
    with refused("file_changed"):
        await run(alice, "upload", source, progress=lambda *_: os.truncate(source, size))
    assert (await alice.call("file.list"))["items"] == []


@pytest.mark.parametrize("damaged", [False, True])
async def test_a_download_resumes(alice, source, folder, damaged):
    file = await run(alice, "upload", source)
    with pytest.raises(StopError):
        await run(alice, "download", file.id, folder, progress=stop_after(MIB))
    [partial] = folder.iterdir()
    assert partial.name != source.name
    if damaged:
        partial.write_bytes(b"wrong")
    seen = []
    saved = await run(alice, "download", file.id, folder, progress=lambda n, _: seen.append(n))
    assert (0 in seen) == damaged
    assert (list(folder.iterdir()), saved.path.read_bytes()) == ([saved.path], DATA)


async def test_a_corrupt_blob_is_not_saved(new_server, folder):
    server = await new_server()
    alice = await (await Space.add(server)).agent("alice")
    file = await upload(alice, b"right")
    [key] = [entry.key async for entry in server.executor.services.blobs.list_blobs()]
    (server.settings.data / "blobs" / key).write_bytes(b"wrong")
    with refused("invalid_answer"):
        await run(alice, "download", file["id"], folder)
    assert list(folder.iterdir()) == []


async def test_a_download_replaces_nothing_unasked(alice, folder, tmp_path):
    file, path = await upload(alice, b"theirs", name="a"), folder / "a"
    path.symlink_to(tmp_path / "outside")
    with refused("file_exists"):
        await run(alice, "download", file["id"], folder)
    path.unlink()
    with refused("file_exists"):
        await run(alice, "download", file["id"], folder, progress=lambda *_: path.write_text("me"))
    assert path.read_text() == "me"
    await run(alice, "download", file["id"], folder, overwrite=True)
    await run(alice, "download", file["id"], folder)
    assert (list(folder.iterdir()), path.read_bytes()) == ([path], b"theirs")
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    ("name", "local"),
    [
        ("../../etc/x", "_._.._etc_x"),
        ("..", "__"),
        (".bashrc", "_bashrc"),
        ("-rf", "_rf"),
        ("C:\\x", "C__x"),
        ("NUL.txt", "_NUL.txt"),
        ("a\u202egpj.exe", "a_gpj.exe"),
        ("界" * 255, "界" * 80),
        ("null report.tar.gz", "null report.tar.gz"),
    ],
)
def test_a_senders_name_stays_one_plain_name(name, local):
    assert local_name(name) == local


async def test_commands(msg, alice, source, folder):  # noqa: F811
    msg.add_profile(alice)
    file = await msg.json("upload", source)
    assert (await msg.json("download", file["path"], folder / "copy"))["digest"] == digest(DATA)
    piped = await msg.json("upload", "-", "--name", "copy", stdin=b"a\r\n\xff")
    refusal = await msg("download", piped["id"], folder)
    assert (refusal.code, (folder / "copy").read_bytes()) == (1, DATA)
    (await msg("download", piped["id"], folder, "--overwrite")).ok()
    assert (folder / "copy").read_bytes() == b"a\r\n\xff"


async def test_send_attaches_local_and_stored_files_once(msg, alice, bob, source):  # noqa: F811
    msg.add_profile(alice)
    stored = await upload(alice, b"stored")
    attach = ("--attach", source, "--attach", stored["id"])
    assert (await msg("send", "bob", *attach, "--attach", "missing")).code == 2
    assert (await alice.call("file.list"))["items"] == [stored]
    for moment in (1, 2):
        os.utime(source, (moment, moment))
        (await msg("send", "bob", *attach, "--request-id", "one")).ok()
    [item] = await bob.inbox()
    files = item["message"]["attachments"]
    assert [await fetch(bob, file["id"]) for file in files] == [DATA, b"stored"]


async def test_parts_fit_a_url(alice, folder):
    file = await run(alice, "upload", DATA[:12_000], transport="path_get")
    saved = await run(alice, "download", file.id, folder, transport="path_get")
    assert saved.path.read_bytes() == DATA[:12_000]


async def test_a_revoked_session_token_is_replaced(alice, source, folder):
    def transfers():
        with Client(alice.server.url, key=alice.key) as client:

            def revoke_session():
                with Client(client.server, token=client.bearer()) as session:
                    session.identity_revoke(credential_id=session.identity_whoami().credential_id)

            revoke_session()
            file = client.upload(source)
            revoke_session()
            return client.download(file.id, folder)

    assert (await asyncio.to_thread(transfers)).path.read_bytes() == DATA


async def test_two_equal_downloads_at_once_both_succeed(alice, folder):
    def overtake(done, _):
        if not done:
            with Client(alice.server.url, token=alice.token) as other:
                other.download(file["id"], folder)

    file = await upload(alice, b"figures")
    saved = await run(alice, "download", file["id"], folder, progress=overtake)
    assert (list(folder.iterdir()), saved.path.read_bytes()) == ([saved.path], b"figures")
