"""The outbound guard. Other addresses are only classified: every dial goes to our own receiver."""

import socket
import ssl
from datetime import UTC, datetime

import pytest
import trustme
from aiohttp import web
from aiohttp.abc import AbstractResolver
from yarl import URL

from restante.resolvers.outbound import sender
from restante.resolvers.outbound.backoff import retry_at
from restante.resolvers.outbound.sender import NoReply, Outbound, Reply
from restante.resolvers.outbound.targets import is_public, may_be_public, parse_url
from tests.support.agents import refused
from tests.support.receivers import DROP, HANG, new_receiver  # noqa: F401

NO_ADDRESS = NoReply("The host has no address that the server may call.", sent=False)


def test_addresses_are_classified():
    private = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.9.9.9 169.254.169.254 172.16.0.1
        192.168.1.1 192.0.0.9 192.0.2.1 192.88.99.1 198.18.0.1 224.0.0.1 240.0.0.1 168.63.129.16
        255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::ffff:8.8.8.8 ::10.0.0.1 ::ffff:0:10.0.0.1
        64:ff9b::10.0.0.1 64:ff9b:1::8.8.8.8 2002:7f00:1:: 2001::1 2001:db8::1 3fff::1 fc00::1
        fd00:ec2::254 fe80::1%eth0 fec0::1 ff02::1 2606:4700::5efe:10.0.0.1 127.1 example.com"""
    public = "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700:4700::1111 64:ff9b::8.8.8.8"
    assert [a for a in private.split() if is_public(a)] == []
    assert [a for a in public.split() if not is_public(a)] == []


def test_urls_are_classified():
    hosts = """localhost LOCALHOST. a.localhost 127.0.0.1 127.0.0.1. 127.1 2130706433 0x7f000001
        0177.0.0.1 [::1] [::ffff:7f00:1] 10.0.0.1:8443 １２７.０.０.１"""
    assert [h for h in hosts.split() if may_be_public(parse_url(f"https://{h}/", "url"))] == []
    assert not may_be_public(URL("http://example.com/"))
    assert may_be_public(URL("https://example.com:8443/x"))
    assert may_be_public(URL("https://8.8.8.8/"))


@pytest.mark.parametrize(
    "text",
    [
        *("", "example.com", "ftp://a/", "https://u:p@a/", "https://a:99999/", "https://["),
        *("https://", "https://[::1.]:", "https://a b/", "https://a/" + "é" * 400),
    ],
    ids=lambda text: text[:20],
)
def test_malformed_urls_are_refused(text):
    with refused("invalid_argument", "url"):
        parse_url(text, "url")


class Loopback(AbstractResolver):
    """Every name is this machine."""

    async def resolve(self, host, port=0, family=socket.AF_INET):
        found = {"hostname": host, "host": "127.0.0.1", "port": port}
        return [found | {"family": socket.AF_INET, "proto": 0, "flags": socket.AI_NUMERICHOST}]

    async def close(self):
        pass


@pytest.fixture(scope="module")
def tls():
    authority, client = trustme.CA(), ssl.create_default_context()
    server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("hooks.test", "127.0.0.1").configure_cert(server)
    authority.configure_trust(client)
    return server, client


@pytest.fixture
async def receiver(new_receiver, tls):  # noqa: F811
    return await new_receiver(tls[0])


@pytest.fixture
async def post(receiver, tls):
    async with Outbound(Loopback(), tls[1]) as way_out:

        def post(host="hooks.test", *, trusted=True, seconds=10):
            url = URL(f"https://{host}:{receiver.port}/")
            return way_out.request(
                "POST", url, b"{}", {}, trusted=trusted, seconds=seconds, reply_bytes=100
            )

        yield post


@pytest.mark.parametrize("host", ["hooks.test", "127.0.0.1", "[::ffff:127.0.0.1]"])
async def test_a_private_address_is_not_dialled(post, receiver, host):
    assert await post(host, trusted=False) == NO_ADDRESS
    assert receiver.seen == []


async def test_an_allowed_origins_connection_is_not_reused_without_the_allowance(post, receiver):
    assert (await post()).body == b'{"ok": true}'
    assert await post(trusted=False) == NO_ADDRESS
    assert len(receiver.seen) == 1


async def test_each_connection_is_judged_anew(post, receiver, monkeypatch):
    # Rebinding, with the receiver's own address counting as public for the first dial only.
    verdicts, judged = iter([True, False]), []
    monkeypatch.setattr(sender, "is_public", lambda a: judged.append(a) or next(verdicts))
    closing = web.Response()
    closing.force_close()
    receiver.script = [closing]
    assert (await post(trusted=False)).status == 200
    assert await post(trusted=False) == NO_ADDRESS
    assert (judged, len(receiver.seen)) == (["127.0.0.1"] * 2, 1)


async def test_certificates_are_checked_for_allowed_origins_too(post, receiver):
    assert await post("other.test") == NoReply("TLS failed. Check the certificate.", sent=False)
    assert receiver.seen == []


async def test_no_redirect_proxy_or_cookie_is_used(post, receiver, new_receiver, monkeypatch):  # noqa: F811
    other = await new_receiver()
    for name in "HTTPS_PROXY", "https_proxy":
        monkeypatch.setenv(name, other.origin)
    for name in "NO_PROXY", "no_proxy":
        monkeypatch.delenv(name, raising=False)
    headers = {"Location": other.url, "Set-Cookie": "a=b"}
    receiver.script = [web.Response(status=307, headers=headers)]
    assert (await post()).status == 307
    await post()
    assert "Cookie" not in receiver.seen[1].headers
    assert other.seen == []


async def test_size_and_time_are_bounded(post, receiver):
    receiver.script = [web.Response(body=b"x" * 100), web.Response(body=b"x" * 101), DROP]
    assert (await post()).body == b"x" * 100
    assert (await post()).body is None
    assert (await post()).sent
    await post()  # leaves a connection, so that the short timeout is spent on the answer
    receiver.script = [HANG]
    assert await post(seconds=0.1) == NoReply("It did not answer within 0.1 s.", sent=True)


@pytest.mark.parametrize(
    ("failures", "retry_after", "least", "most"),
    [
        (1, "", 1, 2),
        (4, "soon", 8, 16),
        (10**6, "", 1800, 3600),
        (1, "120", 120, 120),
        (1, "Tue, 01 Jan 2030 00:05:00 GMT", 300, 300),
        (1, "Mon, 01 Jan 2001 00:00:00 GMT", 1, 2),
        (1, "9" * 400, 86_400, 86_400),
    ],
)
def test_backoff(failures, retry_after, least, most):
    now, reply = datetime(2030, 1, 1, tzinfo=UTC), Reply(429, {"Retry-After": retry_after}, b"")
    waits = {(retry_at(now, failures, reply) - now).total_seconds() for _ in range(50)}
    assert least <= min(waits) <= max(waits) <= most
    assert (len(waits) > 1) == (least < most)
