"""Asks each host whether it will run a project's hooks. Most say nothing when they do not."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any, NamedTuple

from restante import __version__
from restante.app.hosts import config, hook_config, jsonc

_CODEX_SECONDS = 20


class Obstacle(NamedTuple):
    cause: str
    fix: str
    is_certain: bool = True


def _setting(files: list[Path], *path: str) -> Any:
    """From the first of the files that has it."""
    values = (jsonc.get(config.read(file).decode("utf-8-sig"), path) for file in files)
    return next((value for value in values if value is not None), None)


def codex_hooks(project: Path) -> list[dict[str, Any]] | None:
    """Our hooks as Codex sees them, since only it knows how it hashes them. None with no answer."""
    if not (codex := shutil.which("codex")):
        return None
    client = {"clientInfo": {"name": "restante", "version": __version__}}
    requests = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(project)]}},
    ]
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    try:
        with subprocess.Popen([codex, "app-server"], cwd=project, text=True, **pipes) as server:
            assert server.stdin and server.stdout
            timer = threading.Timer(_CODEX_SECONDS, server.terminate)
            timer.daemon = True
            timer.start()
            print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
            answer = next(each for each in map(json.loads, server.stdout) if each.get("id") == 2)
        hooks = answer["result"]["data"][0]["hooks"]
    except (OSError, ValueError, LookupError, StopIteration):
        return None
    return [hook for hook in hooks if hook_config.is_ours(hook.get("command"))]


def _codex(project: Path) -> Obstacle | None:
    fix = "Start Codex here, trust the project, and trust and enable the hooks in /hooks."
    hooks = codex_hooks(project)
    if hooks is None:
        return Obstacle("`codex app-server` did not tell whether it trusts the hooks.", fix, False)
    if not hooks:
        return Obstacle("Codex does not load this project's hooks.", fix)
    idle = [h for h in hooks if not h["enabled"] or h["trustStatus"] not in ("trusted", "managed")]
    return Obstacle(f"Codex skips {len(idle)} untrusted or disabled hooks.", fix) if idle else None


def _gemini(project: Path) -> Obstacle | None:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    settings = [project / ".gemini/settings.json", home / "settings.json"]
    disabled = _setting(settings, "hooksConfig", "disabled") or ()
    if _setting(settings, "hooksConfig", "enabled") is False or any(
        map(hook_config.is_ours, disabled)
    ):
        return Obstacle("Gemini CLI's hooks are switched off.", "Run `/hooks enable-all` in it.")
    if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return None
    if _setting(settings[1:], "security", "folderTrust", "enabled") is False:
        return None
    file = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home / "trustedFolders.json"
    rules = _setting([Path(file)]) or {}
    for path in sorted(rules, key=len, reverse=True):  # the longest rule that fits decides
        folder = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if project.resolve().is_relative_to(folder.resolve()):
            if rules[path] != "DO_NOT_TRUST":
                return None
            break
    return Obstacle(
        "Gemini CLI does not trust this folder, so it runs neither the server nor the hooks.",
        "Start it here and trust the folder, or use its /permissions.",
    )


def _claude_code(project: Path) -> Obstacle | None:
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    ours = project / ".claude"
    settings = [ours / "settings.local.json", ours / "settings.json", home / "settings.json"]
    if _setting(settings, "disableAllHooks"):
        return Obstacle("Claude Code's hooks are switched off.", "Remove disableAllHooks.")
    if config.NAME in (_setting(settings, "disabledMcpjsonServers") or ()):
        fix = "Run `claude mcp reset-project-choices`, and approve it."
        return Obstacle("The server was declined in Claude Code.", fix)
    return None


def obstacle(host: str, project: Path) -> Obstacle | None:
    """Raises ValueError where a host's settings cannot be parsed."""
    check = {"claude-code": _claude_code, "codex": _codex, "gemini": _gemini}.get(host)
    return check(project) if check else None
