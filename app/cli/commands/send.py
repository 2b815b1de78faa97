from typing import Any, BinaryIO

import click

from restante.app.cli import attachments, credentials, inputs, views
from restante.app.cli.frame import Frame, pass_frame


def _withdrawn(gone: dict[str, Any]) -> list[str]:
    had_it = ", ".join(f"@{each['handle']}" for each in gone["received_by"])
    return [f"Withdrew {gone['id']}." + f" Already received by: {had_it}." * bool(had_it)]


@click.command(cls=inputs.TextCommand)
@click.argument("recipients", required=False)
@click.argument("body", required=False)
@inputs.list_option("--to", metavar="NAMES", help="Recipients, beside or in place of RECIPIENTS.")
@click.option("--file", type=click.File("rb"), metavar="PATH", help="Take the body from a file.")
@attachments.option
@click.option("--title", help="A subject line.")
@click.option("--kind", help="A label to filter on, such as task.")
@click.option("--reply-to", metavar="MESSAGE", help="The message that this answers.")
@click.option("--option", "options", multiple=True, help="Makes it a question. Repeat it for each.")
@click.option("--choice", metavar="OPTION", help="With --reply-to: answer that question.")
@click.option("--deliver-at", metavar="TIME", help="Later, as in 10m or 2030-01-31T12:00:00Z.")
@click.option("--expires-at", metavar="TIME", help="When it no longer needs an answer.")
@click.option("--withdraw", metavar="MESSAGE", help="Only take this message back.")
@click.option("--scheduled", is_flag=True, help="Only list your messages that wait for their time.")
@click.option("--metadata", metavar="JSON", help="A JSON object, returned as sent.")
@inputs.request_id_option
@pass_frame
def command(
    frame: Frame,
    /,
    recipients: str | None,
    body: str | None,
    to: list[str] | None,
    file: BinaryIO | None,
    attach: tuple[str, ...],
    options: tuple[str, ...],
    withdraw: str | None,
    scheduled: bool,
    metadata: str | None,
    request_id: str | None,
    **fields: str | None,
) -> None:
    """Send a message.

    RECIPIENTS are handles or groups, with commas between them. Without BODY, or with `-`, the
    body is standard input, byte for byte. With --to, a single argument is the body.

    \b
      msg send bob,carol "The build is green."
      git diff | msg send bob --title "Please review"
      msg send owner "Deploy now?" --option Yes --option No
      msg send --reply-to r_01a2… --choice yes
    """
    if len(options) == 1 and "," in options[0]:
        raise click.UsageError("Commas do not part options. Repeat --option for each")
    sending = any([recipients, to, file, attach, options, metadata, *fields.values()])
    if sending + scheduled + (withdraw is not None) > 1:
        raise click.UsageError(f"{'--scheduled' if scheduled else '--withdraw'} stands alone")
    if scheduled:
        waiting = credentials.whole_list(frame, "message.scheduled") | {"has_more": False}
        frame.show(waiting, lambda page: views.page(page, views.message, "Nothing is scheduled."))
        return
    if withdraw is not None:
        gone = frame.call("message.withdraw", {"id": withdraw}, request_id=request_id)
        frame.show(gone, _withdrawn)
        return
    if fields["choice"] and not fields["reply_to"]:
        raise click.UsageError("--choice needs --reply-to, which names the question")
    if fields["choice"] and not (recipients or to):
        question = frame.call("message.get", {"id": fields["reply_to"]})
        recipients = question["sender"]["handle"]
    if to and body is None and file is None:
        recipients, body = None, recipients
    names = inputs.split_commas([recipients or "", *(to or ())])
    if not names:
        raise click.UsageError("Name a recipient, as in: msg send bob 'Hello'")
    if file and body is not None:
        raise click.UsageError("Give the body as an argument or with --file, not both")
    extra = None if metadata is None else inputs.json_object(metadata, "--metadata")
    _ = frame.client  # a missing profile shows before anyone types a body
    if fields["choice"] and body is None and file is None:
        body = ""
    if body in (None, "-"):
        body = inputs.read_body(file)
        if not (body or file or attach or fields["title"] or extra):
            raise click.UsageError('Standard input was empty. To send no text, give "" as BODY')
    files = attachments.file_ids(frame, attach, request_id)
    arguments = inputs.given(to=names, body=body, attachments=files, metadata=extra, **fields)
    arguments |= inputs.given(options=list(options) or None)
    result = frame.request("message.send", arguments, request_id=request_id)
    verb = "Scheduled" if fields["deliver_at"] else "Sent"
    verb = f"Already {verb.lower()}" if result.envelope.get("replayed") else verb
    frame.show(result.unwrap(), lambda sent: [f"{verb} {sent['id']} to {', '.join(names)}."])
