"""Checks of the hosts that are connected in the current project."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from restante.app.cli.doctor.findings import Finding
from restante.app.client.profiles import readable_profiles
from restante.app.hosts import config, hook_config, roster, trust
from restante.app.hosts.known import HOSTS
from restante.app.hosts.project import Connection
from restante.schema.core.errors import RestanteError


def _check(connection: Connection, command: list[str], agents: list[str]) -> Finding:
    name, hooks = connection.name, connection.hooks
    again = f"Run `msg connect {name} --agent {agents[0]} --write` in {connection.project}."
    if command and not shutil.which(command[0]):
        return Finding(name, "failed", f"Its entry starts {command[0]}, which is gone.", again)
    if missing := set(agents).difference(profile.name for profile in readable_profiles()):
        return Finding(name, "failed", f"There is no profile {min(missing)}.", again)
    connects = f"Connects as {', '.join(agents)}"
    if not hooks:
        return Finding(name, "ok", f"{connects}.")
    old = config.read(hooks)
    is_current = old == hook_config.with_hooks(name, old, hooks)
    if not is_current or roster.read(str(connection.project), name) != agents:
        detail = f"{connects}, but its hooks are missing or not this installation's."
        return Finding(name, "warning", detail, again)
    if found := trust.obstacle(name, connection.project):
        return Finding(name, "failed" if found.is_certain else "warning", found.cause, found.fix)
    return Finding(name, "ok", f"{connects}, with hooks.")


def check_hosts() -> Iterator[Finding]:
    here = Path.cwd()
    for name, host in HOSTS.items():
        try:
            project, listed = roster.nearest(str(here), name) or (str(here), [])
            connection = Connection(name, Path(project))
            command = config.command_in(host, connection.file)
            if agents := config.agents_in(command) or listed:
                yield _check(connection, command, agents)
        except (RestanteError, ValueError, OSError) as error:
            yield Finding.of_error(name, error)
