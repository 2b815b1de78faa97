"""`msg doctor`, with each thing really broken."""

import shutil
import socket

import asyncpg
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Stranger
from yarl import URL

from restante.schema.codec import b64
from restante.schema.keys import SigningKey
from tests.support.agents import Space
from tests.support.cli import msg as msg
from tests.support.s3 import s3_bucket as s3_bucket
from tests.support.s3 import s3_endpoint as s3_endpoint


async def problems(msg, *arguments, **options):
    """Each check that failed or warned, as one text."""
    outcome = await msg("doctor", "--json", *arguments, **options)
    found = [c for c in outcome.json["checks"] if c["status"] in ("failed", "warning")]
    assert outcome.code == any(c["status"] == "failed" for c in found) != outcome.json["ok"]
    assert all(check["fix"] for check in found)
    return {c["name"]: f"{c['status']}: {c['detail']} {c['fix']}" for c in found}


def only(found, name, *words):
    assert list(found) == [name]
    assert all(word in found[name] for word in words), found[name]


@pytest.fixture
def silent_url():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
async def own(msg, new_server):
    """A server that a test may break, with one profile for it."""
    server = await new_server()
    msg.add_profile(await (await Space.add(server)).agent("alice"))
    return server


async def test_all_is_well(msg, alice):
    msg.add_profile(alice)
    lines = (await msg("doctor")).ok().out.splitlines()
    names = ("client", "profile", "server", "clock", "credential", "database", "blobs", "search")
    assert [line.split()[:2] for line in lines] == [["ok", name] for name in names]
    assert "by words alone" in lines[-1]
    assert not msg.data.exists()


async def test_profiles(msg, server, alice, bob):
    there = ["--server", server.url]
    only(await problems(msg, *there), "profile", "warning", "msg admin agent add")
    msg.add_profile(alice)
    msg.add_profile(bob)
    only(await problems(msg), "profile", "warning", "--as")
    only(await problems(msg, "--as", "dave"), "profile", "failed", "alice, bob")
    folder = msg.config / "profiles"
    folder.chmod(0o755)
    (folder / "bob.json").chmod(0o644)
    only(await problems(msg, "--as", "alice"), "client", "chmod -R go=")
    (folder / "bob.json").write_text("{")
    only(await problems(msg, "--as", "alice"), "client", "bob.json", "damaged")


async def test_credentials(msg, server, space, alice):
    narrow = await alice.with_token(ceiling={"operations": ["inbox.read"]})
    env = {"MSG_TOKEN": narrow.token, "MSG_SERVER": server.url}
    assert await problems(msg, env=env) == {}
    await space.root("root.revoke", credential_id=narrow.credential_id)
    only(await problems(msg, env=env), "credential", "revoked", "msg admin token add")


async def test_servers(msg, server, alice, silent_url):
    msg.add_profile(alice)
    only(await problems(msg, "--server", silent_url), "server", "refused", "msg serve")
    only(await problems(msg, "--server", "http://mail.example"), "server", "https://")
    only(await problems(msg, "--server", server.url.replace("http", "https")), "server", "TLS")
    async with Stranger(web.Application(), host="127.0.0.1") as stranger:
        found = await problems(msg, "--server", stranger.make_url(""))
        only(found, "server", "404", "a Restante server")

    async def forward(request):  # as a proxy does that replaces the Host header
        async with server.http.get(request.path) as answer:
            return web.Response(body=await answer.read())

    proxy = web.Application()
    proxy.router.add_get("/{path:.*}", forward)
    async with Stranger(proxy, host="127.0.0.1") as front:
        only(await problems(msg, "--server", front.make_url("")), "server", "--public-url")

    other = msg.add_profile(alice, receipt_key=b64(SigningKey().public_key))
    only(await problems(msg, "--as", other), "server", "does not have the data", "--data")


async def test_clocks(msg, own):
    own.clock.advance(30)
    only(await problems(msg), "clock", "warning", "s behind", "set-ntp")
    own.clock.advance(-230)
    only(await problems(msg), "clock", "failed", "s ahead")
    assert (await msg("whoami")).code


async def test_a_blob_folder_that_has_gone(msg, own):
    shutil.rmtree(own.settings.data / "blobs")
    only(await problems(msg), "blobs", "mounted")
    (own.settings.data / "blobs").write_text("in the way")
    only(await problems(msg, "--data", own.settings.data), "blobs", str(own.settings.data))


async def test_a_database_that_turns_read_only(msg, own, database_url):
    admin = await asyncpg.connect(database_url)
    name = URL(database_url).name
    await admin.execute(f"alter database {name} set default_transaction_read_only = on")
    await admin.execute(
        "select pg_terminate_backend(pid, 5000) from pg_stat_activity"
        " where datname = current_database() and pid <> pg_backend_pid()"
    )
    await admin.close()
    only(await problems(msg), "database", "The server cannot use it", "takes writes")
    only(await problems(msg, "--database-url", database_url), "database", "primary")


async def test_databases_opened_directly(msg, own, database_url, silent_url):
    async def at(url):
        return await problems(msg, "--database-url", url)

    assert await at(database_url) == {}
    found = await at(f"postgresql://u:hidden@127.0.0.1:{URL(silent_url).port}/x")
    only(found, "database", "Cannot connect", "database URL")
    assert "hidden" not in found["database"]
    only(await at("mysql://x"), "database", "postgresql://")

    admin, name = await asyncpg.connect(database_url), URL(database_url).name
    await admin.execute("insert into migrations values (999, '999_future')")
    only(await at(database_url), "database", "newer", "Upgrade")
    await admin.execute(f"alter database {name} set synchronous_commit = off")
    only(await at(database_url), "database", "synchronous_commit = on")
    await admin.close()


@pytest.mark.s3
async def test_s3(msg, alice, s3_endpoint, s3_bucket):
    msg.add_profile(alice)
    env = {"MSG_S3_ENDPOINT": s3_endpoint, "MSG_S3_BUCKET": s3_bucket}
    assert await problems(msg, "--data", msg.data, env=env) == {}
    found = await problems(msg, "--data", msg.data, env=env | {"MSG_S3_BUCKET": "no spaces"})
    only(found, "blobs", "MSG_S3_BUCKET")
