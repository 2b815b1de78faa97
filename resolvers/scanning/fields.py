"""Which arguments of a write are scanned. A field's name means the same in every declaration."""

from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from restante.schema.core.models import Arguments, Named

# Texts in which a match can be replaced. Their values may also be lists or JSON.
PROSE = {
    *("body", "title", "summary", "text", "append", "new", "note", "description", "status"),
    *("reason", "label", "metadata"),
}
# Texts by which something is found again. A match refuses the write, whatever the mode.
NAMES = {
    *("name", "path", "collection", "handle", "tags", "kind", "media_type", "default_branch"),
    *("options", "choice", "patterns"),
}
UNSCANNED = {
    # They point at what exists already, or select among it.
    *("to", "members", "subject", "sender", "senders", "kinds", "consumer", "consumers", "space"),
    *("id", "credential_id", "transfer_id", "item_id", "through", "claim", "key", "operations"),
    "resource",
    *("revision", "revision_id", "resource_id", "expected_revision", "expected_revision_id"),
    *("old", "delete", "paths", "query", "ack", "cursor", "checkpoint", "after"),
    # They have a fixed form.
    *("digest", "final_digest", "public_key", "encryption_recipient", "content_signature"),
    *("deliver_at", "expires_at", "start_at", "due_at", "content_created_at"),
    # They are credentials on purpose, or go only to a service, and no member can read them.
    *("invitation", "code", "possession", "recovery_secret", "new_recovery_secret", "url"),
    *("arguments", "request"),
    # A batch's requests are scanned one by one, and a file's bytes before the file is made.
    *("requests", "data"),
}
# Where a field differs from its namesakes, by its model's module and class. It is not scanned.
_EXCEPTIONS = {
    ("secrets.PolicyChange", "patterns"),  # they would match themselves
    ("secrets.PolicyChange", "ignore"),
    ("file.UploadArguments", "text"),  # as `data`
    ("consumer.NameArguments", "name"),  # or a consumer could not be disabled
    ("repositories.RefUpdate", "new"),  # an object id
}


class Kind(Enum):
    PROSE = auto()
    NAME = auto()
    MODEL = auto()  # it has fields of its own
    UNKNOWN = auto()  # scanned as a name; a test fails until it is in one of the sets above


def _leaves(annotation: Any) -> Iterator[Any]:
    """The types inside an annotation, except for ids and enums."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        if Named("ID") not in arguments[1:]:
            yield from _leaves(arguments[0])
    elif origin is None:
        yield annotation
    elif origin is not Literal:
        for argument in arguments:
            yield from _leaves(argument)


@cache
def scanned_fields(model: type) -> dict[str, Kind]:
    assert issubclass(model, Arguments)
    place = f"{model.__module__.rpartition('.')[2]}.{model.__name__}"
    fields = {}
    for name, info in model.model_fields.items():
        leaves = [] if Named("ID") in info.metadata else list(_leaves(info.annotation))
        if name in UNSCANNED or (place, name) in _EXCEPTIONS:
            continue
        if any(isinstance(leaf, type) and issubclass(leaf, Arguments) for leaf in leaves):
            fields[name] = Kind.MODEL
        elif name in PROSE or name in NAMES:
            fields[name] = Kind.PROSE if name in PROSE else Kind.NAME
        elif str in leaves or Any in leaves:
            fields[name] = Kind.UNKNOWN
    return fields
