"""The checks of `msg doctor`, in the order in which one depends on another."""

import os
from urllib.parse import urlsplit

from restante.app.cli import installation
from restante.app.cli.doctor import client, server
from restante.app.cli.doctor.findings import Finding
from restante.app.cli.doctor.hosts import check_hosts
from restante.app.cli.frame import Frame
from restante.app.client import Client
from restante.schema.core.errors import RestanteError

_NAMES = ("client", "profile", "server", "clock", "credential", "database", "blobs", "search")
_TIMEOUT_SECONDS = 10.0


def _over_the_network(frame: Frame) -> tuple[list[Finding], bool]:
    """The findings, and whether the server is meant to run on this machine."""
    timeout = None if os.environ.get("MSG_TIMEOUT") else _TIMEOUT_SECONDS
    found = [client.check_files()]
    identity, finding = client.open_identity(frame, timeout)
    found.append(finding)
    try:
        url = identity.server if identity else frame.server or client.common_server()
        anonymous = Client(url, anonymous=True, timeout=timeout, transport="http")
    except RestanteError as error:
        return [*found, Finding.of_error("server", error)], False
    with anonymous:
        found += server.check(anonymous, identity.profile if identity else None)
    if identity:
        with identity:
            if all(
                f.status != "failed" for f in found if f.name in ("server", "clock", "database")
            ):
                found.append(client.check_credential(identity))
                if found[-1].status == "ok":
                    found.append(client.check_search(identity))
    return found, urlsplit(anonymous.server).hostname in ("127.0.0.1", "localhost", "::1")


def examine(frame: Frame, storage: dict[str, str | None]) -> list[Finding]:
    findings = {name: Finding(name, "skipped", "It needs a check above.") for name in _NAMES}
    found, here = _over_the_network(frame)
    findings |= {finding.name: finding for finding in found}
    in_doubt = any(findings[name].status != "ok" for name in ("database", "blobs"))
    if any(storage.values()) or (here and in_doubt and installation.has_server()):
        installation.require_server("Checking the storage")
        from restante.app.cli.doctor.storage import check_storage

        for finding in check_storage(storage):
            # These may not be the settings of the server, so they never clear what it reports.
            if finding.status == "failed" or findings[finding.name].status == "skipped":
                findings[finding.name] = finding
    return [*findings.values(), *check_hosts()]
