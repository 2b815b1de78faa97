"""Connects to a PostgreSQL URL as a provider hands it out.

Such URLs are written for libpq. asyncpg knows some of libpq's parameters, sends the rest to the
server as settings, and ignores their environment variables. Each of the rest is honoured here,
dropped because it only tunes a client, or refused because it promises security.
"""

import configparser
import os
import ssl
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import asyncpg

CONNECT_SECONDS = 10

_TUNING = (
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"),
    *("tcp_user_timeout", "load_balance_hosts", "sslcompression", "client_encoding"),
    *("min_protocol_version", "max_protocol_version", "sslkeylogfile"),
    # Of Prisma, node-postgres and Supabase.
    *("connection_limit", "pool_timeout", "socket_timeout", "statement_cache_size"),
    *("uselibpqcompat", "supa"),
)
# What asyncpg cannot do, and the values that do not ask for it.
_UNSUPPORTED = {
    "gssencmode": ("disable", "prefer"),
    "gssdelegation": ("0",),
    "sslcertmode": ("allow",),
    "sslsni": ("1",),
    "replication": ("0", "false", "off", "no"),
    **dict.fromkeys(("require_auth", "requirepeer", "sslcrldir", "hostaddr"), ()),
    **dict.fromkeys(("scram_client_key", "scram_server_key", "oauth_issuer", "oauth_scope"), ()),
    **dict.fromkeys(("oauth_client_id", "oauth_client_secret"), ()),
}
_TLS_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl")
_VARIABLES = {
    name: "PG" + name.replace("_", "").upper()
    for name in (
        *("sslmode", *_TLS_FILES, "ssl_min_protocol_version", "ssl_max_protocol_version"),
        *("channel_binding", "requiressl", "gssencmode", "sslcertmode", "sslcrldir"),
        *("require_auth", "requirepeer"),
    )
}


class UnusableDatabaseError(Exception):
    """The database cannot serve this release. The message says why, and what to do."""


@dataclass(frozen=True)
class Target:
    """A URL in asyncpg's terms."""

    dsn: str = field(repr=False)
    tls: ssl.SSLContext | None
    connect_seconds: int
    pooled: bool  # the URL says that it leads to a transaction pooler
    note: str  # for the operator, if a parameter is met by other means than it names


def _with_defaults(given: dict[str, str]) -> dict[str, str]:
    """Adds the security parameters of the service file, and then those of the environment."""
    if given.get("host", "").startswith("/"):  # a socket, such as the embedded server's
        return given
    found = {name: os.environ.get(variable) for name, variable in _VARIABLES.items()}
    services = configparser.ConfigParser(interpolation=None)
    if service := given.get("service"):
        services.read(os.environ.get("PGSERVICEFILE") or Path.home() / ".pg_service.conf")
    if service and service in services:
        found |= {name: value for name, value in services[service].items() if name in found}
    return {name: value for name, value in found.items() if value} | given


def _system_trust(parameters: dict[str, str]) -> ssl.SSLContext:
    """Verifies the host by the system's authorities. Given a context, asyncpg adds nothing."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["postgresql"])
    if certificate := parameters.get("sslcert"):
        context.load_cert_chain(
            certificate, parameters.get("sslkey"), parameters.get("sslpassword", "")
        )
    if revoked := parameters.get("sslcrl"):
        context.load_verify_locations(revoked)
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    versions = {version.name.replace("_", ".").lower(): version for version in ssl.TLSVersion}
    for bound in ("minimum", "maximum"):
        if version := parameters.get(name := f"ssl_{bound[:3]}_protocol_version"):
            if version.lower() not in versions:
                raise _refusal(name, "must be a version such as TLSv1.3")
            setattr(context, f"{bound}_version", versions[version.lower()])
    return context


def _settle_tls(parameters: dict[str, str]) -> tuple[ssl.SSLContext | None, str]:
    """Leaves in `parameters` only what asyncpg enforces. Gives a context and a note, if need be."""
    for name, on, off in (("ssl", "true", "false"), ("requiressl", "1", "0")):
        if (value := parameters.pop(name, off).lower()) not in (on, off):
            raise _refusal(name, f"must be {on} or {off}")
        if value == on and parameters.get("sslmode") in (None, "disable", "allow", "prefer"):
            parameters["sslmode"] = "require"
    binding = parameters.pop("channel_binding", "prefer")
    if binding not in ("disable", "prefer", "require"):
        raise _refusal("channel_binding", "must be disable, prefer or require")
    roots, note = parameters.get("sslrootcert"), ""
    if binding != "require" and roots != "system":
        if roots:  # under the default mode, asyncpg would not look at them
            parameters.setdefault("sslmode", "require")
        return None, note
    if parameters.get("sslmode") == "disable":
        name = "sslrootcert" if roots == "system" else "channel_binding"
        raise _refusal(name, "needs TLS. Remove it or sslmode=disable")
    parameters["sslmode"] = "verify-full"
    if binding == "require":
        note = (
            "The driver has no channel binding, so for channel_binding=require it verifies the "
            "server's certificate and host name, by sslrootcert or else the system's authorities."
        )
    return (_system_trust(parameters) if roots in (None, "system") else None), note


def _refusal(name: str, problem: str) -> UnusableDatabaseError:
    variable = f" (or {_VARIABLES[name]})" if name in _VARIABLES else ""
    return UnusableDatabaseError(f"The database URL's parameter {name}{variable} {problem}.")


@cache  # loading the system's authorities is slow
def target_of(url: str) -> Target:
    base, _, query = url.partition("?")
    parameters = _with_defaults(dict(parse_qsl(query)))
    for name in _TUNING:
        parameters.pop(name, None)
    for name, harmless in _UNSUPPORTED.items():
        if name in parameters and parameters.pop(name) not in harmless:
            raise _refusal(
                name,
                "asks for what the driver cannot do. Remove it; sslmode=verify-full "
                "authenticates the server and encrypts",
            )
    for name, setting in (
        ("fallback_application_name", "application_name"),
        ("schema", "search_path"),
    ):
        if value := parameters.pop(name, None):
            parameters.setdefault(setting, value)
    try:
        seconds = max(int(parameters.pop("connect_timeout", "0")), 0) or CONNECT_SECONDS
    except ValueError:
        raise _refusal("connect_timeout", "must be a whole number of seconds") from None
    pooled = parameters.pop("pgbouncer", "").lower() in ("true", "1")
    tls, note = _settle_tls(parameters)
    return Target(f"{base}?{urlencode(parameters)}", tls, seconds, pooled, note)


async def connect(url: str, **options: Any) -> "asyncpg.Connection[asyncpg.Record]":
    """By default it has no deadlines, and no named statements, which a pooler would lose."""
    target = target_of(url)
    options = {"statement_cache_size": 0, "timeout": target.connect_seconds} | options
    connection: asyncpg.Connection[asyncpg.Record] = await asyncpg.connect(
        target.dsn, ssl=target.tls, **options
    )
    return connection
