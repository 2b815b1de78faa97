"""`msg` as Git's credential helper, and the configuration that makes Git ask it."""

import hashlib
import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

from restante.app.cli import exits
from restante.app.cli.frame import Frame
from restante.app.client.address import normalise_url
from restante.app.client.options import Setup, resolve
from restante.app.client.profiles import config_folder, draft, private_folder
from restante.schema.core.errors import RestanteError

_TOKEN_SECONDS = 4 * 3600
_REUSE_SECONDS = 2 * 3600  # what is left outlasts the longest upload


def helper_settings(frame: Frame) -> list[tuple[str, str]]:
    """Makes this identity Git's only helper for its server. It holds no secret."""
    setup = resolve(frame.server, frame.client_options())
    # Git runs it inside a work tree, whose files -P keeps Python from importing.
    words = [sys.executable, "-P", "-m", "restante.app.cli", "--server", setup.server]
    if setup.profile:
        words += ["--as", setup.profile.name]
        if os.environ.get("MSG_CONFIG_DIR"):
            words = ["env", f"MSG_CONFIG_DIR={config_folder()}", *words]
    key = f"credential.{setup.server}.helper"
    return [(key, ""), (key, "!" + shlex.join([*words, "git", "credential"]))]


def _is_own_server(asked: dict[str, str], server: str) -> bool:
    with suppress(RestanteError):
        return normalise_url(f"{asked.get('protocol')}://{asked.get('host')}") == server
    return False


def _saved_token(setup: Setup) -> Path:
    assert setup.key
    name = hashlib.sha256(setup.server.encode() + setup.key.public_key).hexdigest()
    return private_folder("git-tokens") / name


def _refused(server: str, token: str) -> bool:
    """A restore or a revocation may have ended it, and Git does not ask a helper twice."""
    from restante.app.client import Client

    try:
        with Client(server, token=token, transport="http", retry_seconds=0) as client:
            client.call("git.list", {"limit": 1})
    except RestanteError as error:
        return exits.code_for(error) == exits.DENIED
    return False


def _token(frame: Frame, setup: Setup) -> str:
    """A key holder's token is for Git alone. It is kept, since making one is a write."""
    if setup.token:
        return setup.token
    saved = _saved_token(setup)
    with suppress(FileNotFoundError):
        kept, age = saved.read_text(), time.time() - saved.stat().st_mtime
        if 0 <= age < _REUSE_SECONDS and not _refused(setup.server, kept):
            return kept
    from restante.app.client.tokens import issue

    arguments = {
        "ttl_seconds": _TOKEN_SECONDS,
        "ceiling": {"operations": ["git.*"]},
        "label": "git",
    }
    token: str = issue(frame.client, "identity.token_create", arguments)["token"]
    with draft(saved.parent, token) as path:
        path.replace(saved)
    return token


def answer(frame: Frame, action: str, question: str) -> list[str]:
    """The lines that gitcredentials(7) asks of a helper. None for any other server."""
    if action not in ("get", "erase"):
        return []
    setup = resolve(frame.server, frame.client_options())
    asked = dict(line.removesuffix("\r").partition("=")[::2] for line in question.split("\n"))
    if not _is_own_server(asked, setup.server):
        return []
    if action == "get":
        return ["username=msg", f"password={_token(frame, setup)}"]
    if setup.key:
        _saved_token(setup).unlink(missing_ok=True)
    return []
