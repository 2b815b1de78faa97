"""Uploads, and the files that they become."""

from datetime import timedelta

from tests.model.encoding import digest as digest_of
from tests.model.encoding import unb64
from tests.model.reference.judge import reads, writes
from tests.model.reference.state import File, Message, Upload
from tests.model.reference.verdicts import Refusal, expect, expect_fields

TRANSFER = timedelta(hours=24)


def usable_file(context, id):
    """A sealed file of the caller's, or the copy of one that came with a message."""
    file = context.world.resources.get(id)
    if file and not context.may_read(file):
        for message in filter(context.may_read, context.world.all(Message)):
            for copy in message.attachments:
                if copy.origin is file:
                    context.resource(message.id)
                    return copy
    try:
        return context.resource(id)
    except Refusal as refusal:
        raise Refusal("P01 P13", *refusal.codes) from None


def _add_file(context, shown, data):
    measured = {"size": len(data), "digest": digest_of(data)}
    expect_fields("P13", measured, shown, "a file has the bytes that were sent")
    expect("P02", shown["id"] not in context.world.resources, "a new file has a new id", shown)
    return context.world.resources.setdefault(shown["id"], File(shown["id"], {context.actor}, data))


@writes("file.upload")
def upload_whole(context, name, data, digest):
    context.home()
    if digest != digest_of(unb64(data)):
        raise Refusal("P13", "digest_mismatch")
    _add_file(context, (yield), unb64(data))


@writes("transfer.open")
def prepare(context, direction, size):
    context.home()
    id = (yield)["transfer_id"]
    context.world.uploads[id] = Upload(id, context.actor, size, context.now + TRANSFER)


def _own(context, id):
    upload = context.world.uploads.get(id)
    if upload is None or upload.actor is not context.actor:
        raise Refusal("P01", "not_found")
    context.home()
    return upload


def _state(context, upload):
    return "sealed" if upload.file else "expired" if upload.expires_at <= context.now else "open"


def _unexpired(context, id):
    upload = _own(context, id)
    if _state(context, upload) == "expired":
        raise Refusal("P13", "transfer_closed")
    return upload


def _received(upload):
    return {offset + n for offset, part in upload.parts.items() for n in range(len(part))}


@writes("transfer.part_put")
def put(context, transfer_id, offset, data, digest):
    data = unb64(data)
    if digest != digest_of(data):
        raise Refusal("P13", "digest_mismatch")
    upload = _unexpired(context, transfer_id)
    there = upload.parts.get(offset, b"")
    if data != there:  # a repeat is harmless, even after the seal
        if upload.file and len(data) != len(there):
            raise Refusal("P13", "transfer_closed")
        if _received(upload).intersection(range(offset, offset + len(data))):
            raise Refusal("P13", "chunk_conflict")
        if offset + len(data) > upload.size:
            raise Refusal("P13", "range_not_satisfiable")
    yield
    upload.parts[offset] = data


@writes("transfer.seal")
def seal(context, transfer_id, final_size, final_digest):
    upload = _unexpired(context, transfer_id)
    data = b"".join(part for _, part in sorted(upload.parts.items()))
    if final_size != upload.size:
        raise Refusal("P13", "size_mismatch")
    if len(data) < upload.size:
        raise Refusal("P13", "transfer_incomplete")
    if final_digest != digest_of(data):
        raise Refusal("P13", "digest_mismatch")
    shown = (yield)["file"]
    upload.file = upload.file or _add_file(context, shown, data)
    expect("P13", shown["id"] == upload.file.id, "an upload becomes one file", shown)


@reads("transfer.status")
def status(context, transfer_id):
    upload = _own(context, transfer_id)
    shown, state = (yield), _state(context, upload)
    missing = {n for start, end in shown["missing"] for n in range(start, end)}
    lacking = set(range(upload.size)) - _received(upload) if state == "open" else set()
    expect("P13", (shown["state"], missing) == (state, lacking), f"it is {state}", lacking, shown)


@reads("file.read")
def read(context, id):
    file = usable_file(context, id)
    shown = yield
    data = unb64(shown["data"]) if shown["text"] is None else shown["text"].encode()
    expect("P04 P13", data == file.data, "published bytes never change", file.data, data)
