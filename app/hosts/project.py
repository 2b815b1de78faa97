"""Connects a host in a project, or disconnects it. No file changes unless all of them can."""

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from restante.app.client.profiles import Profile, readable_profiles
from restante.app.hosts import config, hook_config, roster
from restante.app.hosts.known import HOSTS

_EMPTY = (b"", b"{}")


def _in_each_work_tree(project: Path) -> list[Path]:
    """The project's folder in the main checkout, and then in each other work tree."""
    if not shutil.which("git"):
        return [project]
    command = ["git", "-C", str(project), "worktree", "list", "--porcelain"]
    lines = subprocess.run(command, capture_output=True).stdout.splitlines()
    tops = [Path(os.fsdecode(line[9:])) for line in lines if line.startswith(b"worktree ")]
    around = [top for top in tops if project.resolve().is_relative_to(top)]
    if len(tops) < 2 or not around or b"bare" in lines:
        return [project]
    return [top / project.resolve().relative_to(max(around)) for top in tops]


class Connection:
    def __init__(self, name: str, project: Path | None, file: Path | None = None) -> None:
        self.name, self.host = name, HOSTS[name]
        self.project = (project or Path()).absolute()
        self.file = (file or self.project / self.host.config).absolute()
        # Codex takes the hooks of every work tree from the main checkout.
        self._sharing = _in_each_work_tree(self.project) if name == "codex" else [self.project]
        self.hooks = self._sharing[0] / self.host.hooks if self.host.hooks else None
        self.roster = Path(roster.path_in(str(self.project), name))
        self.skill = config.skill_path(self.host, self.project)

    def agents(self) -> list[Profile]:
        """Those that are connected and still have a profile, with the default first."""
        profiles = {profile.name: profile for profile in readable_profiles()}
        names = config.agents_in(config.command_in(self.host, self.file))
        return [profiles[name] for name in names if name in profiles]

    def preview(self, agents: Sequence[Profile]) -> str:
        """The file of the MCP entry, were it new."""
        new = config.merged(self.host, config.entry_for(self.host, agents))
        return (hook_config.with_hooks(self.name, new) if self.hooks == self.file else new).decode()

    def write(self, agents: Sequence[Profile]) -> None:
        entry = config.entry_for(self.host, agents)
        files = {self.file: config.merged(self.host, entry, config.read(self.file), self.file)}
        if self.hooks:
            old = files.get(self.hooks) or config.read(self.hooks)
            files[self.hooks] = hook_config.with_hooks(self.name, old, self.hooks)
            names = [agent.name for agent in agents]
            files[self.roster] = json.dumps({"agents": names}).encode() + b"\n"
        for path, content in files.items():
            config.write(path, content)
        config.install_skill(self.skill)

    def _skill_is_shared(self) -> bool:
        others = (Connection(name, self.project) for name in HOSTS if name != self.name)
        return any(
            other.skill == self.skill
            and (other.roster.exists() or config.command_in(other.host, other.file))
            for other in others
        )

    def _hooks_are_shared(self) -> bool:
        others = (each for each in self._sharing if each.resolve() != self.project.resolve())
        return any(os.path.exists(roster.path_in(str(each), self.name)) for each in others)

    def remove(self) -> list[Path]:
        """Gives the files that it changed or deleted. A Skill that the user has edited stays."""
        files = {self.file: config.without_entry(self.host, config.read(self.file), self.file)}
        files[self.roster] = b""
        if self.hooks and not self._hooks_are_shared():
            old = files.get(self.hooks, config.read(self.hooks))
            files[self.hooks] = hook_config.without_hooks(self.name, old, self.hooks)
        if config.read(self.skill) == config.skill() and not self._skill_is_shared():
            files[self.skill] = b""
        changed = {path: new for path, new in files.items() if new != config.read(path)}
        for path, content in changed.items():
            if content.strip() in _EMPTY and not path.is_symlink():
                config.delete(path, self._sharing[0] if path == self.hooks else self.project)
            else:
                config.write(path, content)
        return list(changed)
