from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from restante.app.cli import exits, inputs, installation, views
from restante.app.cli.credentials import ttl_option
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.loader import add_options, shared_option
from restante.app.hosts.known import HOSTS, Host
from restante.schema.core.errors import RestanteError

if TYPE_CHECKING:
    from restante.app.client.profiles import Profile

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


def _connect_host(
    frame: Frame, host: Host, profile: "Profile", write: bool, project: Path, file: Path | None
) -> None:
    from restante.app.hosts import config

    path = (file or project / host.config).absolute()
    entry = config.entry_for(host, profile, profile.server)
    checked = _key_works(frame, profile)
    shown = _about(profile) | {"file": str(path), "entry": entry}
    shown |= {"written": write, "key_checked": checked}
    if not write:
        frame.show(shown, lambda _: config.merged(host, entry).decode().splitlines())
        if not frame.json:
            frame.note(f"This belongs in {path}. --write merges it in, and installs the Skill.")
        return
    config.write(path, config.merged(host, entry, config.read(path), path))
    skill = config.install_skill(project.absolute() / host.skills)
    verb = "connects" if checked else "is set to connect"
    lines = [f"{path} {verb} as @{profile.handle}.", f"The Skill is in {skill}.", host.next_step]
    frame.show(shown | {"skill": str(skill)}, lambda _: lines)


@click.command()
@click.argument("host", type=click.Choice([*HOSTS, "http"], case_sensitive=False))
@click.option("--agent", metavar="NAME", required=True, help="Who it acts as. Made if need be.")
@inputs.space_option
@click.option("--write", is_flag=True, help="Merge it into the host's file, and install the Skill.")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder in which the host works. [default: this one]",
)
@click.option(
    "--file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Another configuration file than the project's, such as the host's user-wide one.",
)
@click.option("--url", metavar="URL", help="For http: the server, as the sandbox reaches it.")
@ttl_option("30d, for http")
@pass_frame
def command(frame: Frame, /, host: str, agent: str, space: str | None, **options: Any) -> None:
    """Connect an agent's host to the server. `http` prints curl lines for a sandbox."""
    from restante.app.client.address import normalise_url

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
        project = options["project"] or Path()
        _connect_host(frame, HOSTS[host], profile, options["write"], project, options["file"])


add_options(
    command,
    [
        shared_option("--data", metavar="DIR", type=click.Path(), help=inputs.DATA_HELP),
        shared_option("--database-url", metavar="URL", help=inputs.DATABASE_HELP),
    ],
)
