import click

from restante.app.cli import inputs, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import located
from restante.app.cli.terminal import table


def _row(consumer: views.Data) -> tuple[str, str, str]:
    state = "disabled" if consumer["disabled"] else "active"
    return consumer["name"], state, views.bounds(consumer["filter"], "no filter")


@click.group()
def command() -> None:
    """Manage the named readers of your inbox."""


@command.command()
@click.argument("name")
@inputs.list_option("--types", metavar="TYPES", help="message, post, memory, receipt or task.")
@inputs.list_option("--senders", metavar="NAMES", help="Only what these caused.")
@inputs.list_option("--kinds", metavar="KINDS", help="Only messages of these kinds.")
@inputs.list_option("--resources", metavar="PATHS", help="Only these and what is below them.")
@inputs.request_id_option
@located("resources")
@pass_frame
def create(frame: Frame, /, name: str, request_id: str | None, **parts: list[str] | None) -> None:
    """Add a reader with a fixed filter. It starts at the beginning."""
    arguments = {"name": name, "filter": inputs.given(**parts) or None}
    consumer = frame.call("consumer.create", arguments, request_id=request_id)
    frame.show(consumer, lambda consumer: table([_row(consumer)]))


@command.command("list")
@pass_frame
def list_all(frame: Frame) -> None:
    """List your readers."""
    page = frame.call("consumer.list")
    while page["has_more"]:
        following = frame.call("consumer.list", {"cursor": page["cursor"]})
        page = {**following, "items": page["items"] + following["items"]}
    frame.show(page, lambda page: table(map(_row, page["items"])))


@command.command()
@click.argument("name")
@inputs.request_id_option
@pass_frame
def disable(frame: Frame, name: str, request_id: str | None) -> None:
    """Stop a reader for good."""
    consumer = frame.call("consumer.disable", {"name": name}, request_id=request_id)
    frame.show(consumer, lambda consumer: table([_row(consumer)]))
