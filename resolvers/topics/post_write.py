from contextlib import suppress

from restante.resolvers.access.authorizer import Need
from restante.resolvers.access.cache import TREE, Resource
from restante.resolvers.engine.binding import writes_after
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.records import (
    StoredFile,
    record_source,
    share_file,
    usable_file,
    usable_files,
)
from restante.resolvers.mail.attachments import weigh_files
from restante.resolvers.members.audience import followers
from restante.resolvers.members.subjects import take_name
from restante.resolvers.topics.post_read import PLACE_WEIGHT, SQL, find_revision
from restante.resolvers.topics.rules import POST, TOPIC, require_active, require_free, stored_tags
from restante.schema import keys
from restante.schema.codec import digest
from restante.schema.core import errors
from restante.schema.core.limits import TEXT_BYTES
from restante.schema.core.models import Ref
from restante.schema.core.names import composed
from restante.schema.operations.content_post import revision_statement
from restante.schema.operations.topics import discussion, posts
from restante.schema.operations.topics.posts import (
    INVALID_CONTENT_SIGNATURE,
    CreatePostArguments,
    EditPostArguments,
    NewPostArguments,
    RevisionArguments,
    WrittenPost,
)
from restante.storage.postgres.rows import ResourceRow, RevisionRow


def _has_source(arguments: RevisionArguments) -> bool:
    return arguments.source is not None


def _is_plain(arguments: CreatePostArguments) -> bool:
    return not (
        arguments.source or arguments.attachments or arguments.name or arguments.resource_id
    )


async def _read_source(staging: Staging, arguments: RevisionArguments) -> str:
    source = arguments.source
    if source is None or arguments.body is not None:
        raise errors.INVALID_ARGUMENT("Give body or source, not both.", field="source")
    file = await usable_file(staging, source.id, "source", source.revision, passing_on=True)
    if file.content.size > TEXT_BYTES.default:
        raise errors.LIMIT_EXCEEDED(
            f"A post's text may have {TEXT_BYTES.default} bytes. Attach this file instead.",
            field="source",
        )
    data = await contents.read(staging.services, file.content)
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode()
    raise errors.INVALID_ARGUMENT(
        "This file is not text in UTF-8. Convert it, or attach it instead.", field="source"
    )


async def _attachments(unit: Unit, post: Resource, names: list[str] | None) -> list[StoredFile]:
    """The next revision's files. They lie below the post, so just its readers gain them."""
    if names is None and post.row.revision_seq:
        names = await unit.fetch_value(SQL.attachments, post.row.revision_seq)
    if not names:
        return []
    files = await usable_files(unit, names, "attachments.{}", passing_on=True)
    named = {file.id: file for file in files}
    return [
        file if file.resource.row.parent == post.id else share_file(unit, file, post)
        for file in named.values()
    ]


async def _add_revision(
    unit: Unit, post: Resource, arguments: RevisionArguments, source_text: str | None
) -> RevisionRow:
    """Store the text under the number of the feed item that is published next."""
    text, summary = arguments.body if source_text is None else source_text, arguments.summary
    if text is None:
        raise errors.INVALID_ARGUMENT("Give the text as body or as source.", field="body")
    files = await _attachments(unit, post, arguments.attachments)
    data, id = text.encode(), arguments.revision_id or new_id("v")
    weight = weigh(text, summary) + weigh_files(files) + len(files) * PLACE_WEIGHT
    row = RevisionRow(
        unit.space.id, unit.next_seq, id, post.id, unit.caller.subject, unit.now,
        "text/markdown", len(data), digest(data), weight, text, summary,
        attachments=[file.id for file in files] or None,
    )  # fmt: skip
    if arguments.content_signature or arguments.content_created_at:
        await _add_signature(unit, row, arguments, post.row.revision, files)
    if arguments.source:
        await record_source(unit, post.id, row.seq, arguments.source.id, "source")
    unit.add(row)
    unit.refs.append(Ref(id=post.id, revision=id))
    return row


async def _add_signature(
    unit: Unit,
    row: RevisionRow,
    arguments: RevisionArguments,
    previous: str | None,
    files: list[StoredFile],
) -> None:
    for name in ("content_signature", "content_created_at", "revision_id", "resource_id"):
        if getattr(arguments, name, "") is None:
            raise errors.INVALID_ARGUMENT(f"A signed revision needs {name} too.", field=name)
    signature, signed_at = arguments.content_signature, arguments.content_created_at
    assert signature is not None
    assert signed_at is not None
    statement = revision_statement(
        resource_id=row.resource,
        revision_id=row.id,
        previous=previous,
        author=row.author,
        digest=row.digest,
        summary=row.title,
        attachments=[file.content.digest for file in files],
        content_created_at=signed_at,
    )
    key = await unit.fetch_value(SQL.signing_key, signature.key_id, row.author, unit.now)
    if key is None:
        raise INVALID_CONTENT_SIGNATURE(
            "This is not a live key of yours. Sign with one that is.",
            field="content_signature.key_id",
        )
    if not keys.verify(key, posts.SIGNING_PURPOSE, statement, signature.value):
        raise INVALID_CONTENT_SIGNATURE(
            "The signature does not match. Sign `data.statement` for the purpose `revision`.",
            field="content_signature.value",
            data={"statement": statement.decode()},
        )
    proof = (signature.key_id, key, signature.value, statement.decode())
    await unit.fetch(SQL.add_signature, row.seq, *proof)


async def _create(
    unit: Unit,
    topic: Resource,
    arguments: NewPostArguments,
    text: str | None,
    answered: ResourceRow | None = None,
) -> WrittenPost:
    id, now = arguments.resource_id or new_id("r"), unit.now
    if arguments.resource_id and (
        await unit.fetch(TREE.space_holding, id) or not await take_name(unit, "resource", id)
    ):
        raise errors.CONSTRAINT_CONFLICT(
            "This id is in use. Make a fresh random one.", field="resource_id"
        )
    if arguments.name:
        await require_free(unit, topic, [arguments.name])
    name, to = composed(arguments.name or f"{id}.md"), await followers(unit, topic)
    thread, reply_to = (answered.thread or answered.id, answered.id) if answered else (None, None)
    row = ResourceRow(
        id, unit.space.id, "post", topic.id, name, unit.caller.subject, 0, now, now,
        thread=thread, reply_to=reply_to, tags=stored_tags(arguments.tags),
    )  # fmt: skip
    revision = await _add_revision(unit, Resource(row, topic), arguments, text)
    weight = revision.weight + PLACE_WEIGHT
    seq = unit.publish("post", "created", id, topic, to=to, weight=weight, thread=thread or id)
    unit.add(row._replace(seq=seq, revision=revision.id, revision_seq=seq))
    return WrittenPost(id=id, revision=revision.id, generation=1, path=f"{topic.path}/{name}")


@writes_after(_read_source, posts.CREATE, when=_has_source, one_statement=_is_plain)
@writes_after(_read_source, posts.CREATE_2, when=_has_source, one_statement=_is_plain)
async def create(unit: Unit, arguments: CreatePostArguments, text: str | None) -> WrittenPost:
    topic = await unit.resource(arguments.parent, Need.WRITE, types=TOPIC, field="parent")
    require_active(topic, "parent")
    return await _create(unit, topic, arguments, text)


@writes_after(_read_source, discussion.REPLY, when=_has_source)
@writes_after(_read_source, discussion.REPLY_2, when=_has_source)
async def reply(unit: Unit, arguments: discussion.ReplyArguments, text: str | None) -> WrittenPost:
    answered = await unit.resource(arguments.target.id, types=POST, field="target.id")
    assert answered.parent is not None
    await unit.require(answered.parent, Need.WRITE, "target.id")
    require_active(answered, "target.id")
    if arguments.target.revision:
        await find_revision(unit, answered, arguments.target.revision, "target.revision")
    return await _create(unit, answered.parent, arguments, text, answered.row)


@writes_after(_read_source, posts.EDIT, when=_has_source)
@writes_after(_read_source, posts.EDIT_2, when=_has_source)
async def edit(unit: Unit, arguments: EditPostArguments, text: str | None) -> WrittenPost:
    post = await unit.resource(arguments.id, Need.WRITE, types=POST)
    require_active(post, "id")
    row = post.row
    current = {"id": row.id, "generation": row.generation, "revision": row.revision}
    expected = [await unit.find(name) for name, _ in unit.expected_generations]
    if not any(found and found.id == row.id for found in expected):
        raise posts.EXPECTED_GENERATION_REQUIRED(
            "Send the post's id and the generation that you read in expected_generations, "
            "as [[id, generation]].",
            field="expected_generations",
        )
    if arguments.expected_revision != row.revision:
        raise errors.REVISION_CONFLICT(field="expected_revision", data=current)
    if arguments.revision_id and await unit.fetch(SQL.revision, row.id, arguments.revision_id):
        raise errors.CONSTRAINT_CONFLICT(
            "The post has a revision with this id. Make a fresh random one.", field="revision_id"
        )
    revision = await _add_revision(unit, post, arguments, text)
    seq = unit.publish("post", "edited", row.id, post.parent)
    await unit.fetch(SQL.revise, row.id, revision.id, seq, unit.now)
    return WrittenPost(
        id=row.id, revision=revision.id, generation=row.generation + 1, path=post.path
    )
