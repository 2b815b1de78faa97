"""Which URLs and addresses the server may call."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from restante.resolvers.engine.context import Context
from restante.schema.core import errors
from restante.schema.operations.outbound.webhook import FORBIDDEN_TARGET
from restante.storage.postgres.sql import Queries

SQL = Queries("outbound/targets")

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# What `is_global` lets through, in some or all Python releases.
_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # Azure's platform services
    ip_network("192.0.0.0/24"),
    ip_network("192.88.99.0/24"),
    ip_network("224.0.0.0/4"),
    ip_network("2001::/23"),  # Teredo, among others
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),
]
_URL_BYTES = 2048  # once it is percent-encoded
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+")
_ISATAP = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")


def is_public(text: str) -> bool:
    """Whether an IP address is on the public internet, as is any IPv4 address inside it."""
    try:
        address = ip_address(text)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        inner = str(IPv4Address(address.packed[12:]))
        if address in _NAT64:
            return is_public(inner)
        if address not in _GLOBAL_UNICAST:
            return False
        if address.packed[8:12] in _ISATAP and not is_public(inner):
            return False
    return address.is_global and not any(address in network for network in _NOT_PUBLIC)


def may_be_public(url: URL) -> bool:
    """What the URL alone tells. A name is judged by its addresses, at each connection."""
    host = (url.raw_host or "").rstrip(".")
    last = host.rpartition(".")[2]
    # Resolvers read 127.1 and 0x7f000001 as addresses too.
    literal = ":" in host or last.isdigit() or last.startswith("0x")
    return url.scheme == "https" and (is_public(host) if literal else last != "localhost")


def parse_url(text: str, field: str) -> URL:
    """Read with the parser that the HTTP client uses, so that both see the same host."""
    try:
        url = URL(str(URL(text.strip())), encoded=True)  # as it will be stored and read back
        plain = url.host and "@" not in url.raw_authority and len(str(url)) <= _URL_BYTES
        if plain and url.scheme in ("http", "https") and _HOST.fullmatch(url.raw_host or ""):
            return url.with_fragment(None)
    except (ValueError, IndexError):
        pass
    raise errors.INVALID_ARGUMENT(
        f"{field!r} must be a URL such as https://example.com/hook, with no user or password, "
        f"in up to {_URL_BYTES} bytes.",
        field=field,
    )


async def check_target(context: Context, text: str) -> tuple[str, str]:
    """The `url` argument and its origin. Refuses early what the guard would never call."""
    url = parse_url(text, "url")
    origin = str(url.origin())
    if not may_be_public(url) and not await context.fetch_value(SQL.allowed, origin):
        raise FORBIDDEN_TARGET(
            f"{errors.quoted(origin)} is not HTTPS at a public address. Use one that is, "
            "or have the operator allow it with `msg admin outbound allow`.",
            field="url",
        )
    return str(url), origin


async def require_allowed(context: Context, origin: str) -> None:
    """For a receiver that is called without first proving that it wants to be."""
    if not await context.fetch_value(SQL.allowed, origin):
        raise FORBIDDEN_TARGET(
            "This format needs an origin that the operator has allowed. Have the operator run: "
            f"msg admin outbound allow {origin}",
            field="url",
        )
