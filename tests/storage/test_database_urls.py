"""URLs as providers hand them out work, and no security parameter is dropped."""

import asyncio
import ssl
from contextlib import suppress

import pytest
import trustme

from restante.storage.postgres.connection import UnusableDatabaseError, target_of
from restante.storage.postgres.database import SQL, open_database


@pytest.fixture(autouse=True)
def forget_the_environment():
    target_of.cache_clear()


def extended(url, query):
    return f"{url}{'&' if '?' in url else '?'}{query}"


async def test_client_parameters_do_not_reach_the_server(database_url):
    query = (
        "connect_timeout=10&pgbouncer=true&channel_binding=prefer&gssencmode=disable&keepalives=1"
        "&keepalives_idle=30&connection_limit=1&fallback_application_name=post%20office&"
    )
    async with open_database(extended(database_url, query)) as database:
        [[name]] = await database.fetch("show application_name")
        assert (name, database.pooled) == ("post office", True)


@pytest.mark.parametrize(
    "query",
    [
        "require_auth=scram-sha-256",
        "gssencmode=require",
        "sslcrldir=/crls",
        "channel_binding=yes",
        "channel_binding=require&sslmode=disable",
        "sslrootcert=system&sslmode=disable",
        "connect_timeout=soon",
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(query):
    with pytest.raises(UnusableDatabaseError, match=query.partition("=")[0]):
        target_of(f"postgresql://localhost/x?{query}")


def test_so_it_is_in_a_variable_or_a_service_file(monkeypatch, tmp_path):
    (tmp_path / "services").write_text("[mail]\ngssencmode=require\n")
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    with pytest.raises(UnusableDatabaseError, match="gssencmode"):
        target_of("postgresql://localhost/x?service=mail")
    monkeypatch.setenv("PGREQUIREAUTH", "scram-sha-256")
    with pytest.raises(UnusableDatabaseError, match="PGREQUIREAUTH"):
        target_of("postgresql://localhost/x")


@pytest.mark.parametrize("certificate", ["good", "for another host", "of a stranger"])
@pytest.mark.parametrize(
    "query",
    [
        "sslmode=require&channel_binding=require",
        "channel_binding=require&sslrootcert={roots}",
        "sslrootcert=system",
    ],
)
async def test_only_the_verified_host_hears_a_login(query, certificate, monkeypatch, tmp_path):
    async def listen(reader, writer):
        await reader.readexactly(8)  # the request for TLS
        writer.write(b"S")
        with suppress(OSError):
            await writer.start_tls(tls)
            heard.append(await reader.read(1000))
        writer.close()

    authority, roots, heard = trustme.CA(), tmp_path / "roots.pem", []
    authority.cert_pem.write_to_path(roots)
    if "{roots}" not in query:
        monkeypatch.setenv("SSL_CERT_FILE", str(roots))
    signer = trustme.CA() if certificate == "of a stranger" else authority
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    name = "example.com" if certificate == "for another host" else "127.0.0.1"
    signer.issue_cert(name).configure_cert(tls)
    async with await asyncio.start_server(listen, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        with pytest.raises(UnusableDatabaseError) as caught:  # it never answers the login
            async with open_database(
                f"postgresql://someone@127.0.0.1:{port}/x?{query.format(roots=roots)}"
            ):
                pass
    assert (b"someone" in b"".join(heard)) == (certificate == "good")
    assert ("certificate verify failed" in str(caught.value)) == (certificate != "good")


async def test_fsync_off_is_refused_unless_allowed(database_url, monkeypatch):
    monkeypatch.setattr(SQL, "facts", SQL.facts.replace("current_setting('fsync')", "'off'"))
    with pytest.raises(UnusableDatabaseError, match="MSG_ALLOW_UNFLUSHED"):
        async with open_database(database_url):
            pass
    async with open_database(database_url, allow_unflushed=True) as database:
        assert await database.fetch(SQL.ping)
