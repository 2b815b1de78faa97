"""Options and kinds of input that several commands take."""

import re
import sys
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, TypeVar

import click

from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import TEXT_BYTES

F = TypeVar("F", bound=Callable[..., Any])

DATA_HELP = "The server's data folder. [MSG_DATA]"
DATABASE_HELP = "A PostgreSQL URL, in place of the embedded one. [MSG_DATABASE_URL]"


def not_empty(context: click.Context, option: click.Parameter, value: Any) -> Any:
    """An unset shell variable must not quietly pick the default identity, server or folder."""
    if value == "":
        raise click.BadParameter("it is empty")
    return value


class TextCommand(click.Command):
    """Takes `- a list item` or `--- a/file` as text: no option's name holds white space."""

    allow_extra_args = True  # to refuse them with a remedy

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # No real argument holds NUL, so it can hide the dash from the parser.
        hidden = [f"\0{word}" if re.match(r"-[^=\s]*\s", word) else word for word in args]
        rest = super().parse_args(ctx, hidden)
        if rest and not ctx.resilient_parsing:
            ctx.fail("There are too many arguments. Put text in quotes, and commas between names")
        for name, value in ctx.params.items():
            ctx.params[name] = value.removeprefix("\0") if isinstance(value, str) else value
        return rest


def split_commas(values: Iterable[str]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def list_option(*names: str, metavar: str, help: str) -> Callable[[F], F]:
    """Repeatable and comma-separated. Left out it is None, which an empty value never is."""
    return click.option(
        *names,
        multiple=True,
        metavar=metavar,
        help=help,
        callback=lambda context, option, values: split_commas(values) if values else None,
    )


def duration(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    from restante.schema.core.times import span_seconds

    if (
        seconds := span_seconds(f"{text.strip()}s" if text.strip().isdigit() else text)
    ) is not None:
        return seconds
    raise click.BadParameter("give seconds, or a number with s, m, h, d, w or y, as in 30d")


request_id_option = click.option(
    "--request-id", metavar="ID", help="Repeating a command with the same id changes nothing more."
)
space_option = click.option("--space", metavar="NAME", help="The space. [default: main]")
consumer_option = click.option(
    "--consumer", metavar="NAME", help="Which of your readers. [default: default]"
)


def page_options(function: F) -> F:
    limit = click.option("--limit", type=int, metavar="N", help="The most to show. [default: 50]")
    cursor = click.option("--cursor", help="Continue after the page that gave this cursor.")
    return limit(cursor(function))


def token_options(lifetime: str) -> Callable[[F], F]:
    """The options that `token_arguments` takes."""
    options: list[Callable[[F], F]] = [
        click.option(
            "--ttl",
            metavar="TIME",
            callback=duration,
            help=f"How long it lasts, as in 90s, 12h or 30d. [default: {lifetime}]",
        ),
        list_option(
            "--operations", metavar="NAMES", help="Only these, as in message.send,inbox.*."
        ),
        list_option("--resources", metavar="PATHS", help="Only these and what is below them."),
        list_option("--consumers", metavar="NAMES", help="Only these consumers."),
        click.option("--label", help="What it is for."),
    ]

    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def given(**members: Any) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value is not None}


def token_arguments(ttl: int | None, label: str | None, **ceiling: Any) -> dict[str, Any]:
    return given(ttl_seconds=ttl, label=label, ceiling=given(**ceiling) or None)


def read_input(file: BinaryIO | None, limit: int, name: str) -> bytes:
    """A file or standard input, which is refused as soon as it passes `limit` bytes."""
    if file is None:
        if sys.stdin.isatty():
            click.echo("Reading from the keyboard. End with Ctrl-D.", err=True)
        file = sys.stdin.buffer
    data = file.read(limit + 1)
    if len(data) > limit:
        raise click.UsageError(f"{name} is over {limit} bytes. Upload it as a file")
    return data


def read_body(file: BinaryIO | None) -> str:
    data = read_input(file, TEXT_BYTES.default, "The body")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise click.UsageError(
            f"Byte {error.start} of the body is not UTF-8. Convert it, or upload it as a file"
        ) from None


def json_object(text: str | bytes, name: str, example: str = '{"key": "value"}') -> dict[str, Any]:
    from restante.schema.codec import parse_json

    try:
        value = parse_json(text.encode(errors="surrogateescape") if isinstance(text, str) else text)
    except RestanteError as error:
        raise RestanteError(error.code, f"{name}: {error.message}") from None
    if not isinstance(value, dict):
        raise click.UsageError(f"{name} must be a JSON object, as in {example}")
    return value


def operation_names(context: click.Context, argument: click.Parameter, typed: str) -> list[str]:
    """Completes an operation's name in a shell."""
    from restante.schema.core.registry import REGISTRY

    names = (operation.versioned_name for operation in REGISTRY.catalogue())
    return [name for name in names if name.startswith(typed)]
