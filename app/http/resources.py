"""A resource's representations, by its path and by `/_read/<id>`."""

from typing import Any
from urllib.parse import quote, unquote

from aiohttp import web

from restante.app.http import markdown
from restante.app.http.answers import json_answer, markdown_answer
from restante.app.http.common import EXECUTOR
from restante.app.http.files import file_response
from restante.app.http.negotiation import wants_json
from restante.app.http.reading import query_arguments, read
from restante.resolvers.engine.locate import space_of
from restante.resolvers.files.records import stored_files
from restante.schema.core import errors
from restante.schema.operations.browse import urls
from restante.schema.operations.browse.discovery import GET, Resource

routes = web.RouteTableDef()

_VIEWS = ("json", "meta", "raw", "history")
# A space or a home, then anything but what Git's routes take. No other route starts with a letter.
_TREE = (
    r"(?!(?:tools|run|mcp)(?:/|$))"
    r"(?![\s\S]*/(?:info/refs$|git-upload-pack$|git-receive-pack$|info/lfs/))"
    r"@?[A-Za-z][A-Za-z0-9_-]*(?:/[\s\S]*)?"
)


def _split(request: web.Request) -> tuple[list[str], str | None, str | None]:
    """The names in the URL, then the revision and the view that follow them.

    A closing slash makes every segment a name, for a resource that is called like a view.
    """
    *names, last = map(unquote, request.rel_url.raw_path.split("/")[1:])
    if any("/" in name for name in (*names, last)):
        raise urls.INVALID_PATH("No name holds a slash. Write `/` between names, not `%2F`.")
    if not last:
        return names, None, None
    view = last if last in _VIEWS and names else None
    names += [] if view else [last]
    if len(names) > 2 and names[-2] == "rev":
        return names[:-2], names[-1], view
    return names, None, view


async def _get(request: web.Request, id: str, revision: str | None, view: str | None) -> Resource:
    arguments: dict[str, Any] = query_arguments(request, GET)
    taken = ("limit", "cursor", *(("fields", "known_digest") if view in ("json", "meta") else ()))
    for name in arguments.keys() - taken:
        raise errors.INVALID_ARGUMENT(
            f"This URL takes {', '.join(taken)}, and not {errors.quoted(name)}.", field=name[:200]
        )
    arguments["id"] = id
    if revision:
        arguments["revision"] = revision
    if view in ("meta", "history"):
        arguments["view"] = view
    return await read(request, GET, arguments)


async def _raw(request: web.Request, resource: Resource) -> web.StreamResponse:
    if resource.type == "file":
        executor = request.app[EXECUTOR]
        context = await executor.context(
            await space_of(executor.services.database, resource.id) or 0
        )
        if found := await context.find(resource.id):  # the read that gave `resource` authorized it
            return await file_response(request, *await stored_files(context, [found]))
    if resource.content is None:
        raise errors.NOT_FOUND(f"A {resource.type} has no bytes of its own. Leave /raw out.")
    return markdown_answer(request, resource.content)


async def _answer(request: web.Request, resource: Resource, view: str | None) -> web.StreamResponse:
    if view is None:
        if wants_json(request):
            response = json_answer(request, resource)
        else:
            response = markdown_answer(request, markdown.render(resource))
        response.headers["Vary"] = ", ".join([*response.headers.getall("Vary", ()), "Accept"])
        return response
    if view == "raw":
        return await _raw(request, resource)
    return json_answer(request, resource.history if view == "history" else resource)


async def represent(request: web.Request, id: str, view: str) -> web.StreamResponse:
    return await _answer(request, await _get(request, id, None, view), view)


@routes.get("/_read/{id_and_view:.+}")
@routes.get("/_r/{id_and_view:.+}")
async def by_id(request: web.Request) -> web.StreamResponse:
    (_, *names), revision, view = _split(request)
    if len(names) != 1:
        raise web.HTTPNotFound
    return await _answer(request, await _get(request, names[0], revision, view), view)


@routes.get(f"/{{path:{_TREE}}}")
async def by_path(request: web.Request) -> web.StreamResponse:
    names, revision, view = _split(request)
    resource = await _get(request, "/" + "/".join(names), revision, view)
    if resource.path and resource.name == f"{names[-1]}.md":
        rest = [*(("rev", revision) if revision else ()), *([view] if view else [])]
        location = quote("/".join([resource.path, *rest]), safe="/@")
        if query := request.rel_url.raw_query_string:
            location += f"?{query}"
        # The name may go to something else, and only this caller was found to see it.
        return web.Response(status=308, headers={"Location": location, "Cache-Control": "no-store"})
    return await _answer(request, resource, view)
