"""The batch API and the basic transfer of Git LFS. Only the PUT under `/-/git/<id>` writes."""

from typing import Any, Literal

from aiohttp import web
from pydantic import BaseModel, Field

from restante.app.http.common import EXECUTOR, arriving, read_json, service_url
from restante.app.http.files import file_response
from restante.app.http.git_access import (
    BY_ID,
    BY_PATH,
    HEADERS,
    reader,
    refusing_with,
    token_of,
    writer,
)
from restante.resolvers.files.records import StoredFile
from restante.resolvers.git.lfs import LFS_UPLOAD, lfs_objects
from restante.schema.codec import dump_json
from restante.schema.core import errors
from restante.schema.core.validation import validate
from restante.schema.operations.files.file import BINARY, FILE_BYTES
from restante.schema.operations.git import repositories as git

routes = web.RouteTableDef()

_OBJECT = "/info/lfs/objects/{oid:[0-9a-f]{64}}"
_MISSING = "The repository has no such LFS object. Whoever has it can run `git lfs push --all`."


class _Pointer(BaseModel, strict=True, defer_build=True):
    oid: git.LfsOid
    size: int = Field(ge=0, lt=2**53)


class _Batch(BaseModel, strict=True, defer_build=True):
    operation: Literal["download", "upload"]
    objects: list[_Pointer] = Field(max_length=git.LFS_BATCH_OBJECTS.default)
    hash_algo: Literal["sha256"] | None = None


def _answer(value: Any) -> web.Response:
    kind = "application/vnd.git-lfs+json"
    return web.Response(body=dump_json(value), content_type=kind, headers=HEADERS)


_in_json = refusing_with(lambda message: _answer({"message": message}))


@routes.post(f"{BY_PATH}/info/lfs/objects/batch")
@routes.post(f"{BY_ID}/info/lfs/objects/batch")
@_in_json
async def batch(request: web.Request) -> web.Response:
    asked = validate(_Batch, await read_json(request), git.INVALID_GIT_REQUEST)
    uploading = asked.operation == "upload"
    context, repository = await (writer if uploading else reader)(request)
    held = await lfs_objects(context, repository, {each.oid for each in asked.objects})
    objects = service_url(request) + request.rel_url.raw_path.removesuffix("batch")
    # The caller's own proof goes back to it, or each object would first be tried without.
    proof = {name: request.headers[name] for name in ["Authorization"] if name in request.headers}

    def outcome(pointer: _Pointer) -> dict[str, Any]:
        if uploading and pointer.oid in held:
            return {}
        if not uploading and pointer.oid not in held:
            return {"error": {"code": 404, "message": _MISSING}}
        if pointer.size > FILE_BYTES.default:
            message = f"An LFS object may have {FILE_BYTES.default} bytes. Split the file."
            return {"error": {"code": 422, "message": message}}
        action = {"href": objects + pointer.oid, "header": proof}
        return {"authenticated": True, "actions": {asked.operation: action}}

    answers = [each.model_dump() | outcome(each) for each in asked.objects]
    return _answer({"transfer": "basic", "hash_algo": "sha256", "objects": answers})


@routes.get(BY_PATH + _OBJECT)
@routes.get(BY_ID + _OBJECT)
@_in_json
async def download(request: web.Request) -> web.StreamResponse:
    (context, repository), oid = await reader(request), request.match_info["oid"]
    for content in (await lfs_objects(context, repository, [oid])).values():
        return await file_response(request, StoredFile(repository, content, oid, BINARY))
    raise errors.NOT_FOUND(_MISSING)


@routes.put(BY_ID + _OBJECT)
@_in_json
async def upload(request: web.Request) -> web.Response:
    _, repository = await writer(request)
    if request.content_length is None or "Content-Encoding" in request.headers:
        raise git.INVALID_GIT_REQUEST("Send the object with Content-Length and no encoding.")
    oid, size = request.match_info["oid"], request.content_length
    arguments = {"id": repository.id, "oid": oid, "size": size}
    executor, body = request.app[EXECUTOR], arriving(request)
    (await executor.call_stream(LFS_UPLOAD, arguments, body, token=token_of(request))).unwrap()
    return _answer({"oid": oid, "size": size})
