"""Checks of the local profiles, and of the identity that a command would act as."""

import os
import platform
import shlex

from restante import __version__
from restante.app.cli.doctor.findings import Finding
from restante.app.cli.frame import Frame
from restante.app.client import Client, profiles
from restante.app.client.errors import PROFILE_REQUIRED
from restante.schema.core.errors import RestanteError
from restante.schema.operations.search.query import MODELS_OFF


def check_files() -> Finding:
    try:
        count = len(profiles.all_profiles())
    except RestanteError as error:
        return Finding.of_error("client", error)
    folder = profiles.config_folder() / "profiles"
    # Others reach a key only if both the folder and the file let them.
    modes = [path.stat().st_mode for path in folder.glob("*.json") if os.name == "posix"]
    if any(mode & 0o044 for mode in modes) and folder.stat().st_mode & 0o011:
        fix = f"chmod -R go= {shlex.quote(str(folder))}"
        return Finding("client", "failed", f"Other users can read the keys in {folder}.", fix)
    versions = f"restante {__version__} on Python {platform.python_version()}"
    return Finding("client", "ok", f"{versions}; profiles in {folder}: {count}.")


def common_server() -> str | None:
    """With no identity chosen, the server that all profiles share, unless one is set."""
    servers = {profile.server for profile in profiles.readable_profiles()}
    return servers.pop() if len(servers) == 1 and not os.environ.get("MSG_SERVER") else None


def open_identity(frame: Frame, timeout: float | None) -> tuple[Client | None, Finding]:
    options = frame.client_options()
    options.update({"timeout": timeout, "retry_seconds": 0})
    try:
        client = Client(frame.server, **options)
    except RestanteError as error:
        finding = Finding.of_error("profile", error)
        if error.field_path == "server":
            return None, Finding("profile", "skipped", "It needs the server's URL.")
        # An operator's shell, with several profiles or none, is not at fault.
        if error.code == PROFILE_REQUIRED and not (frame.profile or os.environ.get("MSG_AS")):
            return None, Finding("profile", "warning", finding.detail, finding.fix)
        return None, finding
    who = f"the profile {client.profile.name}" if client.profile else "the holder of MSG_TOKEN"
    return client, Finding("profile", "ok", f"Commands act as {who}.")


def check_credential(client: Client) -> Finding:
    result = client.request("identity.whoami")
    if error := result.error:
        if error.code == "credential_ceiling":
            return Finding("credential", "ok", "Accepted, with a ceiling that leaves out whoami.")
        replace = (
            "Get a new key with `msg join` and an invitation."
            if client.profile
            else "Set MSG_TOKEN to a new token from `msg admin token add NAME`."
        )
        return Finding.of_error("credential", error, replace if error.http_status == 401 else None)
    me = result.unwrap()
    until = f", until {me['expires_at']}" if me.get("expires_at") else ""
    return Finding("credential", "ok", f"@{me['handle']}, {me['role']} of /{me['space']}{until}.")


def check_search(client: Client) -> Finding:
    result = client.request("search.query", {"terms": "Does search work?", "limit": 1})
    if error := result.error:
        if error.code in ("credential_ceiling", "unknown_operation"):
            return Finding("search", "skipped", error.message)
        return Finding.of_error("search", error)
    page = result.unwrap()
    said = [page["notice"] or "Search goes by words and by meaning."]
    if page["index_behind"]:
        said.append("The newest changes are still being indexed.")
    said += [f"Not indexed: {it['path']} ({it['reason']})." for it in page["not_indexed"] or ()]
    if page["notice"] in (None, MODELS_OFF):
        return Finding("search", "ok", " ".join(said))
    fix = "Wait while a model is fetched. If it fails, set MSG_EMBEDDING_MODEL to a folder or none."
    return Finding("search", "warning", " ".join(said), fix)
