"""Checks that ask the server: who it is, its time, and whether its stores work."""

import json
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from restante import __version__
from restante.app.cli.doctor.findings import Finding
from restante.app.client import Client, answers
from restante.app.client.errors import CONNECTION_FAILED, INVALID_ANSWER, TLS_FAILED
from restante.app.client.profiles import Profile
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import PACKET_SECONDS

_ANSWER_BYTES = 1 << 20
_NOTABLE_SKEW = 5
_FATAL_SKEW = PACKET_SECONDS.default / 2  # the client's packets expire in the window's middle
_FIXES = {
    CONNECTION_FAILED: "Start it with `msg serve`, or give its URL with --server. "
    "Behind a proxy, check that the proxy reaches it.",
    TLS_FAILED: "Check the URL and the proxy's certificate. For a private authority, "
    "set SSL_CERT_FILE to its certificate.",
}


def _get(client: Client, path: str) -> answers.HttpAnswer:
    with client.http("GET", path) as response:
        return answers.HttpAnswer(response.status, response.read(_ANSWER_BYTES), None)


def _identity(client: Client, profile: Profile | None) -> Finding:
    answer = _get(client, "/_capabilities")
    answers.read_receipt_key(client.server, answer)  # raises unless this is a Restante server
    capabilities = json.loads(answer.body)
    known_as = json.loads(_get(client, "/_transports").body)["target_service"]
    if known_as != client.server:
        return Finding(
            "server",
            "failed",
            f"{client.server} takes itself for {known_as}, so it would refuse signed requests.",
            f"Start it with --public-url {client.server}, and have the proxy pass Host unchanged.",
        )
    if profile and profile.receipt_key not in (None, capabilities["receipt_key"]["public_key"]):
        return Finding(
            "server",
            "failed",
            f"{client.server} does not have the data that the profile {profile.name} belongs to.",
            "Start it with the earlier --data or --database-url, or use another profile.",
        )
    version = capabilities["server"]["version"]
    detail = f"restante {version} at {client.server}."
    if version != __version__:
        return Finding("server", "warning", detail, f"Upgrade the older; this is {__version__}.")
    return Finding("server", "ok", detail)


def _clock(server_time: float, asked: float, answered: float) -> Finding:
    ahead = min(max(server_time, asked), answered) - server_time
    if abs(ahead) < _NOTABLE_SKEW:
        return Finding("clock", "ok", f"Within {_NOTABLE_SKEW} s of the server's.")
    detail = (
        f"This machine is {abs(ahead):.0f} s {'ahead of' if ahead > 0 else 'behind'} the server."
    )
    return Finding(
        "clock",
        "failed" if abs(ahead) >= _FATAL_SKEW else "warning",
        f"{detail} Signed requests fail from {_FATAL_SKEW:.0f} s.",
        "Synchronise both clocks, as with `timedatectl set-ntp true`.",
    )


def _store(name: str, outcome: Any, works: str, fix: str) -> Finding:
    if outcome == "ok":
        return Finding(name, "ok", works)
    where = "The server's log has the cause, as has `msg doctor` with the server's settings."
    return Finding(name, "failed", f"The server cannot use it ({outcome}).", f"{fix} {where}")


def check(client: Client, profile: Profile | None) -> Iterator[Finding]:
    try:
        yield _identity(client, profile)
        asked = time.time()
        parts = json.loads(_get(client, "/-/health/parts").body)
        yield _clock(datetime.fromisoformat(parts["time"]).timestamp(), asked, time.time())
        yield _store(
            "database",
            parts["database"],
            "The server has just committed a write.",
            "Check that PostgreSQL runs, takes writes and has disk space.",
        )
        yield _store(
            "blobs",
            parts["blobs"],
            "The server reaches its blob store.",
            "Check that its blob folder is mounted and writable, or that S3 answers.",
        )
    except RestanteError as error:
        yield Finding.of_error("server", error, _FIXES.get(error.code))
    except (ValueError, LookupError, TypeError):
        unreadable = RestanteError(INVALID_ANSWER, f"{client.server} gave an unreadable answer.")
        yield Finding.of_error("server", unreadable, "Have the proxy pass on every path.")
