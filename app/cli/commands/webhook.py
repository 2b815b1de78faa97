from collections.abc import Iterator
from typing import Any

import click

from restante.app.cli import inputs, views
from restante.app.cli.frame import Frame, pass_frame

_ttl_option = click.option(
    "--ttl",
    "ttl_seconds",
    metavar="TIME",
    callback=inputs.duration,
    help="How long it lasts from now, as in 12h or 30d. [default: 7d; no end if plain]",
)


def _webhook(data: views.Data) -> Iterator[str]:
    state = data["state"] + (f" ({data['stop_reason']})" if data["stop_reason"] else "")
    yield f"{data['id']} {state}: {data['url']}"
    yield f"  consumer {data['consumer']}, until {views.moment(data['expires_at'])}"
    if data["failures"]:
        yield f"  failures in a row: {data['failures']}. See `msg webhook log {data['id']}`."


def _attempt(data: views.Data) -> Iterator[str]:
    yield f"{views.moment(data['started_at'])} {data['event_id']}"
    yield f"  {data['problem'] or 'Delivered.'} ({data['milliseconds']} ms)"


def _with_secret(data: views.Data) -> list[str]:
    return [*_webhook(data), f"  secret, shown only this once: {data['secret']}"]


@click.group()
def command() -> None:
    """Have new inbox items announced to a URL."""


@command.command()
@click.argument("url")
@inputs.consumer_option
@_ttl_option
@click.option("--from-start", is_flag=True, help="Also announce earlier items.")
@click.option(
    "--format",
    type=click.Choice(["events", "text", "slack"]),
    help="text (for ntfy) and slack are plain: a line for a person. [default: events]",
)
@click.option("--include-text", is_flag=True, help="A plain one also gets what the sender wrote.")
@inputs.request_id_option
@pass_frame
def subscribe(frame: Frame, /, request_id: str | None, **arguments: Any) -> None:
    """Add a webhook. Unless it is plain, it starts once its receiver answers the challenge."""
    added = frame.call("webhook.subscribe", arguments, request_id=request_id)
    frame.show(added, _with_secret if added["format"] == "events" else _webhook)


@command.command("list")
@inputs.page_options
@pass_frame
def list_all(frame: Frame, /, **arguments: Any) -> None:
    """List your webhooks."""
    page = frame.call("webhook.list", arguments)
    frame.show(page, lambda page: views.page(page, _webhook, "No webhooks."))


@command.command()
@click.argument("id")
@_ttl_option
@pass_frame
def renew(frame: Frame, /, **arguments: Any) -> None:
    """Extend a webhook, and retry at once what is waiting."""
    frame.show(frame.call("webhook.renew", arguments), _webhook)


@command.command()
@click.argument("id")
@click.option(
    "--overlap",
    "overlap_seconds",
    metavar="TIME",
    callback=inputs.duration,
    help="How long the old secret still signs. [default: 1d]",
)
@inputs.request_id_option
@pass_frame
def rotate(frame: Frame, /, request_id: str | None, **arguments: Any) -> None:
    """Give a webhook a new secret."""
    frame.show(frame.call("webhook.rotate", arguments, request_id=request_id), _with_secret)


@command.command()
@click.argument("id")
@pass_frame
def stop(frame: Frame, id: str) -> None:
    """End a webhook for good."""
    frame.show(frame.call("webhook.stop", {"id": id}), _webhook)


@command.command()
@click.argument("id")
@inputs.page_options
@pass_frame
def log(frame: Frame, /, **arguments: Any) -> None:
    """Show a webhook's latest attempts, newest first."""
    page = frame.call("webhook.log", arguments)
    frame.show(page, lambda page: views.page(page, _attempt, "No attempts yet."))
