"""Results as lines for a person. Whatever another subject wrote goes through `quote`."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from restante.app.cli.frame import Frame
from restante.app.cli.terminal import quote

Data = dict[str, Any]

_NAMED_RECIPIENTS = 4


def moment(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:19]} UTC"


def bounds(parts: Data, otherwise: str) -> str:
    """A ceiling or a filter."""
    named = [f"{k}: {', '.join(v) or 'none'}" for k, v in parts.items() if v is not None]
    return "; ".join(named) or otherwise


def page(data: Data, view: Callable[[Data], Iterable[str]], empty: str) -> Iterator[str]:
    for number, item in enumerate(data["items"]):
        if number:
            yield ""
        yield from view(item)
    if not data["items"]:
        yield empty
    if data["has_more"]:
        yield from ("", f"There is more: add --cursor {data['cursor']}")


def fields(data: Data, *labels: str) -> Iterator[str]:
    for label in labels:
        if data.get(label):
            yield from quote(data[label], label.replace("_", " "))


def attachments(data: Data) -> Iterator[str]:
    for file in data.get("attachments") or ():
        yield from quote(f"{file['id']} ({file['size']:,} bytes) {file['name']}", "attachment")


def _terms(data: Data) -> Iterator[str]:
    if data.get("state") == "scheduled":
        yield f"  scheduled for {moment(data['deliver_at'])}"
    if data.get("state") == "withdrawn":
        yield "  withdrawn"
    if data.get("expires_at"):
        yield f"  expires: {moment(data['expires_at'])}"
    for option in data.get("options") or ():
        yield from quote(option, "option")
    yield from fields(data, "choice")
    if answer := data.get("answer"):
        how = "in person" if answer["by_person"] else "not in person"
        yield f"  answered by @{answer['by']['handle']} ({how}), {moment(answer['at'])}"
        yield from quote(answer["choice"], "answer")


def _recipients(subjects: list[Data], in_full: bool) -> str:
    handles = [f"@{subject['handle']}" for subject in subjects]
    if in_full or len(handles) <= _NAMED_RECIPIENTS + 1:
        return ", ".join(handles) or "the task"
    return f"{', '.join(handles[:_NAMED_RECIPIENTS])} and {len(handles) - _NAMED_RECIPIENTS} others"


def message(data: Data, *, all_recipients: bool = False) -> Iterator[str]:
    recipients = _recipients(data["to"], all_recipients)
    yield f"from @{data['sender']['handle']} to {recipients}, {moment(data['created_at'])}"
    yield f"  message: {data['id']}"
    yield from fields(data, "reply_to", "kind", "title")
    if data.get("metadata"):
        yield from quote(json.dumps(data["metadata"], ensure_ascii=False), "metadata")
    yield from attachments(data)
    yield from _terms(data)
    yield from quote(data["body"])


def _post(data: Data) -> Iterator[str]:
    revised = "" if data["latest"] else " (edited since)"
    yield f"post by @{data['author']['handle']}, {moment(data['created_at'])}{revised}"
    yield f"  post: {data['id']}"
    yield from fields(data, "path", "reply_to", "summary")
    yield from quote(data["body"])


def _memory(data: Data) -> Iterator[str]:
    author, when = data["author"]["handle"], moment(data["created_at"])
    yield f"memory revision {data['revision']} by @{author}, {when}"
    yield from fields(data, "path", "note")
    yield "  items: " + ", ".join(f"{data[n]} {n}" for n in ("added", "modified", "deleted"))


def _receipt(data: Data) -> Iterator[str]:
    who, what = f"@{data['recipient']['handle']}", data["message_id"]
    if data["parked"]:
        yield f"parked: the workers of {who} gave up on {what}, {moment(data['created_at'])}"
    else:
        yield f"receipt: {who} {data['stage']} {what}, {moment(data['created_at'])}"


def _task(data: Data) -> Iterator[str]:
    yield f"task {data['event']}, by @{data['by']['handle']}, {moment(data['created_at'])}"
    yield f"  task: {data['task_id']}, now {data['state']}"
    yield from fields(data, "title", "note")


def _header(type: str, data: Data) -> Iterator[str]:
    size = "" if data["size"] is None else f", {data['size']:,} bytes"
    yield f"from @{data['sender']['handle']}, {moment(data['created_at'])}{size}"
    yield f"  {type}: {data['resource']}"
    yield from fields(data, "kind", "title")


# For each field that can hold an item: its view, and its member that names who caused it.
_CONTENTS: dict[str, tuple[Callable[[Data], Iterator[str]], str]] = {
    "message": (message, "sender"),
    "post": (_post, "author"),
    "memory": (_memory, "author"),
    "receipt": (_receipt, "recipient"),
    "task": (_task, "by"),
}


def sender_of(item: Data) -> str:
    """The handle of whoever caused an inbox item."""
    if header := item.get("header"):
        return str(header["sender"]["handle"])
    return str(item[item["type"]][_CONTENTS[item["type"]][1]]["handle"])


def inbox_item(item: Data) -> Iterator[str]:
    head = f"item {item['item_id']}" + ("" if item["stage"] == "none" else f" ({item['stage']})")
    type, header = item["type"], item.get("header")
    first, *rest = _header(type, header) if header else _CONTENTS[type][0](item[type])
    yield from (f"{head} {first}", *rest)


def lease(data: Data) -> Iterator[str]:
    yield (
        f"lease {data['id']} of @{data['holder']['handle']}, {data['mode']}, "
        f"fence {data['fence']}, until {moment(data['expires_at'])}"
    )
    for pattern in data["patterns"]:
        yield from quote(pattern, "pattern")
    yield from fields(data, "task", "reason")


def show_token(frame: Frame, data: Data) -> None:
    """Standard output gets the token alone, so that `$(...)` captures it."""
    frame.show(data, lambda data: [data["token"]])
    if not frame.json:
        frame.note(
            f"Token {data['credential_id']} lasts until {moment(data['expires_at'])} "
            f"({bounds(data['ceiling'], 'no ceiling')}). It is shown only this once."
        )
