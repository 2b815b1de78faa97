"""Finds commands in a package, and gives each the options that all of them share."""

from collections.abc import Mapping
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from restante.app.cli import inputs, installation
from restante.app.cli.frame import Frame


def _remember(context: click.Context, option: click.Parameter, value: Any) -> None:
    if inputs.not_empty(context, option, value):
        setattr(context.ensure_object(Frame), str(option.name), value)


def shared_option(*names: str, **details: Any) -> click.Option:
    """An option that is kept in the `Frame`, wherever on the command line it stands."""
    return click.Option(names, expose_value=False, callback=_remember, **details)


def _profile_names(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    from restante.app.client.profiles import readable_profiles

    return [profile.name for profile in readable_profiles() if profile.name.startswith(typed)]


def client_options(*, hidden: bool = False) -> list[click.Option]:
    # The client reads their variables itself, since MSG_TOKEN ranks between --as and MSG_AS.
    return [
        shared_option(
            "--server", metavar="URL", hidden=hidden, help="The server to call. [MSG_SERVER]"
        ),
        shared_option(
            "--as",
            "profile",
            metavar="NAME",
            hidden=hidden,
            shell_complete=_profile_names,
            help="The profile to act as. [MSG_AS]",
        ),
        shared_option(
            "--transport",
            metavar="NAME",
            hidden=hidden,
            help="http (default), graphql, mcp_http or path_get. [MSG_TRANSPORT]",
        ),
    ]


def add_options(command: click.Command, options: list[click.Option]) -> None:
    """Adds to a command and its subcommands each option that they do not already have."""
    taken = {name for parameter in command.params for name in parameter.opts}
    command.params += [option for option in options if option.opts[0] not in taken]
    if isinstance(command, click.Group):
        for child in command.commands.values():
            add_options(child, options)


def _summarize(command: click.Command) -> None:
    """Lists of commands fold a first sentence that click would cut off."""
    command.short_help = command.get_short_help_str(limit=1000)
    if isinstance(command, click.Group):
        for child in command.commands.values():
            _summarize(child)


def _without_server(name: str) -> click.Command:
    """Stands in for a command of the server, whatever its arguments are."""
    return click.Command(
        name,
        callback=lambda: installation.require_server(f"`msg {name}`"),
        help="Needs the server, which is not installed here.",
        add_help_option=False,
        context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    )


class PackageGroup(click.Group):
    """Its commands are the modules of `package`, and they inherit its options."""

    def __init__(
        self, name: str, package: str, sections: Mapping[str, str] | None = None, **details: Any
    ) -> None:
        super().__init__(name, **details)
        self.package = package
        self.sections = sections or {}

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists each section's commands under its title, and then the rest."""
        rest = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        last = "Other commands" if self.sections else "Commands"
        for title, names in [*self.sections.items(), (last, " ".join(rest))]:
            rows = [
                (name.ljust(10), command.get_short_help_str())
                for name in names.split()
                if (command := rest.pop(name, None))
            ]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = iter_modules(import_module(self.package).__path__)
        return sorted(module.name.replace("_", "-") for module in modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"{self.package}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        if getattr(module, "NEEDS_SERVER", False) and not installation.has_server():
            command = _without_server(cmd_name)
        command.name = cmd_name
        _summarize(command)
        if getattr(module, "LOCAL", False):
            add_options(command, client_options(hidden=True))
        inherited = [p for p in self.params if isinstance(p, click.Option) and not p.is_eager]
        add_options(command, inherited)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing and not args[0].startswith("-"):
            raise click.NoSuchCommand(args[0], possibilities=names, ctx=ctx)
        return super().resolve_command(ctx, args)
