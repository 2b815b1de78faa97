"""Puts `msg hook` among a host's hooks, and takes it out again. The user's own hooks stay."""

import json
import re
import shlex
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from restante.app.client.profiles import config_folder
from restante.app.hosts import config, jsonc
from restante.app.hosts.hook.dialects import DIALECTS
from restante.schema.core.errors import RestanteError

_SECONDS = 10
_WAKE_SECONDS = 7 * 86400
_PLUGIN_MARK = b"Written by `msg connect opencode --write`"
_OURS = re.compile(r"""(msg(\.exe)?'?|restante\.app\.cli) hook [a-z-]+ --config-dir """, re.I)


def is_ours(command: object) -> bool:
    return isinstance(command, str) and bool(_OURS.search(command))


def _words(host: str) -> list[str]:
    """They name no agent, so a host that was asked to trust them need not be asked again."""
    return [*config.program(), "hook", host, "--config-dir", str(config_folder())]


def _groups(host: str) -> Iterator[tuple[str, dict[str, Any]]]:
    dialect, command = DIALECTS[host], shlex.join(_words(host))
    for event, moment in dialect.events.items():
        group: dict[str, Any] = {}
        if moment == "edit":
            group["matcher"] = f"^({'|'.join(dialect.edit_tools)})$"
        if host == "cursor":
            yield event, group | {"command": command, "timeout": _SECONDS}
            continue
        # Codex allows 3 s at a session's end, and Gemini counts milliseconds.
        timeout = 3 if moment == "end" else _SECONDS * 1000 if host == "gemini" else _SECONDS
        hook = {"type": "command", "command": command, "timeout": timeout}
        waiter = {"command": f"{command} --wake", "timeout": _WAKE_SECONDS, "asyncRewake": True}
        wakes = (host, moment) == ("claude-code", "stop")
        yield event, group | {"hooks": [hook, hook | waiter] if wakes else [hook]}


def _places(text: str, event: str) -> list[jsonc.Keys]:
    """Where an event has our hooks: each group of only ours, and ours in the user's groups."""
    places: list[jsonc.Keys] = []
    for index, group in enumerate(jsonc.get(text, ("hooks", event)) or ()):
        hooks = group.get("hooks", [group]) if isinstance(group, dict) else None
        if not isinstance(hooks, list):
            continue
        ours = [isinstance(hook, dict) and is_ours(hook.get("command")) for hook in hooks]
        if ours and all(ours):
            places.append(("hooks", event, index))
        else:
            places += [("hooks", event, index, "hooks", n) for n, is_it in enumerate(ours) if is_it]
    return places


def _add(host: str, text: str) -> str:
    if host == "cursor" and jsonc.get(text, ("version",)) is None:
        text = jsonc.put(text, ("version",), 1)
    for event, group in _groups(host):
        jsonc.get(text, ("hooks", event, 0))  # raises unless it is a list
        places = _places(text, event)
        # Codex trusts a hook by its position, so ours is changed where it stands.
        kept = next((place for place in places if len(place) == 3), None)
        last = ("hooks", event, len(jsonc.get(text, ("hooks", event)) or ()))
        if not kept or jsonc.get(text, kept) != group:
            text = jsonc.put(text, kept or last, group)
        for place in reversed(places):
            text = text if place == kept else jsonc.remove(text, place)
    return text


def _remove(host: str, text: str) -> str:
    for event in DIALECTS[host].events:
        jsonc.get(text, ("hooks", event, 0))
        for place in reversed(_places(text, event)):
            text = jsonc.remove(text, place)
    if host == "cursor" and jsonc.get(text) == {"version": 1}:
        text = jsonc.remove(text, ("version",))
    return text


def with_hooks(host: str, old: bytes, name: object = None) -> bytes:
    if host != "opencode":
        return config.edited(old, lambda text: _add(host, text), name)
    if old.strip() and _PLUGIN_MARK not in old:
        message = f"{name} is left as it was: it is your own plugin. Rename it, and try again."
        raise RestanteError("invalid_host_config", message)
    plugin = files("restante.app.hosts").joinpath("opencode.js").read_text("utf-8")
    plugin = plugin.replace("EDIT_TOOLS", json.dumps(DIALECTS[host].edit_tools))
    return plugin.replace("COMMAND", json.dumps(_words(host))).encode()


def without_hooks(host: str, old: bytes, name: object = None) -> bytes:
    if host == "opencode":
        return b"" if _PLUGIN_MARK in old else old
    return config.edited(old, lambda text: _remove(host, text), name)
