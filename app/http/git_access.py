"""What the routes of Git and of LFS share: their URLs, credentials and refusals."""

from collections.abc import Callable
from functools import wraps

from aiohttp import BasicAuth, web
from aiohttp.typedefs import Handler

from restante.app.http.common import EXECUTOR, bearer, service_url
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.git.repositories import open_for_push
from restante.resolvers.git.serving import admit_reader
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.operations.git import repositories as git

BY_PATH = r"/{path:@?[A-Za-z][^\n]*}"
BY_ID = r"/-/git/{id:[\w.]+}"  # Git LFS adds `.git` to a URL that has none
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def token_of(request: web.Request) -> str | None:
    """Git sends Basic credentials. The password is the token, and the name does not matter."""
    header = request.headers.get("Authorization", "")
    if not header.lower().startswith("basic "):
        return bearer(request)
    try:
        name, password, _ = BasicAuth.decode(header)
    except ValueError:
        raise errors.AUTHENTICATION_REQUIRED("Give a token as the password.") from None
    return (password or name).strip() or None


def repository_name(request: web.Request) -> str:
    found = request.match_info
    return found["id"].removesuffix(".git") if "id" in found else "/" + found["path"]


async def reader(request: web.Request) -> tuple[Context, Resource]:
    token = token_of(request)
    try:
        return await admit_reader(request.app[EXECUTOR], repository_name(request), token)
    except RestanteError as refusal:
        if token is None and refusal.code == errors.NOT_FOUND.name:
            # Git sends credentials only once it is asked for them.
            raise errors.AUTHENTICATION_REQUIRED("Give a token as the password.") from None
        raise


async def writer(request: web.Request) -> tuple[Context, Resource]:
    """Whoever may push now. The write itself checks again when it commits."""
    if "id" not in request.match_info:
        _, repository = await reader(request)
        raise git.PUSH_URL_REQUIRED(
            "This URL is read-only. Push to the repository's push_url: git remote set-url "
            f"--push origin {service_url(request)}{git.push_url(repository.id)}"
        )
    context = await request.app[EXECUTOR].admit(git.PUSH, token=token_of(request))
    return context, await open_for_push(context, repository_name(request))


def explained(refusal: RestanteError) -> str:
    return f"{refusal.message} [{refusal.code}]"


def refusing_with(render: Callable[[str], web.Response]) -> Callable[[Handler], Handler]:
    """Answers a refusal in the form that the client shows to its user."""

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        async def handle(request: web.Request) -> web.StreamResponse:
            try:
                return await handler(request)
            except Exception as error:
                if request.writer.output_size:
                    raise
                refusal = as_refusal(error)
            response = render(explained(refusal))
            response.set_status(refusal.http_status)
            response.headers.update(HEADERS)
            if refusal.http_status == 401:
                response.headers["WWW-Authenticate"] = 'Basic realm="Restante"'
            if refusal.retry_after_seconds:
                response.headers["Retry-After"] = str(int(refusal.retry_after_seconds))
            return response

        return handle

    return decorate
