"""Client id metadata documents: an app's id is the URL at which it describes itself."""

from typing import Annotated

from pydantic import BaseModel, Field, ValidationError
from yarl import URL

from restante.resolvers.engine.services import Services
from restante.resolvers.outbound.sender import NoReply, Outbound
from restante.resolvers.outbound.targets import SQL as TARGETS
from restante.resolvers.outbound.targets import parse_url
from restante.schema.core import errors
from restante.schema.operations.oauth.consent import CLIENT_BYTES, CLIENT_ID_BYTES

_FETCH_SECONDS = 5
_KEPT_SECONDS = 300
_KEPT = 256


class Document(BaseModel):
    client_id: str
    client_name: str | None = None
    redirect_uris: Annotated[list[str], Field(min_length=1)]
    token_endpoint_auth_method: str = "none"
    # ChatGPT prefers a signed assertion, and names `none` only here.
    token_endpoint_auth_methods_supported: list[str] = []


def names_a_document(client_id: str) -> bool:
    return client_id.startswith(("https://", "http://"))


def _unusable(problem: str) -> errors.RestanteError:
    return errors.INVALID_ARGUMENT(
        f"The app's metadata document cannot be used. {problem}", field="client_id"
    )


async def _fetch(services: Services, url: URL) -> bytes:
    allowed = await services.database.lane("unproven").fetch(TARGETS.allowed, str(url.origin()))
    async with Outbound() as outbound:
        reply = await outbound.request(
            "GET",
            url,
            None,
            {"Accept": "application/json"},
            trusted=bool(allowed),
            seconds=_FETCH_SECONDS,
            reply_bytes=CLIENT_BYTES.default,
        )
    if isinstance(reply, NoReply):
        raise _unusable(f"{reply.problem} If the server cannot reach it, give the app a token.")
    if reply.problem:
        raise _unusable(reply.problem)
    if reply.body is None:
        raise _unusable(f"It came too slowly, or is over {CLIENT_BYTES.default} bytes.")
    return reply.body


async def _load(services: Services, client_id: str) -> Document:
    url = parse_url(client_id, "client_id")
    if str(url) != client_id or url.path == "/" or len(client_id) > CLIENT_ID_BYTES.default:
        raise _unusable("Its URL needs a path, with no `.` or `..` and no fragment.")
    body = await _fetch(services, url)
    try:
        document = Document.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:  # whose text would repeat what the host answered
        raise _unusable("It must be a JSON object with client_id and redirect_uris.") from None
    if document.client_id != client_id:
        raise _unusable("Its client_id is not the URL that it came from.")
    methods = (document.token_endpoint_auth_method, *document.token_endpoint_auth_methods_supported)
    if "none" not in methods:
        raise _unusable("It must allow the token endpoint's auth method `none`.")
    return document


class Documents:
    """Keeps the latest ones for a few minutes."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[float, Document]] = {}

    async def get(self, services: Services, client_id: str) -> Document:
        now = services.clock().timestamp()
        if (kept := self._kept.get(client_id)) and now < kept[0]:
            return kept[1]
        document = await _load(services, client_id)
        if len(self._kept) >= _KEPT:
            self._kept.clear()
        self._kept[client_id] = now + _KEPT_SECONDS, document
        return document
