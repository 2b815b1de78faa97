from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from restante.resolvers.access.cache import Resource
from restante.resolvers.browse.documents import BOOTSTRAP, DOCUMENTS
from restante.resolvers.browse.read_query import list_page
from restante.resolvers.engine.binding import loads, reads
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import feed_cursor, feed_position
from restante.resolvers.engine.locate import by_id, public_link
from restante.resolvers.engine.paging import PAGE_WEIGHT
from restante.resolvers.engine.projection import (
    SQL,
    USUAL,
    Facts,
    adds_facts,
    as_record,
    facts_of,
    records_of,
    revision_path,
)
from restante.resolvers.files import contents
from restante.resolvers.files.records import stored_files, usable_file
from restante.schema.codec import dump_json, format_time
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.limits import TEXT_BYTES
from restante.schema.core.models import NoArguments, PageArguments, Ref, Subject
from restante.schema.operations.browse import discovery
from restante.schema.operations.browse.discovery import ResourceRevision, ResourceRevisionPage
from restante.schema.operations.browse.read_query import TREE
from restante.schema.operations.engine.graphql_limits import ANSWER_CHARACTERS
from restante.schema.operations.topics.posts import REVISION_NOT_FOUND
from restante.storage.postgres.rows import ResourceRow

Records = Sequence[discovery.Resource]

_NEWEST = 2**62


async def _at_revisions(
    context: Context, wanted: Sequence[tuple[Resource, str | None]]
) -> list[Resource | None]:
    """Each resource with its row pointing at that revision, or None if it has no such one."""
    older = [(r.id, id) for r, id in wanted if id not in (None, r.row.revision)]
    rows = await context.fetch(SQL.revision_seqs, *zip(*older, strict=True)) if older else []
    seqs = {(resource, id): seq for resource, id, seq in rows}

    def at(resource: Resource, id: str | None) -> Resource | None:
        if id in (None, resource.row.revision):
            return resource
        if (resource.id, id) not in seqs:
            return None
        row = resource.row._replace(revision=id, revision_seq=seqs[resource.id, id])
        return Resource(row, resource.parent)

    return [at(resource, id) for resource, id in wanted]


async def _named(context: Context, name: str) -> Resource:
    """A post answers to its path without `.md` too, and an attachment to its original's id."""
    try:
        return await context.resource(name)
    except RestanteError as refusal:
        if refusal.code == errors.NOT_FOUND.name:
            with suppress(RestanteError):
                return await context.resource(f"{name}.md")
            with suppress(RestanteError):
                return (await usable_file(context, name)).resource
        raise


async def open_resource(context: Context, name: str, revision: str | None) -> Resource:
    [resource] = await _at_revisions(context, [(await _named(context, name), revision)])
    if resource is None:
        raise REVISION_NOT_FOUND(
            f"{quoted(name)} has no revision {quoted(str(revision))}. Its history lists them.",
            field="revision",
        )
    context.refs.append(Ref(id=resource.id, revision=resource.row.revision))
    return resource


async def _small_text(context: Context, resource: Resource) -> str | None:
    [file] = await stored_files(context, [resource])
    if file.content.size > TEXT_BYTES.default:
        return None
    if file.media_type.lower().startswith(("text/", "application/json")):
        with suppress(UnicodeDecodeError):
            return (await contents.read(context.services, file.content)).decode()
    return None


def _not_modified(facts: Facts) -> discovery.Resource:
    kept = {name: facts.get(name) for name in ("id", "revision", "digest")}
    return as_record(kept | {"not_modified": True})


@reads(discovery.GET, locate=by_id)
async def get(context: Context, arguments: discovery.GetArguments) -> discovery.Resource:
    whole = arguments.view == "json"
    fields = ["id", *(arguments.fields or (discovery.FACTS if whole else USUAL))]
    if document := DOCUMENTS.get(arguments.id):
        if arguments.known_digest == document["digest"]:
            return _not_modified(document)
        return as_record({name: document.get(name) for name in fields})

    resource = await open_resource(context, arguments.id, arguments.revision)
    if arguments.known_digest:
        [known] = await facts_of(context, [resource], ("id", "revision", "digest"))
        if known["digest"] == arguments.known_digest:
            return _not_modified(known)
    if arguments.revision:
        fields.append("revision")
    [facts] = await facts_of(context, [resource], fields)
    if "content" in fields and resource.row.type == "file":
        facts["content"] = await _small_text(context, resource)
    if arguments.view == "history":
        facts["history"] = (await _histories(context, [resource.id], arguments))[resource.id]
    elif whole and not arguments.fields and resource.row.revision is None:
        given = {"limit": arguments.limit}
        children = await list_page(context, TREE, given, arguments.cursor, resource)
        facts["collections"] = discovery.ResourceCollections(children=children)
    elif arguments.cursor:
        raise errors.INVALID_CURSOR("This view has no pages. Leave the cursor out.", field="cursor")
    return as_record(facts)


async def _histories(
    context: Context, ids: Sequence[str], arguments: PageArguments
) -> dict[str, ResourceRevisionPage]:
    before = _NEWEST
    for id in ids:
        [before] = await feed_position(context, ("revisions", id), arguments.cursor, _NEWEST)
    rows = await context.fetch(SQL.histories, ids, before, arguments.limit + 1)
    authors = await context.members({row["author"] for row in rows})
    pages = {id: ResourceRevisionPage(items=[], cursor=None, has_more=False) for id in ids}
    room: defaultdict[str, int] = defaultdict(lambda: PAGE_WEIGHT * 7 // 8)
    last: dict[str, int] = {}
    for row in rows:
        id, page = row["resource"], pages[row["resource"]]
        revision = ResourceRevision(
            id=row["id"],
            resource=id,
            path=revision_path(id, row["id"]),
            author=authors[row["author"]].subject,
            created_at=format_time(row["created_at"]),
            title=row["title"],
            size=row["size"],
            digest=row["digest"],
        )
        room[id] -= len(dump_json(revision))
        if len(page.items) < arguments.limit and room[id] > 0:
            page.items.append(revision)
            last[id] = row["place"]
        elif not page.has_more:
            page.has_more, page.cursor = True, feed_cursor(context, ("revisions", id), last[id])
    return pages


@adds_facts("revision_created_at", "author", "author_handle", "title", "size", of_type="collection")
async def collection_facts(context: Context, resources: Sequence[Resource]) -> list[Facts]:
    ids = [resource.row.revision for resource in resources]
    facts = {
        id: {"author": author, "author_handle": author, "title": note, "size": size}
        | {"revision_created_at": format_time(created_at)}
        for id, author, created_at, note, size in await context.fetch(SQL.collection_revisions, ids)
    }
    return [facts[id] for id in ids]


@adds_facts("instructions")
async def instruction_facts(context: Context, resources: Sequence[Resource]) -> list[Facts]:
    lineages = [[row.id for row in reversed(resource.lineage())] for resource in resources]
    folders = {id for lineage in lineages for id in lineage}
    found = await context.fetch(SQL.named_children, list(folders), BOOTSTRAP[1:])
    rows = [row for row in map(ResourceRow._make, found) if row.state == "active"]
    paths = {each.row.parent: each.path for each in await context.readable(rows)}
    return [
        {"instructions": [BOOTSTRAP, *(paths[id] for id in lineage if id in paths)]}
        for lineage in lineages
    ]


async def _still_readable(context: Context, records: Records) -> Mapping[str, Resource]:
    return await context.readable_ids({record.id for record in records})


async def _fact(context: Context, records: Records, name: str) -> list[Any]:
    """One fact of each record, at the record's revision. It is loaded where it is missing."""
    missing = [record for record in records if name not in vars(record)]
    if not missing:
        return [vars(record)[name] for record in records]
    readable = await _still_readable(context, missing)
    wanted = {(r.id, r.revision): (readable[r.id], r.revision) for r in missing if r.id in readable}
    pinned = await _at_revisions(context, list(wanted.values()))
    found = {key: resource for key, resource in zip(wanted, pinned, strict=True) if resource}
    facts = dict(zip(found, await facts_of(context, list(found.values()), [name]), strict=True))
    return [
        vars(record).get(name, facts.get((record.id, record.revision), {}).get(name))
        for record in records
    ]


@loads(discovery.CONTENT)
async def content(context: Context, records: Records, none: NoArguments) -> Sequence[str | None]:
    if all("content" in vars(record) for record in records):  # as a document's always is
        return [record.content for record in records]
    return await _load_content(context, records, none)


@public_link
async def _load_content(context: Context, records: Records, _: NoArguments) -> list[str | None]:
    sizes = {
        record.id: vars(record).get("size", TEXT_BYTES.default) or 0
        for record in records
        if "content" not in vars(record) and record.type not in ("file", "collection")
    }
    if sum(sizes.values()) > ANSWER_CHARACTERS.default:
        raise errors.LIMIT_EXCEEDED(
            f"These texts may pass {ANSWER_CHARACTERS.default} bytes in all. Ask for fewer."
        )
    return await _fact(context, records, "content")


@loads(discovery.INSTRUCTIONS)
@public_link
async def instructions(context: Context, records: Records, _: NoArguments) -> list[list[str]]:
    return await _fact(context, records, "instructions")


async def _subjects(context: Context, ids: Sequence[str | None]) -> list[Subject | None]:
    members = await context.members({id for id in ids if id})
    return [members[id].subject if id in members and id else None for id in ids]


@loads(discovery.OWNER)
@public_link
async def owner(context: Context, records: Records, _: NoArguments) -> list[Subject | None]:
    return await _subjects(context, await _fact(context, records, "owner"))


@loads(discovery.AUTHOR)
@public_link
async def author(context: Context, records: Records, _: NoArguments) -> list[Subject | None]:
    return await _subjects(context, await _fact(context, records, "author"))


@loads(discovery.PARENT)
@public_link
async def parent(
    context: Context, records: Records, _: NoArguments
) -> list[discovery.Resource | None]:
    ids = await _fact(context, records, "parent")
    readable = await context.readable_ids({id for id in ids if id})
    found = {each.id: each for each in await records_of(context, list(readable.values()))}
    return [found.get(id) for id in ids]


@loads(discovery.REVISIONS)
@public_link
async def revisions(
    context: Context, records: Records, arguments: PageArguments
) -> list[ResourceRevisionPage | None]:
    pages = await _histories(context, list(await _still_readable(context, records)), arguments)
    return [pages.get(record.id) for record in records]
