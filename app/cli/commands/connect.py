from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from restante.app.cli import exits, inputs, installation, views
from restante.app.cli.credentials import ttl_option
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.inputs import F
from restante.app.cli.loader import add_options, shared_option
from restante.app.hosts.known import HOSTS
from restante.schema.core.errors import RestanteError

if TYPE_CHECKING:
    from restante.app.client.profiles import Profile
    from restante.app.hosts.project import Connection

_TOKEN_SECONDS = 30 * 86400


def _agent(frame: Frame, name: str, space: str | None) -> "Profile":
    from restante.app.cli.agents import agent_profile

    profile, is_new = agent_profile(frame, name, space)
    if is_new:
        frame.note(f"Added @{profile.handle} to /{profile.space}.")
    elif profile.role == "owner":
        frame.note(f"@{profile.handle} is an owner, so this agent can manage /{profile.space}.")
    return profile


def _key_works(frame: Frame, profile: "Profile") -> bool:
    """False where the server does not answer. Its refusal of the key is an error."""
    from restante.app.client import Client

    try:
        with Client(profile.server, profile=profile.name, timeout=5, retry_seconds=0) as client:
            client.call("identity.whoami")
    except RestanteError as error:
        if exits.code_for(error) == exits.RETRY:
            frame.note(f"The key of @{profile.handle} could not be checked: {error.message}")
            return False
        if exits.code_for(error) == exits.DENIED:
            error.message = (
                f"{profile.server} does not accept the key of the profile {profile.name}, so "
                f"nothing was written. Name another --agent, or get @{profile.handle} a new key: "
                "`msg join`, or `msg admin key add` where the server runs."
            )
        raise
    return True


def _about(profile: "Profile") -> views.Data:
    return {"handle": profile.handle, "subject": profile.subject, "profile": profile.name}


def _connect_http(frame: Frame, profile: "Profile", url: str | None, ttl: int | None) -> None:
    from restante.app.client import Client
    from restante.app.client.profiles import draft, private_folder
    from restante.app.client.tokens import issue
    from restante.app.hosts.curl import curl_lines

    arguments = {"ttl_seconds": _TOKEN_SECONDS if ttl is None else ttl, "label": "connect http"}
    with Client(profile.server, profile=profile.name, transport="http") as client:
        made = issue(client, "identity.token_create", arguments)
    path = private_folder("tokens") / f"{profile.name}-{made['credential_id']}"
    with draft(path.parent, made.pop("token")) as new:
        new.replace(path)
    lines = curl_lines(url or profile.server, profile.handle)
    shown = _about(profile) | made | {"token_file": str(path), "script": "\n".join(lines)}
    frame.show(shown, lambda _: lines)
    if not frame.json:
        frame.note(f"Set MSG_TOKEN in the sandbox to the content of {path}")
        frame.note(
            f"It lasts until {views.moment(made['expires_at'])}. To end it sooner: "
            f"msg --as {profile.name} credential revoke {made['credential_id']}"
        )


def _connect_host(frame: Frame, connection: "Connection", profile: "Profile", write: bool) -> None:
    from restante.app.hosts import config

    host, path, agents = connection.host, connection.file, connection.agents()
    if profile not in agents:
        agents.append(profile)
    entry = config.entry_for(host, agents)
    checked = _key_works(frame, profile)
    shown = _about(profile) | {"file": str(path), "entry": entry}
    shown |= {"agents": [agent.name for agent in agents], "written": write, "key_checked": checked}
    if not write:
        frame.show(shown, lambda _: connection.preview(agents).splitlines())
        if not frame.json:
            extras = "the hooks and the Skill" if host.hooks else "the Skill"
            frame.note(f"This belongs in {path}. --write merges it in, and installs {extras}.")
        return
    connection.write(agents)
    lines = [f"{path} {'connects' if checked else 'is set to connect'} as @{agents[0].handle}."]
    for other in agents[1:]:
        lines.append(
            f"To be @{other.handle} instead, start it as `MSG_AS={other.name} {host.program}`."
        )
    if agents[1:]:
        lines.append(f"To drop one: msg disconnect {connection.name} --agent NAME")
    if connection.hooks:
        shown["hooks"] = str(connection.hooks)
        lines.append(f"The hooks are in {connection.hooks}.")
    lines += [f"The Skill is in {connection.skill}.", host.next_step, "`msg doctor` checks it."]
    shown |= {"skill": str(connection.skill), "next_step": host.next_step}
    frame.show(shown, lambda _: lines)


def place_options(function: F) -> F:
    project = click.option(
        "--project",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="The folder in which the host works. [default: this one]",
    )
    file = click.option(
        "--file",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Another file for the MCP entry than the project's, such as a user-wide one.",
    )
    return project(file(function))


@click.command()
@click.argument("host", type=click.Choice([*HOSTS, "http"], case_sensitive=False))
@click.option("--agent", metavar="NAME", required=True, help="Who it acts as. Made if need be.")
@inputs.space_option
@click.option("--write", is_flag=True, help="Merge it in, and install the hooks and the Skill.")
@place_options
@click.option("--url", metavar="URL", help="For http: the server, as the sandbox reaches it.")
@ttl_option("30d, for http")
@pass_frame
def command(frame: Frame, /, host: str, agent: str, space: str | None, **options: Any) -> None:
    """Connect an agent's host to the server. `http` prints curl lines for a sandbox."""
    from restante.app.client.address import normalise_url
    from restante.app.hosts.project import Connection

    for name in ("write", "project", "file") if host == "http" else ("url", "ttl"):
        if options[name] not in (None, False):
            raise click.UsageError(f"--{name} does not apply to {host}")
    if host != "http":
        installation.require_mcp("`msg mcp`, which the host starts,")
    url = options["url"] and normalise_url(options["url"])
    profile = _agent(frame, agent, space)
    if host == "http":
        _connect_http(frame, profile, url, options["ttl"])
    else:
        connection = Connection(host, options["project"], options["file"])
        _connect_host(frame, connection, profile, options["write"])


add_options(
    command,
    [
        shared_option("--data", metavar="DIR", type=click.Path(), help=inputs.DATA_HELP),
        shared_option("--database-url", metavar="URL", help=inputs.DATABASE_HELP),
    ],
)
