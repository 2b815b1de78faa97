from functools import partial

import click

from restante.app.cli import exits, mail, resource_views, terminal, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import located
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError

_NO_MESSAGE = (errors.NOT_FOUND, errors.INVALID_ARGUMENT, errors.CREDENTIAL_CEILING)
_message = partial(views.message, all_recipients=True)


def _fetch(frame: Frame, id: str, revision: str | None) -> views.Data:
    """A message as `message.get` gives it, with its recipients; anything else as a resource."""
    try:
        if revision is None:
            return frame.call("message.get", {"id": id})
    except RestanteError as refusal:
        if all(refusal.code != code.name for code in _NO_MESSAGE):
            raise
    return frame.call("discovery.get", {"id": id, "revision": revision})


def _show_item(
    frame: Frame, name: str, selection: dict[str, object], revision: str | None, body: bool
) -> None:
    from restante.app.client.item_names import no_such_item

    if revision is not None:
        raise click.UsageError("For an earlier revision of a memory item, use `msg memory show`")
    items = frame.call("memory.read", selection)["items"]
    if not items:
        raise no_such_item(name)
    [item] = items
    if frame.json:
        frame.show(item)
    elif item["text"] is None:
        raise RestanteError("not_text", "This item has no short text. Use msg memory show.")
    elif body:
        terminal.print_exactly(item["text"])
    else:
        frame.show(item, lambda item: terminal.quote(item["text"]))


def _show_answer(frame: Frame, id: str, seconds: int) -> None:
    from restante.app.client.questions import await_answer

    question = await_answer(frame.client, id, seconds, frame.note)
    frame.show(question, _message)
    if not question["answer"]:
        raise click.exceptions.Exit(exits.TIMED_OUT)


@click.command()
@click.argument("id", metavar="RESOURCE")
@click.option("--revision", metavar="ID", help="An earlier revision, from `msg history`.")
@click.option("--body", is_flag=True, help="Only the text, byte for byte into a file or pipe.")
@mail.time_option("--wait", help="Wait for a question's answer. Exit with 124 if there is none.")
@located("id")
@pass_frame
def command(frame: Frame, id: str, revision: str | None, body: bool, wait: int | None) -> None:
    """Show a message, a post or anything else, by its id or path."""
    from restante.app.client.item_names import item_selection

    if wait is not None:
        if revision or body:
            raise click.UsageError("--wait goes with neither --revision nor --body")
        _show_answer(frame, id, wait)
        return
    if selection := item_selection(id):
        _show_item(frame, id, selection, revision, body)
        return
    data = _fetch(frame, id, revision)
    is_message = "sender" in data
    text = data["body" if is_message else "content"]
    if frame.json or not body:
        frame.show(data, _message if is_message else resource_views.whole)
    elif text is None:
        remedy = "msg download" if data["type"] == "file" else "msg read without --body"
        raise RestanteError("not_text", f"This {data['type']} has no short text. Use {remedy}.")
    else:
        terminal.print_exactly(text)
