"""A host's MCP entry for one profile, merged into whatever its file already holds."""

import codecs
import os
import shutil
import sys
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from restante.app.client.profiles import Profile, config_folder, draft
from restante.app.hosts import jsonc, toml_text
from restante.app.hosts.known import Host
from restante.schema.core.errors import RestanteError

NAME = "restante"
Entry = dict[str, Any]

# An entry with one of these is for a remote server, and none of it fits a local one.
_REMOTE = {"url", "httpUrl"}
_VARIABLES = ("env", "environment")


def program() -> list[str]:
    """This installation's `msg`, in a form that needs no PATH."""
    beside = shutil.which("msg", path=str(Path(sys.executable).parent))
    # Without -P, a module of the project in which the host starts it would replace Python's own.
    return [beside] if beside else [sys.executable, "-P", "-m", "restante.app.cli"]


def entry_for(host: Host, agents: Sequence[Profile]) -> Entry:
    """It holds no secret: `msg mcp` reads the key from the profile."""
    words = ["--server", agents[0].server, "--as", agents[0].name, "mcp"]
    if agents[1:]:
        words = ["mcp", "--agents", ",".join(agent.name for agent in agents)]
    command, variables = [*program(), *words], {"MSG_CONFIG_DIR": str(config_folder())}
    if host.transport == "local":
        return {"type": "local", "command": command, "environment": variables}
    entry: Entry = {"type": host.transport} if host.transport else {}
    entry |= {"command": command[0], "args": command[1:], "env": variables}
    if agents[1:] and _is_toml(host):  # Codex passes on only the variables that are named
        entry["env_vars"] = ["MSG_AS"]
    return entry


def _is_toml(host: Host) -> bool:
    return host.config.endswith(".toml")


def command_in(host: Host, path: Path) -> list[str]:
    """The words that start the server of a file's entry. Empty if there is none to read."""
    try:
        text = read(path).decode("utf-8-sig")
        entry = (tomllib.loads(text) if _is_toml(host) else jsonc.get(text))[host.table][NAME]
        command = entry["command"]
        words = [command, *entry.get("args", ())] if isinstance(command, str) else command
        return [str(word) for word in words]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []


def agents_in(command: list[str]) -> list[str]:
    """The profiles that an entry's command may act as, with the default first."""
    for option, value in pairwise(command):
        if option in ("--as", "--agents"):
            return value.split(",")
    return []


def _merge_json(text: str, table: str, entry: Entry) -> str:
    path = (table, NAME)
    present = jsonc.get(text, path)
    if not isinstance(present, dict) or not present or _REMOTE.intersection(present):
        return jsonc.put(text, path, entry)
    for name, value in entry.items():
        for inner, part in value.items() if name in _VARIABLES else [(None, value)]:
            text = jsonc.put(text, (*path, name, inner) if inner else (*path, name), part)
    return text


def _merge_toml(text: str, table: str, entry: Entry) -> str:
    path, expected = (table, NAME), tomlkit.parse(text).unwrap()
    servers = expected.setdefault(table, {})
    old = servers.get(NAME, {}) if isinstance(servers, dict) else None
    if not isinstance(old, dict) or not isinstance(old.get("env", {}), dict):
        raise ValueError(f"{table}.{NAME} cannot be a table there")
    if _REMOTE.intersection(old):
        text, old = toml_text.clear(text, path), {}
    if "env_vars" in entry and isinstance(passed := old.get("env_vars"), list):
        entry = entry | {"env_vars": passed + ["MSG_AS"] * ("MSG_AS" not in passed)}
    for name, value in entry.items():
        if name == "env" and name in old:
            for inner, part in value.items():
                text = toml_text.put(text, (*path, name, inner), part)
        else:
            text = toml_text.put(text, (*path, name), value)
    servers[NAME] = old | entry | {"env": old.get("env", {}) | entry["env"]}
    if tomlkit.parse(text).unwrap() != expected:
        raise ValueError(f"its way of writing {table} cannot be extended safely")
    return text


def edited(old: bytes, edit: Callable[[str], str], name: object, *, toml: bool = False) -> bytes:
    """A file's bytes after an edit of its text. Its line ends and byte-order mark stay."""
    try:
        text = old.decode("utf-8-sig")
        ends = {"\r\n": text.count("\r\n"), "\r": text.count("\r")}
        # Where one line end is used throughout, new lines get it too.
        end = next((e for e, n in ends.items() if n and "\n" not in text.replace(e, "")), "\n")
        new = edit(text.replace(end, "\n"))
        if toml:
            new = new.replace("\n", "\n" if end == "\r" else end)  # TOML forbids a lone CR
            tomllib.loads(new)  # stricter than the editing library, as the host is
        else:
            new = new.replace("\n", end)
    except (ValueError, TOMLKitError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else error
        raise RestanteError(
            "invalid_host_config", f"{name} is left as it was: {cause}. Mend it, and try again."
        ) from None
    return (codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b"") + new.encode()


def merged(host: Host, entry: Entry, old: bytes = b"", name: object = None) -> bytes:
    """The file's bytes with the entry in them. Its other entries, and its style, stay."""
    merge = _merge_toml if _is_toml(host) else _merge_json
    return edited(old, lambda text: merge(text, host.table, entry), name, toml=_is_toml(host))


def _remove_toml(text: str, path: tuple[str, ...]) -> str:
    tomlkit.parse(text)
    return toml_text.remove(text, path)


def without_entry(host: Host, old: bytes, name: object = None) -> bytes:
    remove = _remove_toml if _is_toml(host) else jsonc.remove
    return edited(old, lambda text: remove(text, (host.table, NAME)), name, toml=_is_toml(host))


def read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def write(path: Path, content: bytes) -> None:
    """All or nothing. A link keeps pointing at the file, and the file keeps its permissions."""
    path = Path(os.path.realpath(path))
    if read(path) == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    with draft(path.parent, content.decode()) as new:
        shutil.copymode(path, new)
        new.replace(path)


def delete(path: Path, project: Path) -> None:
    """Also the folders within the project that this empties."""
    path.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in path.parents:
            if project not in folder.parents:
                break
            folder.rmdir()


def skill() -> bytes:
    return files("restante.app").joinpath("skill", NAME, "SKILL.md").read_bytes()


def skill_path(host: Host, project: Path) -> Path:
    return project / host.skills / NAME / "SKILL.md"


def install_skill(path: Path) -> None:
    """One that differs is kept beside it."""
    if read(path) not in (b"", skill()):
        shutil.copyfile(path, path.with_suffix(".md.old"))
    write(path, skill())
