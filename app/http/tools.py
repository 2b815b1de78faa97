"""`/tools`: what the caller may run. Nothing here runs anything."""

from aiohttp import web

from restante.app.http.answers import json_answer
from restante.app.http.reading import query_arguments, read
from restante.schema.operations.outbound import tool

routes = web.RouteTableDef()


@routes.get("/tools")
@routes.get("/tools/")
async def list_tools(request: web.Request) -> web.Response:
    return json_answer(request, await read(request, tool.LIST, query_arguments(request, tool.LIST)))


async def _named(request: web.Request) -> tool.Tool:
    return await read(request, tool.GET, {"id": request.match_info["name"]})


@routes.get("/tools/{name}")
@routes.get("/tools/{name}/json")
async def describe_tool(request: web.Request) -> web.Response:
    return json_answer(request, await _named(request))


@routes.get("/tools/{name}/schema")
async def tool_schema(request: web.Request) -> web.Response:
    return json_answer(request, (await _named(request)).input_schema)
