"""Finds the text in the blob store, and rewrites the text files that hold it."""

import codecs
import os
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial

from restante.resolvers.admin.purge.targets import SQL as PURGE
from restante.resolvers.admin.scrub import memory
from restante.resolvers.admin.scrub.anchors import Anchors
from restante.resolvers.admin.scrub.places import Place
from restante.resolvers.admin.scrub.rows import announce
from restante.resolvers.admin.scrub.secret import Secret
from restante.resolvers.admin.scrub.tables import SQL, Table
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.contents import Content
from restante.resolvers.git import program
from restante.resolvers.git.repositories import packs_of
from restante.resolvers.git.runner import GitRunner
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import MIB
from restante.storage.blobs import BlobStoreError
from restante.storage.postgres.rows import ExtentRow, RequestRow

_AT_ONCE = 500
_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_BINARY = "It is not text in UTF-8 or UTF-16. Remove it with `msg admin purge`."
_IN_GIT = "Git's history cannot be changed. Remove the repository with `msg admin purge`."
_UNREAD = "It could not be read, so it may hold the text. Run `msg admin verify`, and scrub again."


@dataclass
class Found:
    places: Counter[Place] = field(default_factory=Counter)
    files: list[tuple[Content, str]] = field(default_factory=list)  # each with its encoding
    uploads: list[str] = field(default_factory=list)


async def _holds(secret: Secret, blocks: AsyncIterable[bytes]) -> bool:
    """It reads to the end."""
    forms, tail, holds = secret.encoded("utf-8", *_ENCODINGS.values()), b"", False
    async for block in blocks:
        window = tail + block
        holds, tail = holds or any(form in window for form in forms), window[-len(forms[0]) :]
    return holds


async def _content_holds(
    context: Context, secret: Secret, content: Content, start: int = 0
) -> bool | None:
    """None if it cannot be read."""
    try:
        return await _holds(secret, contents.stream(context.services, content, start))
    except BlobStoreError:
        return None


async def _text_encoding(
    context: Context, secret: Secret, content: Content, anchors: Anchors
) -> str | None:
    start = await contents.read(context.services, content, 0, 5)
    encoding, position, anchored = _ENCODINGS.get(start[:2], "utf-8"), 0, False
    decoder = codecs.getincrementaldecoder(encoding)()
    async with aclosing(contents.stream(context.services, content)) as blocks:
        async for block in blocks:
            if not anchored and (offset := block.find(secret.text.encode())) >= 0:
                anchors.add_content(content.id, position + offset)
                anchored = True
            position += len(block)
            try:
                if "\0" in decoder.decode(block, final=position == content.size):
                    return None
            except UnicodeDecodeError:
                return None
    return None if start == b"%PDF-" else encoding  # whose offsets would no longer fit


async def find_in_files(
    context: Context, secret: Secret, found: Found, anchors: Anchors, seen: set[str]
) -> None:
    """A content never changes, so those in `seen` are not read again."""
    after = ""
    while rows := await context.fetch(SQL.files, after, _AT_ONCE):
        for after, size, digest, files in rows:
            if after in seen:
                continue
            seen.add(after)
            content, left = Content(context.space.id, after, size, digest), _UNREAD
            if holds := await _content_holds(context, secret, content):
                encoding = await _text_encoding(context, secret, content, anchors)
                left = "" if encoding else _BINARY
                found.files += [(content, encoding)] if encoding else []
            if holds is not False:
                found.places.update(Place(f"file {name}", id, left=left) for id, name in files)


async def find_in_uploads(context: Context, secret: Secret, found: Found) -> None:
    for id, received in await context.fetch(SQL.unfinished_uploads):
        for part in received:
            content = Content(context.space.id, id, part.upper, "")
            if await _content_holds(context, secret, content, part.lower):
                found.places[Place("unfinished upload", id)] = 1
                found.uploads.append(id)


async def _git_objects(context: Context, secret: Secret, id: str) -> AsyncIterator[str]:
    packs = await packs_of(context, (await context.find_ids([id]))[id])
    if not packs:
        return
    every_object = ("cat-file", "--batch", "--batch-all-objects", "--unordered", "--buffer")
    async with (
        context.services.part(GitRunner).repository(packs) as folder,
        program.running(folder, *every_object, given=b"") as output,
    ):

        async def blocks(size: int) -> AsyncIterator[bytes]:
            for start in range(0, size, MIB):
                yield await output.readexactly(min(MIB, size - start))

        while heading := (await output.readline()).decode().split():
            oid, type, size = heading
            if await _holds(secret, blocks(int(size) + 1)):  # a line end follows each
                yield f"{type} {oid}"


async def find_in_git(context: Context, secret: Secret, found: Found) -> None:
    for (id,) in await context.fetch(SQL.repositories):
        try:
            async for name in _git_objects(context, secret, id):
                found.places[Place(f"Git {name}", id, left=_IN_GIT)] += 1
        except (BlobStoreError, program.GitError, RestanteError):
            found.places[Place("Git objects", id, left=_UNREAD)] += 1
    for id, oid, size, content in await context.fetch(SQL.lfs_objects):
        holds = await _content_holds(context, secret, Content(context.space.id, content, size, ""))
        if holds is not False:
            found.places[Place(f"LFS object {oid}", id, left=_IN_GIT if holds else _UNREAD)] += 1


async def _replace(
    unit: Unit, staging: Staging, old: Content, extent: ExtentRow, versions: Table
) -> None:
    facts = extent.size, extent.digest
    files = [id for (id,) in await unit.fetch(SQL.replace_content, old.id, extent.content, *facts)]
    if files:  # unless they have been removed meanwhile
        await contents.keep(unit, [extent])
        await unit.fetch(PURGE.discard_contents, [old.id], unit.now)
        await unit.fetch(SQL.replace_in_transfers, files, *facts)
        await announce(unit, files)
    for key in await unit.fetch(SQL.versions_with_files, files):
        if row := await versions.row(unit, tuple(key)):
            new = {"size": extent.size, "digest": extent.digest}
            await memory.rewrite_version(unit, versions, row, new)
    await staging.settle(unit, reserved=True)


async def rewrite_file(
    executor: Executor, secret: Secret, old: Content, encoding: str, versions: Table
) -> None:
    """The new bytes are staged like any upload, so that a failure leaves no stray blob."""
    pending = RequestRow(old.space, "root", os.urandom(16).hex(), "scrub", b"", [], b"")
    context = await executor.context(old.space)
    staging = Staging(context, executor.commits, pending, lambda _: True, None)
    async with aclosing(contents.stream(executor.services, old)) as blocks:
        [extent] = await staging.store([secret.replaced(blocks, encoding)])
    replace = partial(_replace, staging=staging, old=old, extent=extent, versions=versions)
    await executor.transact(old.space, replace)
    secret.digests[old.digest] = extent.digest, extent.size
