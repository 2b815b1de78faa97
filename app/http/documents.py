"""What an agent reads first: /AGENTS.md, the rules and the skills."""

from pathlib import Path

from aiohttp import web

from restante.app.http.answers import markdown_answer
from restante.app.http.resources import represent
from restante.resolvers.browse.documents import BOOTSTRAP, DOCUMENTS, publish

routes = web.RouteTableDef()

_APP = Path(__file__).parent.parent
_SOURCES = {
    BOOTSTRAP: _APP / "http/pages/bootstrap.md",
    "/_rules": _APP / "http/pages/rules.md",
} | {
    f"/.agents/skills/{file.relative_to(_APP / 'skill').as_posix()}": file
    for file in sorted(_APP.glob("skill/*/**/*.md"))
}


@routes.get("/")
async def front_door(request: web.Request) -> web.Response:
    """The URL that `msg serve` prints leads a person to the console, and an agent to its start."""
    browser = "text/html" in request.headers.get("Accept", "")
    headers = {"Location": "/_console" if browser else BOOTSTRAP, "Vary": "Accept"}
    return web.Response(status=302, headers=headers)


async def document(request: web.Request) -> web.Response:
    return markdown_answer(request, DOCUMENTS[request.path]["content"])


async def view_of_document(request: web.Request) -> web.StreamResponse:
    path, _, view = request.path.rpartition("/")
    return await represent(request, path, view)


for _path, _file in _SOURCES.items():
    publish(_path, _file.read_text(encoding="utf-8"))
    routes.get(_path)(document)
    for _view in "json", "meta", "raw":
        routes.get(f"{_path}/{_view}")(view_of_document)
