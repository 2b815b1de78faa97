"""What every way of uploading has in common."""

import base64
import mimetypes
from collections.abc import Collection
from functools import cache
from pathlib import PurePosixPath

from restante.resolvers.access.authorizer import Need
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.members.subjects import home_folder
from restante.schema.core import errors
from restante.schema.operations.files.file import BINARY, DIGEST_MISMATCH

_PLACES = ("folder", "topic", "collection")


async def file_folder(context: Context, name: str | None, need: Need, field: str) -> Resource:
    """The place for files that an argument names, or else the caller's own."""
    name = name or home_folder(context.caller.subject, "files")
    folder = await context.resource(name, need, types=_PLACES, field=field)
    if folder.row.type == "folder" and folder.row.name != "files":
        raise errors.INVALID_ARGUMENT(
            f"{errors.quoted(folder.path)} holds no files. "
            "Name a `files` folder, a topic or a collection.",
            field=field,
        )
    if need > Need.READ and any(row.state != "active" for row in folder.lineage()):
        raise errors.PERMISSION_DENIED(
            f"{errors.quoted(folder.path)} is not active. Name another place.", field=field
        )
    return folder


@cache
def _media_types() -> dict[str, str]:
    # Python's own table and not the host's, so that all servers agree.
    return mimetypes.MimeTypes().types_map[True] | {".md": "text/markdown"}


def media_type_of(name: str | None, otherwise: str = BINARY) -> str:
    return _media_types().get(PurePosixPath(name or "").suffix.lower(), otherwise)


def decode_data(text: str) -> bytes:
    """Base64 in either alphabet, with or without padding and line breaks."""
    bare = "".join(text.split()).rstrip("=")
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), altchars="-_", validate=True)
    except ValueError:
        raise errors.INVALID_ARGUMENT(
            "'data' is not base64. Encode the bytes, and send all of the result.", field="data"
        ) from None


def check_digest(measured: str | None, given: Collection[str | None], field: str) -> None:
    for stated in given:
        if stated not in (None, measured):
            raise DIGEST_MISMATCH(
                f"The bytes have the digest {measured}, not {stated}. "
                "Check the digest, or send the right bytes.",
                field=field,
            )
