"""What the commands for working together share: options, whole lists and the summary line."""

from collections.abc import Callable
from typing import Any

import click

from restante.app.cli import inputs
from restante.app.cli.frame import Frame
from restante.app.cli.inputs import F
from restante.app.cli.views import Data, sender_of
from restante.schema.core.limits import PAGE_ITEMS

SUMMARY_READ = {"pending": True, "headers_only": True, "limit": PAGE_ITEMS.default}
_NAMED_SENDERS = 5


def narrowing_options(function: F) -> F:
    for *names, metavar, help in [
        ("--kind", "KIND", "Only messages of this kind."),
        ("--thread", "ID", "Only this thread, or that of this message."),
        ("--sender", "--from", "NAME", "Only items from this handle."),
    ]:
        option = click.option(*names, metavar=metavar, help=help, callback=inputs.not_empty)
        function = option(function)
    return inputs.consumer_option(function)


def time_option(*names: str, help: str) -> Callable[[F], F]:
    """Takes `90`, `90s` or `2h`, and gives seconds."""
    return click.option(*names, metavar="TIME", callback=inputs.duration, help=help)


def summary(page: Data) -> dict[str, Any]:
    senders = dict.fromkeys(sender_of(item) for item in page["items"])
    return {"pending": len(page["items"]), "more": page["has_more"], "senders": list(senders)}


def summary_line(found: Data) -> str:
    """Holds nothing that a sender wrote, so it is safe in a model's context."""
    senders = ", ".join(f"@{handle}" for handle in found["senders"][:_NAMED_SENDERS])
    others = " and others" if found["more"] or found["senders"][_NAMED_SENDERS:] else ""
    return f"{found['pending']}{'+' if found['more'] else ''} pending, from {senders}{others}."


def whole_list(frame: Frame, operation: str, **arguments: Any) -> Data:
    """Every page of a list, as one."""
    arguments["limit"] = PAGE_ITEMS.default
    page = frame.call(operation, arguments)
    items = page["items"]
    while page["has_more"]:
        page = frame.call(operation, arguments | {"cursor": page["cursor"]})
        items += page["items"]
    return page | {"items": items}
