"""A host's MCP entry for one profile, merged into whatever its file already holds."""

import codecs
import os
import shutil
import sys
import tomllib
from importlib.resources import files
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


def _program() -> list[str]:
    """This installation's `msg`, in a form that needs no PATH."""
    beside = shutil.which("msg", path=str(Path(sys.executable).parent))
    return [beside] if beside else [sys.executable, "-m", "restante.app.cli"]


def entry_for(host: Host, profile: Profile, server: str) -> Entry:
    """It holds no secret: `msg mcp` reads the key from the profile."""
    program, *arguments = _program()
    return ({"type": "stdio"} if host.typed else {}) | {
        "command": program,
        "args": [*arguments, "--server", server, "--as", profile.name, "mcp"],
        "env": {"MSG_CONFIG_DIR": str(config_folder())},
    }


def _merge_json(text: str, table: str, entry: Entry) -> str:
    if jsonc.is_blank(text):
        text = (text.rstrip() + "\n{}\n").lstrip("\n")
    path = (table, NAME)
    present = jsonc.names_in(text, path)
    if not present or _REMOTE.intersection(present):
        return jsonc.put(text, path, entry)
    for name, value in entry.items():
        for inner, part in value.items() if name == "env" else [(None, value)]:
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


def merged(host: Host, entry: Entry, old: bytes = b"", name: object = None) -> bytes:
    """The file's bytes with the entry in them. Its other entries, and its style, stay."""
    merge = _merge_toml if host.config.endswith(".toml") else _merge_json
    try:
        text = old.decode("utf-8-sig")
        ends = {"\r\n": text.count("\r\n"), "\r": text.count("\r")}
        # Where one line end is used throughout, new lines get it too.
        end = next((e for e, n in ends.items() if n and "\n" not in text.replace(e, "")), "\n")
        new = merge(text.replace(end, "\n"), host.table, entry)
        if merge is _merge_toml:
            new = new.replace("\n", "\n" if end == "\r" else end)  # TOML forbids a lone CR
            tomllib.loads(new)  # stricter than the editing library, as the host is
        else:
            new = new.replace("\n", end)
    except (ValueError, TOMLKitError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else error
        raise RestanteError(
            "invalid_host_config",
            f"{name} is left as it was: {cause}. Mend it, or run this without --write and paste.",
        ) from None
    return (codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b"") + new.encode()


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


def install_skill(skills: Path) -> Path:
    """Put the Skill in a host's folder of skills. One that differs is kept beside it."""
    path = skills / NAME / "SKILL.md"
    ours = files("restante.app").joinpath("skill", NAME, "SKILL.md").read_bytes()
    if read(path) not in (b"", ours):
        shutil.copyfile(path, path.with_suffix(".md.old"))
    write(path, ours)
    return path
