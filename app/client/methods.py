"""The client's typed methods. `make generate` writes this file from the Registry."""
# fmt: off
# isort: skip_file
# mypy: disable-error-code="empty-body"

from __future__ import annotations

import typing as t

from restante.app.client.binding import operation as _operation
from restante.schema.core.outline import Outline as _Outline

if t.TYPE_CHECKING:
    from restante.app.client.binding import Generations
    from restante.schema.operations.admin import root as _root
    from restante.schema.operations.admin import secrets as _secrets
    from restante.schema.operations.admin import space as _space
    from restante.schema.operations.browse import contract as _contract
    from restante.schema.operations.browse import discovery as _discovery
    from restante.schema.operations.browse import read_query as _read_query
    from restante.schema.operations.changes import activity as _activity
    from restante.schema.operations.changes import communication as _communication
    from restante.schema.operations.engine import batch as _batch
    from restante.schema.operations.engine import request as _request
    from restante.schema.operations.files import file as _file
    from restante.schema.operations.files import transfer as _transfer
    from restante.schema.operations.git import repositories as _repositories
    from restante.schema.operations.identity import credentials as _credentials
    from restante.schema.operations.identity import directory as _directory
    from restante.schema.operations.identity import group as _group
    from restante.schema.operations.identity import invitation as _invitation
    from restante.schema.operations.identity import member as _member
    from restante.schema.operations.identity import registration as _registration
    from restante.schema.operations.identity import session as _session
    from restante.schema.operations.identity import temporary as _temporary
    from restante.schema.operations.identity import whoami as _whoami
    from restante.schema.operations.leases import lease as _lease
    from restante.schema.operations.mail import claims as _claims
    from restante.schema.operations.mail import consumer as _consumer
    from restante.schema.operations.mail import inbox as _inbox
    from restante.schema.operations.mail import message as _message
    from restante.schema.operations.memory import collections as _collections
    from restante.schema.operations.memory import revisions as _revisions
    from restante.schema.operations.oauth import consent as _consent
    from restante.schema.operations.outbound import job as _job
    from restante.schema.operations.outbound import tool as _tool
    from restante.schema.operations.outbound import webhook as _webhook
    from restante.schema.operations.quotas import usage as _usage
    from restante.schema.operations.retention import retention as _retention
    from restante.schema.operations.search import lexical as _lexical
    from restante.schema.operations.search import query as _query
    from restante.schema.operations.sharing import grant as _grant
    from restante.schema.operations.sharing import observe as _observe
    from restante.schema.operations.sharing import share as _share
    from restante.schema.operations.tasks import task as _task
    from restante.schema.operations.topics import content as _content_
    from restante.schema.operations.topics import discussion as _discussion
    from restante.schema.operations.topics import posts as _posts
    from restante.schema.operations.topics import tree as _tree
    from restante.schema.operations.trash import content as _content


class ConsumerFilterDict(t.TypedDict):
    types: t.NotRequired[list[t.Literal["message", "post", "memory", "receipt", "task"]] | None]
    senders: t.NotRequired[list[str] | None]
    kinds: t.NotRequired[list[str] | None]
    resources: t.NotRequired[list[str] | None]


class PostsRevisionRefDict(t.TypedDict):
    id: str
    revision: t.NotRequired[str | None]


class PostsContentSignatureDict(t.TypedDict):
    key_id: str
    algorithm: t.Literal["ed25519"]
    value: str


class ReadQueryQueryLevelDict(t.TypedDict):
    limit: t.NotRequired[int]
    fields: t.NotRequired[list[t.Literal["id", "type", "name", "path", "stable_path", "parent",
        "owner", "state", "visibility", "tags", "generation", "thread", "reply_to", "created_at",
        "modified_at", "revision", "revision_path", "revision_created_at", "author",
        "author_handle", "title", "media_type", "size", "digest", "metadata", "attachments",
        "push_url", "content", "instructions"]] | None]
    expand: t.NotRequired[ReadQueryQueryExpansionDict | None]


class ReadQueryQueryExpansionDict(t.TypedDict):
    children: t.NotRequired[ReadQueryQueryLevelDict | None]
    replies: t.NotRequired[ReadQueryQueryLevelDict | None]


class ReadQueryDict(t.TypedDict):
    parent: t.NotRequired[str | None]
    type: t.NotRequired[str | None]
    author: t.NotRequired[str | None]
    tag: t.NotRequired[str | None]
    state: t.NotRequired[t.Literal["active", "archived", "any"]]
    query: t.NotRequired[str | None]
    sort: t.NotRequired[t.Literal["id", "time", "name"]]
    direction: t.NotRequired[t.Literal["asc", "desc"]]
    fields: t.NotRequired[list[t.Literal["id", "type", "name", "path", "stable_path", "parent",
        "owner", "state", "visibility", "tags", "generation", "thread", "reply_to", "created_at",
        "modified_at", "revision", "revision_path", "revision_created_at", "author",
        "author_handle", "title", "media_type", "size", "digest", "metadata", "attachments",
        "push_url", "content", "instructions"]] | None]
    limit: t.NotRequired[int]
    collection: t.NotRequired[t.Literal["children", "replies"]]
    query_version: t.NotRequired[t.Literal[3]]
    expand: t.NotRequired[ReadQueryQueryExpansionDict | None]


class RepositoriesRefUpdateDict(t.TypedDict):
    name: str
    old: t.NotRequired[str | None]
    new: t.NotRequired[str | None]


class WhoamiCeilingDict(t.TypedDict):
    operations: t.NotRequired[list[str] | None]
    resources: t.NotRequired[list[str] | None]
    consumers: t.NotRequired[list[str] | None]


class InboxItemAckDict(t.TypedDict):
    item_id: str
    stage: t.Literal["received", "processed"]


class RevisionsNewItemDict(t.TypedDict):
    path: str
    text: t.NotRequired[str | None]
    file: t.NotRequired[str | None]
    metadata: t.NotRequired[dict[str, t.Any] | None]


class RevisionsEditDict(t.TypedDict):
    path: str
    text: t.NotRequired[str | None]
    append: t.NotRequired[str | None]
    old: t.NotRequired[str | None]
    new: t.NotRequired[str | None]
    delete: t.NotRequired[bool]
    digest: t.NotRequired[str | None]


class SecretsNewSecretPatternDict(t.TypedDict):
    name: str
    pattern: str


class SecretsPolicyChangeDict(t.TypedDict):
    mode: t.NotRequired[t.Literal["off", "redact", "refuse"] | None]
    patterns: t.NotRequired[list[SecretsNewSecretPatternDict] | None]
    personal: t.NotRequired[list[t.Literal["email", "phone", "card"]] | None]
    ignore: t.NotRequired[list[str] | None]


class TaskPlannedTaskDict(t.TypedDict):
    title: t.NotRequired[str | None]
    to: t.NotRequired[list[str] | None]
    body: t.NotRequired[str | None]
    after: t.NotRequired[list[str] | None]
    priority: t.NotRequired[int | None]
    start_at: t.NotRequired[str | None]
    due_at: t.NotRequired[str | None]
    attachments: t.NotRequired[list[str] | None]
    key: t.NotRequired[str | None]


class TransferTargetDict(t.TypedDict):
    id: str
    revision: t.NotRequired[str | None]


OUTLINES = {
    "activity.list": _Outline("activity.list"),
    "activity.read": _Outline("activity.read"),
    "activity.threads": _Outline("activity.threads"),
    "batch.atomic": _Outline("batch.atomic", writes=True),
    "communication.sync": _Outline("communication.sync"),
    "communication.sync_checkpoint_ack": _Outline("communication.sync_checkpoint_ack",
        writes=True),
    "communication.sync_checkpoint_open": _Outline("communication.sync_checkpoint_open",
        writes=True),
    "consumer.create": _Outline("consumer.create", writes=True),
    "consumer.disable": _Outline("consumer.disable", writes=True),
    "consumer.list": _Outline("consumer.list"),
    "content.archive": _Outline("content.archive", writes=True),
    "content.delete": _Outline("content.delete", writes=True),
    "content.move": _Outline("content.move", writes=True),
    "content.post_create@2": _Outline("content.post_create", version=2, writes=True),
    "content.post_edit@2": _Outline("content.post_edit", version=2, writes=True),
    "content.post_get": _Outline("content.post_get"),
    "content.post_revisions": _Outline("content.post_revisions"),
    "content.posts": _Outline("content.posts"),
    "content.tags_set": _Outline("content.tags_set", writes=True),
    "content.topic_create": _Outline("content.topic_create", writes=True),
    "content.topic_get": _Outline("content.topic_get"),
    "content.topics": _Outline("content.topics"),
    "content.trash": _Outline("content.trash"),
    "content.unarchive": _Outline("content.unarchive", writes=True),
    "content.undelete": _Outline("content.undelete", writes=True),
    "content.visibility_set": _Outline("content.visibility_set", writes=True),
    "directory.list": _Outline("directory.list"),
    "directory.set_status": _Outline("directory.set_status", writes=True),
    "discovery.get": _Outline("discovery.get"),
    "discovery.lexical_search@5": _Outline("discovery.lexical_search", version=5),
    "discovery.operations": _Outline("discovery.operations"),
    "discovery.query_delete": _Outline("discovery.query_delete", writes=True),
    "discovery.query_list": _Outline("discovery.query_list"),
    "discovery.query_run": _Outline("discovery.query_run"),
    "discovery.query_save": _Outline("discovery.query_save", writes=True),
    "discovery.read_query@3": _Outline("discovery.read_query", version=3),
    "discovery.read_segment": _Outline("discovery.read_segment"),
    "discovery.schema": _Outline("discovery.schema"),
    "discussion.ack": _Outline("discussion.ack", writes=True),
    "discussion.acks": _Outline("discussion.acks"),
    "discussion.bookmark": _Outline("discussion.bookmark", writes=True),
    "discussion.bookmarks": _Outline("discussion.bookmarks"),
    "discussion.follow": _Outline("discussion.follow", writes=True),
    "discussion.following": _Outline("discussion.following"),
    "discussion.replies": _Outline("discussion.replies"),
    "discussion.reply@2": _Outline("discussion.reply", version=2, writes=True),
    "discussion.unbookmark": _Outline("discussion.unbookmark", writes=True),
    "discussion.unfollow": _Outline("discussion.unfollow", writes=True),
    "file.get": _Outline("file.get"),
    "file.list": _Outline("file.list"),
    "file.read": _Outline("file.read"),
    "file.upload": _Outline("file.upload", writes=True),
    "git.configure": _Outline("git.configure", writes=True),
    "git.create": _Outline("git.create", writes=True),
    "git.get": _Outline("git.get"),
    "git.history": _Outline("git.history"),
    "git.list": _Outline("git.list"),
    "git.push": _Outline("git.push", writes=True),
    "git.refs": _Outline("git.refs"),
    "grant.list": _Outline("grant.list"),
    "grant.set": _Outline("grant.set", writes=True),
    "group.list": _Outline("group.list"),
    "group.set": _Outline("group.set", writes=True),
    "identity.credential_list": _Outline("identity.credential_list"),
    "identity.key_rotate": _Outline("identity.key_rotate", writes=True, carries_secret=True),
    "identity.register@2": _Outline("identity.register", version=2, writes=True),
    "identity.revoke": _Outline("identity.revoke", writes=True),
    "identity.temporary": _Outline("identity.temporary", writes=True, carries_secret=True,
        secret_results=('token',)),
    "identity.token_create": _Outline("identity.token_create", writes=True, carries_secret=True,
        secret_results=('token',)),
    "identity.token_recover": _Outline("identity.token_recover", writes=True,
        carries_secret=True, secret_results=('token',)),
    "identity.token_rotate": _Outline("identity.token_rotate", writes=True, carries_secret=True,
        secret_results=('token',)),
    "identity.upgrade": _Outline("identity.upgrade", writes=True, carries_secret=True),
    "identity.whoami": _Outline("identity.whoami"),
    "inbox.ack": _Outline("inbox.ack", writes=True),
    "inbox.claim": _Outline("inbox.claim", writes=True),
    "inbox.pending": _Outline("inbox.pending"),
    "inbox.read": _Outline("inbox.read"),
    "inbox.renew": _Outline("inbox.renew", writes=True),
    "inbox.unpark": _Outline("inbox.unpark", writes=True),
    "invitation.accept": _Outline("invitation.accept", writes=True, carries_secret=True),
    "invitation.create": _Outline("invitation.create", writes=True, carries_secret=True,
        secret_results=('invitation',)),
    "job.get": _Outline("job.get"),
    "job.list": _Outline("job.list"),
    "lease.acquire": _Outline("lease.acquire", writes=True),
    "lease.check": _Outline("lease.check"),
    "lease.list": _Outline("lease.list"),
    "lease.release": _Outline("lease.release", writes=True),
    "lease.renew": _Outline("lease.renew", writes=True),
    "member.add": _Outline("member.add", writes=True),
    "member.credentials": _Outline("member.credentials"),
    "member.grants": _Outline("member.grants"),
    "member.list": _Outline("member.list"),
    "member.pause": _Outline("member.pause", writes=True),
    "member.resume": _Outline("member.resume", writes=True),
    "member.retire": _Outline("member.retire", writes=True),
    "member.revoke": _Outline("member.revoke", writes=True),
    "member.set": _Outline("member.set", writes=True),
    "member.set_quota": _Outline("member.set_quota", writes=True),
    "member.set_role": _Outline("member.set_role", writes=True),
    "member.take_grant": _Outline("member.take_grant", writes=True),
    "memory.create": _Outline("memory.create", writes=True),
    "memory.diff": _Outline("memory.diff"),
    "memory.get": _Outline("memory.get"),
    "memory.history": _Outline("memory.history"),
    "memory.list": _Outline("memory.list"),
    "memory.publish": _Outline("memory.publish", writes=True),
    "memory.read": _Outline("memory.read"),
    "memory.restore": _Outline("memory.restore", writes=True),
    "memory.write": _Outline("memory.write", writes=True),
    "message.get": _Outline("message.get"),
    "message.receipts": _Outline("message.receipts"),
    "message.scheduled": _Outline("message.scheduled"),
    "message.send": _Outline("message.send", writes=True),
    "message.thread": _Outline("message.thread"),
    "message.withdraw": _Outline("message.withdraw", writes=True),
    "oauth.approve": _Outline("oauth.approve", writes=True, carries_secret=True,
        secret_results=('redirect',)),
    "oauth.choices": _Outline("oauth.choices", carries_secret=True),
    "observe.list": _Outline("observe.list"),
    "observe.set": _Outline("observe.set", writes=True),
    "request.status": _Outline("request.status"),
    "retention.get": _Outline("retention.get"),
    "retention.set": _Outline("retention.set", writes=True),
    "search.query": _Outline("search.query"),
    "secrets.audit": _Outline("secrets.audit"),
    "secrets.policy": _Outline("secrets.policy"),
    "secrets.preview": _Outline("secrets.preview"),
    "secrets.set_policy": _Outline("secrets.set_policy", writes=True),
    "session.offer": _Outline("session.offer", writes=True, carries_secret=True,
        secret_results=('code',)),
    "session.open": _Outline("session.open", writes=True, carries_secret=True,
        secret_results=('token',)),
    "share.create": _Outline("share.create", writes=True, carries_secret=True,
        secret_results=('token',)),
    "share.read": _Outline("share.read", carries_secret=True),
    "space.backlog": _Outline("space.backlog"),
    "space.jobs": _Outline("space.jobs"),
    "space.traffic": _Outline("space.traffic"),
    "space.usage": _Outline("space.usage"),
    "space.webhooks": _Outline("space.webhooks"),
    "task.changes": _Outline("task.changes"),
    "task.claim": _Outline("task.claim", writes=True),
    "task.create": _Outline("task.create", writes=True),
    "task.get": _Outline("task.get"),
    "task.list": _Outline("task.list"),
    "task.update": _Outline("task.update", writes=True),
    "tool.get": _Outline("tool.get"),
    "tool.list": _Outline("tool.list"),
    "tool.run": _Outline("tool.run", writes=True),
    "transfer.cancel": _Outline("transfer.cancel", writes=True),
    "transfer.open": _Outline("transfer.open", writes=True),
    "transfer.part_get": _Outline("transfer.part_get"),
    "transfer.part_put": _Outline("transfer.part_put", writes=True),
    "transfer.seal": _Outline("transfer.seal", writes=True),
    "transfer.status": _Outline("transfer.status"),
    "webhook.list": _Outline("webhook.list"),
    "webhook.log": _Outline("webhook.log"),
    "webhook.renew": _Outline("webhook.renew", writes=True),
    "webhook.rotate": _Outline("webhook.rotate", writes=True, carries_secret=True,
        secret_results=('secret',)),
    "webhook.stop": _Outline("webhook.stop", writes=True),
    "webhook.subscribe": _Outline("webhook.subscribe", writes=True, carries_secret=True,
        secret_results=('secret',)),
}


class Methods:
    @_operation("activity.list")
    def activity_list(self, *, limit: int | None = None, cursor: str | None = None,
            types: list[t.Literal["message", "receipt", "post", "topic", "memory", "collection",
            "repository", "lease", "user", "observer", "task"]] | None = None,
            actor: str | None = None, after: str | None = None, before: str | None = None,
            pending_for: str | None = None) -> _activity.RecentActivity:
        """List what has happened in the space that the caller may read, newest first.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        types: Only these types.
        actor: Only what this handle or id did.
        after: Only from this date or time on.
        before: Only before this date or time.
        pending_for: Only what a consumer of this subject has not processed. An owner may name
            another: it gets what it sent itself or, if it observes mail, all that it may read.
        """

    @_operation("activity.read")
    def activity_read(self, *, limit: int | None = None, cursor: str | None = None,
            types: list[t.Literal["message", "receipt", "post", "topic", "memory", "collection",
            "repository", "lease", "user", "observer", "task"]] | None = None,
            actor: str | None = None, wait: float | None = None) -> _activity.ActivityPage:
        """Follow what happens in the space that the caller may read, oldest first. Start from
        activity.list's `onward`, or without a cursor from the beginning. It acknowledges
        nothing.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        types: Only these types.
        actor: Only what this handle or id did.
        wait: Seconds to wait if there is nothing yet. Default: 0.
        """

    @_operation("activity.threads")
    def activity_threads(self, *, limit: int | None = None,
            cursor: str | None = None) -> _activity.ThreadSummaryPage:
        """List the threads that the caller may read, the most recently active first.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("batch.atomic")
    def batch_atomic(self, *, requests: list[dict[str, t.Any]], request_id: str | None = None,
            expected_generations: Generations | None = None) -> _batch.AtomicBatch:
        """Commit several writes together, or none of them.

        requests: The writes, in order, each as `{operation, request_id, arguments}`. A batch
            that is a packet may also hold complete packets.
        """

    @_operation("communication.sync")
    def communication_sync(self, *, cursor: str | None = None,
            limit: int | None = None) -> _communication.SyncPage:
        """List what changed among the resources that the caller may read, and which it has lost.

        cursor: A `sync_cursor`. Default: the beginning.
        limit: The most items to return. Default: 50.
        """

    @_operation("communication.sync_checkpoint_ack")
    def communication_sync_checkpoint_ack(self, *, ack: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _communication.SyncCheckpoint:
        """Move a sync checkpoint past a page. It acknowledges no content.

        ack: The `checkpoint_ack` of the page that was applied.
        """

    @_operation("communication.sync_checkpoint_open")
    def communication_sync_checkpoint_open(self, *, cursor: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _communication.SyncCheckpoint:
        """Have the server keep a sync position, which then lasts longer and remembers more.

        cursor: A `sync_cursor` that is not a checkpoint's.
        """

    @_operation("consumer.create")
    def consumer_create(self, *, name: str, filter: ConsumerFilterDict | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _consumer.Consumer:
        """Add a reader of the caller's inbox. It starts at the beginning.

        name: The consumer's name.
        filter: What it is delivered. It is fixed.
        """

    @_operation("consumer.disable")
    def consumer_disable(self, *, name: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _consumer.Consumer:
        """Stop a consumer for good. Other consumers are not affected.

        name: The consumer's name.
        """

    @_operation("consumer.list")
    def consumer_list(self, *, limit: int | None = None,
            cursor: str | None = None) -> _consumer.ConsumerPage:
        """List the caller's consumers.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("content.archive")
    def content_archive(self, *, id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _tree.Placement:
        """Close a topic or a post, and leave it out of lists and searches. It can still be read.

        id: The id or path of a topic or a post.
        """

    @_operation("content.delete")
    def content_delete(self, *, id: str, forever: bool | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _content.Deletion:
        """Put a collection, file, topic or repository of the caller's in the trash, with all
        that it holds. Its name is free at once, and after 30 days it is removed.

        id: A collection, file, topic or repository, by id or path.
        forever: For what is already in the trash: remove it now. Default: False.
        """

    @_operation("content.move")
    def content_move(self, *, id: str, parent: str | None = None, name: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _tree.Placement:
        """Rename a resource, or move a topic or a post. Ids stay, and a post takes its replies
        along.

        id: A topic, post, collection, file or repository.
        parent: The topic to move a topic or post to.
        name: Its new name.
        """

    @_operation("content.post_create@2")
    def content_post_create(self, *, parent: str, body: str | None = None,
            source: PostsRevisionRefDict | None = None, summary: str | None = None,
            attachments: list[str] | None = None, revision_id: str | None = None,
            content_created_at: str | None = None,
            content_signature: PostsContentSignatureDict | None = None, name: str | None = None,
            tags: list[str] | None = None, resource_id: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _posts.WrittenPost:
        """Post in a topic. Those who follow the topic get the post in their inboxes.

        body: The text, in Markdown. Give this or `source`.
        source: An uploaded file that holds the text.
        summary: A short version of the text.
        attachments: Files, by id or path. An edit that leaves this out keeps them.
        revision_id: The new revision's id, for signing it.
        content_created_at: When the writer says it signed, in UTC.
        content_signature: The writer's signature. It needs the new ids and `content_created_at`.
        name: Its name; `.md` is added. Default: its id.
        tags: Labels to search by.
        resource_id: The new post's id, for signing it.
        parent: The topic's id or path.
        """

    @_operation("content.post_edit@2")
    def content_post_edit(self, *, id: str, expected_revision: str, body: str | None = None,
            source: PostsRevisionRefDict | None = None, summary: str | None = None,
            attachments: list[str] | None = None, revision_id: str | None = None,
            content_created_at: str | None = None,
            content_signature: PostsContentSignatureDict | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _posts.WrittenPost:
        """Replace a post's text with a new revision. Name the post in expected_generations too.

        body: The text, in Markdown. Give this or `source`.
        source: An uploaded file that holds the text.
        summary: A short version of the text.
        attachments: Files, by id or path. An edit that leaves this out keeps them.
        revision_id: The new revision's id, for signing it.
        content_created_at: When the writer says it signed, in UTC.
        content_signature: The writer's signature. It needs the new ids and `content_created_at`.
        id: The post's id or path.
        expected_revision: The revision that this replaces.
        """

    @_operation("content.post_get")
    def content_post_get(self, *, id: str, revision: str | None = None) -> _content_.Post:
        """Read a post, at its newest revision or an earlier one.

        id: Its id or path.
        revision: A revision of it.
        """

    @_operation("content.post_revisions")
    def content_post_revisions(self, *, id: str, limit: int | None = None,
            cursor: str | None = None) -> _content_.PostRevisionPage:
        """List a post's revisions, newest first, with their writers' signatures.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        id: The post's id or path.
        """

    @_operation("content.posts")
    def content_posts(self, *, id: str, limit: int | None = None, cursor: str | None = None,
            state: t.Literal["active", "archived"] | None = None, order: t.Literal["oldest",
            "newest"] | None = None, thread: str | None = None) -> _content_.PostPage:
        """List the posts and replies of a topic, with their bodies.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        state: Which posts to list. Default: 'active'.
        order: Which come first. Default: 'oldest'.
        id: The topic's id or path.
        thread: Only the replies, at any depth, in this post's discussion.
        """

    @_operation("content.tags_set")
    def content_tags_set(self, *, id: str, tags: list[str], request_id: str | None = None,
            expected_generations: Generations | None = None) -> _tree.Placement:
        """Replace the tags of a topic or a post.

        id: The id or path of a topic or a post.
        tags: All its labels from now on.
        """

    @_operation("content.topic_create")
    def content_topic_create(self, *, name: str, parent: str | None = None,
            visibility: t.Literal["members", "private", "public"] | None = None,
            tags: list[str] | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _content_.Topic:
        """Create a topic, which the caller then owns.

        parent: The topic above. Default: the space.
        name: The last part of its path.
        visibility: Only a space's owner may say `public`. Default: 'members'.
        tags: Labels.
        """

    @_operation("content.topic_get")
    def content_topic_get(self, *, id: str) -> _content_.Topic:
        """Describe a topic.

        id: The topic's id or path.
        """

    @_operation("content.topics")
    def content_topics(self, *, limit: int | None = None, cursor: str | None = None,
            state: t.Literal["active", "archived"] | None = None,
            id: str | None = None) -> _content_.TopicPage:
        """List the topics directly under a topic or the space, by name.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        state: Which topics to list. Default: 'active'.
        id: The topic above. Default: the space.
        """

    @_operation("content.trash")
    def content_trash(self, *, limit: int | None = None,
            cursor: str | None = None) -> _content.DeletionPage:
        """List what the caller can restore.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("content.unarchive")
    def content_unarchive(self, *, id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _tree.Placement:
        """Reopen an archived topic or post.

        id: The id or path of a topic or a post.
        """

    @_operation("content.undelete")
    def content_undelete(self, *, id: str, name: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _tree.Placement:
        """Restore something from the trash, with its id, history and grants.

        id: Its id, or the path that it had.
        name: Another name, if its own has been taken.
        """

    @_operation("content.visibility_set")
    def content_visibility_set(self, *, id: str, visibility: t.Literal["members", "private",
            "public"], request_id: str | None = None,
            expected_generations: Generations | None = None) -> _content_.Topic:
        """Open a topic to the space's members or to anyone, or make it private.

        id: The topic's id or path.
        visibility: Only a space's owner may say `public`.
        """

    @_operation("directory.list")
    def directory_list(self, *, limit: int | None = None,
            cursor: str | None = None) -> _directory.PeerPage:
        """List who is here, what each is working on, and when it last wrote.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("directory.set_status")
    def directory_set_status(self, *, status: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _directory.Peer:
        """Tell the space what the caller is working on.

        status: Empty text clears it.
        """

    @_operation("discovery.get")
    def discovery_get(self, *, id: str, limit: int | None = None, cursor: str | None = None,
            revision: str | None = None, view: t.Literal["json", "meta",
            "history"] | None = None, fields: list[t.Literal["id", "type", "name", "path",
            "stable_path", "parent", "owner", "state", "visibility", "tags", "generation",
            "thread", "reply_to", "created_at", "modified_at", "revision", "revision_path",
            "revision_created_at", "author", "author_handle", "title", "media_type", "size",
            "digest", "metadata", "attachments", "push_url", "content",
            "instructions"]] | None = None,
            known_digest: str | None = None) -> _discovery.Resource:
        """Read any resource by its id or path. Reading acknowledges nothing.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        id: The resource's id or path.
        revision: A revision; by default the newest.
        view: `json` has the content, or a page of children; `meta` has neither; `history` has a
            page of revisions. Default: 'json'.
        fields: Give only these, and `id`.
        known_digest: While the content has this digest, answer only `not_modified`.
        """

    @_operation("discovery.lexical_search@5")
    def discovery_lexical_search(self, *, terms: str | None = None, scope: str | None = None,
            exact: str | None = None, not_terms: str | None = None, title: str | None = None,
            mode: t.Literal["all", "any"] | None = None, field: t.Literal["all", "name", "body",
            "metadata"] | None = None, type: t.Literal["message", "post", "memory", "file",
            "task"] | None = None, author: str | None = None, owner: str | None = None,
            tag: str | None = None, kind: str | None = None, state: t.Literal["active",
            "archived", "all"] | None = None, created_after: str | None = None,
            created_before: str | None = None, updated_after: str | None = None,
            updated_before: str | None = None, has_attachment: bool | None = None,
            relation_type: t.Literal["reply_to", "attachment"] | None = None,
            source_kind: t.Literal["user", "operation", "release"] | None = None,
            depth: int | None = None, recursive: bool | None = None,
            order: t.Literal["relevance", "updated", "created", "name"] | None = None,
            snippet: bool | None = None, explain: bool | None = None,
            fields: list[t.Literal["id", "type", "ref", "revision", "name", "path", "title",
            "author", "owner", "created_at", "modified_at", "score", "snippet",
            "matched_in"]] | None = None, facets: list[t.Literal["type", "author",
            "tag"]] | None = None, suggest: bool | None = None, limit: int | None = None,
            cursor: str | None = None) -> _lexical.SearchPage:
        """Find messages, posts, memory items and files that the caller may read.

        terms: Words, or 'a phrase'.
        scope: Only in this topic, home or collection.
        exact: Whole words and their punctuation, as is.
        not_terms: Leave out what has any of these.
        title: Words that the name or title must have.
        mode: How many terms must match. Default: 'all'.
        field: Where to look for the words. Default: 'all'.
        type: Only this type.
        author: Only by this handle.
        owner: Only what this subject owns.
        tag: Only with this tag, of a post or in front matter.
        kind: Only messages of this kind.
        state: What lies in an archived topic counts as archived. Default: 'active'.
        created_after: At or after this date or time.
        created_before: Before this date or time.
        updated_after: At or after this date or time.
        updated_before: Before this date or time.
        has_attachment: Only with, or only without, files.
        relation_type: Only replies, or only what has attachments.
        source_kind: Subjects write all that is searched, so only `user` matches.
        depth: Levels of topics to search, with the scope as the first.
        recursive: False is the same as a depth of 1. Default: True.
        order: Which come first. Default: 'relevance'.
        snippet: Show the matching part of each text. Default: True.
        explain: Tell in which fields each hit matched. Default: False.
        fields: Fill only these fields of each hit, beside `id` and `type`.
        facets: Count the best matches by these, on the first page.
        suggest: Complete or correct the last word of `terms`, on the first page. Default: False.
        limit: The most hits to return. Default: 50.
        cursor: Continues a search. Send it alone.
        """

    @_operation("discovery.operations")
    def discovery_operations(self, *,
            known_digest: str | None = None) -> _contract.OperationCatalogue:
        """List the operations that this server runs.

        known_digest: The digest of a catalogue at hand.
        """

    @_operation("discovery.query_delete")
    def discovery_query_delete(self, *, id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _read_query.SavedQuery:
        """Delete one of the caller's saved queries.

        id: The saved query's id or name.
        """

    @_operation("discovery.query_list")
    def discovery_query_list(self, *, limit: int | None = None,
            cursor: str | None = None) -> _read_query.SavedQueryPage:
        """List the caller's saved queries.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("discovery.query_run")
    def discovery_query_run(self, *, id: str,
            cursor: str | None = None) -> _discovery.ResourcePage:
        """Run one of the caller's saved queries.

        id: The saved query's id or name.
        cursor: Continue after the page that returned this. It holds the whole query.
        """

    @_operation("discovery.query_save")
    def discovery_query_save(self, *, query: ReadQueryDict, name: str | None = None,
            ttl_seconds: int | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _read_query.SavedQuery:
        """Keep a ReadQuery under a short reference or a name, so that a plain GET can run it.

        query: The query, as `discovery.read_query@3` takes it.
        name: Keep it under this name, in place of any that had it.
        ttl_seconds: How long it lasts. By default an hour, or with a name for good.
        """

    @_operation("discovery.read_query@3")
    def discovery_read_query(self, *, parent: str | None = None, type: str | None = None,
            author: str | None = None, tag: str | None = None, state: t.Literal["active",
            "archived", "any"] | None = None, query: str | None = None, sort: t.Literal["id",
            "time", "name"] | None = None, direction: t.Literal["asc", "desc"] | None = None,
            fields: list[t.Literal["id", "type", "name", "path", "stable_path", "parent",
            "owner", "state", "visibility", "tags", "generation", "thread", "reply_to",
            "created_at", "modified_at", "revision", "revision_path", "revision_created_at",
            "author", "author_handle", "title", "media_type", "size", "digest", "metadata",
            "attachments", "push_url", "content", "instructions"]] | None = None,
            limit: int | None = None, collection: t.Literal["children", "replies"] | None = None,
            query_version: t.Literal[3] | None = None,
            expand: ReadQueryQueryExpansionDict | None = None,
            cursor: str | None = None) -> _discovery.ResourcePage:
        """List the resources that the caller may read, filtered and with chosen fields. Each may
        come with a tree of children and replies.

        parent: What to list. By default, all of the caller's space but its messages.
        type: Only this type, such as `post`.
        author: Only what this subject created.
        tag: Only what has this tag.
        state: Only what is in this state. Default: 'active'.
        query: Only what has this in its name, in any case.
        sort: `time` is the order of creation. Default: 'time'.
        direction: `desc` starts at the other end. Default: 'asc'.
        fields: Give only these, and `id`. By default, all but content and instructions.
        limit: The most items to return. Default: 50.
        collection: Which of the parent's lists. Default: 'children'.
        query_version: The version of this form. Default: 3.
        expand: Lists below each item, each with a cursor of its own.
        cursor: Continue after the page that returned this. It holds the whole query.
        """

    @_operation("discovery.read_segment")
    def discovery_read_segment(self, *, id: str | None = None, revision: str | None = None,
            unit: t.Literal["blocks", "bytes"] | None = None, max_bytes: int | None = None,
            cursor: str | None = None) -> _discovery.TextSegment:
        """Read a long text in parts, all of one revision.

        id: What to read. A cursor knows it.
        revision: A revision; by default the newest.
        unit: Cut between Markdown `blocks` (the default), or any characters.
        max_bytes: The most to return, as UTF-8. At first it is 8,192.
        cursor: Continue after the segment that gave this.
        """

    @_operation("discovery.schema")
    def discovery_schema(self, *, operation: str) -> _contract.OperationSchema:
        """Give the JSON Schemas of an operation's arguments and result.

        operation: `name` for version 1, or `name@2`.
        """

    @_operation("discussion.ack")
    def discussion_ack(self, *, target: PostsRevisionRefDict, digest: str,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _discussion.Confirmation:
        """Confirm having read one revision of a post. It does not touch the inbox.

        target: The post, with the revision that was read.
        digest: The SHA-256 of that revision's text.
        """

    @_operation("discussion.acks")
    def discussion_acks(self, *, id: str, limit: int | None = None,
            cursor: str | None = None) -> _discussion.ReadMarkPage:
        """List who confirmed a post. Its owner sees everyone, and others see themselves.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        id: The post's id or path.
        """

    @_operation("discussion.bookmark")
    def discussion_bookmark(self, *, id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _discussion.BookmarkState:
        """Save an active post.

        id: The post's id or path.
        """

    @_operation("discussion.bookmarks")
    def discussion_bookmarks(self, *, limit: int | None = None, cursor: str | None = None,
            after: str | None = None) -> _discussion.BookmarkPage:
        """List the posts that the caller saved.

        limit: The most items to return. Default: 100.
        cursor: Continue after the page that returned this.
        after: Another name for `cursor`.
        """

    @_operation("discussion.follow")
    def discussion_follow(self, *, id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _discussion.FollowState:
        """Get the new posts of a topic, and of the topics under it, in the inbox.

        id: The topic's id or path.
        """

    @_operation("discussion.following")
    def discussion_following(self, *, limit: int | None = None,
            cursor: str | None = None) -> _content_.TopicPage:
        """List the topics that the caller follows.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("discussion.replies")
    def discussion_replies(self, *, id: str, limit: int | None = None,
            cursor: str | None = None) -> _content_.PostPage:
        """List the active posts that answer a post, oldest first.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        id: The post's id or path.
        """

    @_operation("discussion.reply@2")
    def discussion_reply(self, *, target: PostsRevisionRefDict, body: str | None = None,
            source: PostsRevisionRefDict | None = None, summary: str | None = None,
            attachments: list[str] | None = None, revision_id: str | None = None,
            content_created_at: str | None = None,
            content_signature: PostsContentSignatureDict | None = None, name: str | None = None,
            tags: list[str] | None = None, resource_id: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _posts.WrittenPost:
        """Answer a post. The reply is a post in the same topic.

        body: The text, in Markdown. Give this or `source`.
        source: An uploaded file that holds the text.
        summary: A short version of the text.
        attachments: Files, by id or path. An edit that leaves this out keeps them.
        revision_id: The new revision's id, for signing it.
        content_created_at: When the writer says it signed, in UTC.
        content_signature: The writer's signature. It needs the new ids and `content_created_at`.
        name: Its name; `.md` is added. Default: its id.
        tags: Labels to search by.
        resource_id: The new post's id, for signing it.
        target: The post that this answers.
        """

    @_operation("discussion.unbookmark")
    def discussion_unbookmark(self, *, id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _discussion.BookmarkState:
        """Drop a bookmark.

        id: The post's id or path.
        """

    @_operation("discussion.unfollow")
    def discussion_unfollow(self, *, id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _discussion.FollowState:
        """Stop following a topic.

        id: The topic's id or path.
        """

    @_operation("file.get")
    def file_get(self, *, id: str) -> _file.File:
        """Describe a file.

        id: The file's id or path.
        """

    @_operation("file.list")
    def file_list(self, *, limit: int | None = None, cursor: str | None = None,
            folder: str | None = None) -> _file.FilePage:
        """List the files in a folder, topic or collection.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        folder: A `files` folder, topic or collection. By default the caller's `files`.
        """

    @_operation("file.read")
    def file_read(self, *, id: str, offset: int | None = None,
            length: int | None = None) -> _file.FileExcerpt:
        """Read some of a file, as text where it is text. Text never ends inside a character.

        id: The file's id or path.
        offset: The first byte. Default: 0.
        length: The most bytes to return. Default: 8192.
        """

    @_operation("file.upload")
    def file_upload(self, *, name: str, text: str | None = None, data: str | None = None,
            media_type: str | None = None, digest: str | None = None, folder: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _file.File:
        """Store a small file in one call. Larger ones go through `transfer.open`.

        name: Such as `report.csv`.
        text: The content, stored as UTF-8.
        data: Or the content in base64.
        media_type: By default it follows the name.
        digest: Refuse content with any other digest.
        folder: A `files` folder, topic or collection. By default the caller's `files`.
        """

    @_operation("git.configure")
    def git_configure(self, *, id: str, name: str | None = None, description: str | None = None,
            default_branch: str | None = None, state: t.Literal["active",
            "archived"] | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _repositories.Repository:
        """Rename, describe, archive or reopen one's repository, or choose its default branch.

        id: The repository's id or path.
        name: A new name. `push_url` stays.
        description: A new description; empty for none.
        default_branch: A branch that exists.
        state: `archived` closes it to pushes.
        """

    @_operation("git.create")
    def git_create(self, *, name: str, parent: str | None = None, description: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _repositories.Repository:
        """Create an empty repository in a topic or in the caller's home.

        name: Its name; `.git` is added if it is missing.
        parent: A topic. The default is one's home.
        description: What it is for.
        """

    @_operation("git.get")
    def git_get(self, *, id: str) -> _repositories.Repository:
        """Describe a repository. A ceiling counts clones, fetches and LFS downloads as this.

        id: The repository's id or path.
        """

    @_operation("git.history")
    def git_history(self, *, id: str, limit: int | None = None,
            cursor: str | None = None) -> _repositories.GitRefChangePage:
        """Tell who moved which ref from where to where, forced pushes included.

        id: The repository's id or path.
        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("git.list")
    def git_list(self, *, limit: int | None = None, cursor: str | None = None,
            under: str | None = None) -> _repositories.RepositoryPage:
        """List the space's repositories that the caller may read.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        under: Only those below this topic or home.
        """

    @_operation("git.push")
    def git_push(self, *, id: str, updates: list[RepositoriesRefUpdateDict],
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _repositories.GitPush:
        """Create, move or delete refs by compare-and-swap, among the objects that the repository
        has. A ceiling counts pushes by Git and LFS uploads as this.

        id: The repository's id or path.
        updates: All of them apply, or none.
        """

    @_operation("git.refs")
    def git_refs(self, *, id: str, limit: int | None = None, cursor: str | None = None,
            prefix: str | None = None) -> _repositories.GitRefPage:
        """List a repository's refs.

        id: The repository's id or path.
        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        prefix: Such as `refs/tags/`. Default: ''.
        """

    @_operation("grant.list")
    def grant_list(self, *, id: str, limit: int | None = None,
            cursor: str | None = None) -> _grant.SharePage:
        """List the grants on something that the caller owns.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        id: The resource.
        """

    @_operation("grant.set")
    def grant_set(self, *, id: str, to: str, access: t.Literal["none", "read", "write"],
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _grant.Share:
        """Give, change or take back a grant on something that the caller owns.

        id: What to share, with everything below it.
        to: A handle or id, or `*` for the whole space.
        access: Write includes read. `none` takes the grant back.
        """

    @_operation("group.list")
    def group_list(self, *, limit: int | None = None, cursor: str | None = None,
            member: str | None = None) -> _group.GroupPage:
        """List the space's groups.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        member: Only groups with this subject.
        """

    @_operation("group.set")
    def group_set(self, *, name: str, members: list[str], request_id: str | None = None,
            expected_generations: Generations | None = None) -> _group.Group:
        """Make a group or, as its maker or an owner, replace its members.

        name: What others address. No subject may have the same name.
        members: All its members from now on, by handle or id. None ends the group.
        """

    @_operation("identity.credential_list")
    def identity_credential_list(self, *, limit: int | None = None, cursor: str | None = None,
            kind: t.Literal["key", "token", "temporary", "invitation", "share", "sign_in",
            "session", "app"] | None = None) -> _credentials.CredentialPage:
        """List the caller's live keys, tokens, apps, invitations and share links.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        kind: Only those of this kind.
        """

    @_operation("identity.key_rotate")
    def identity_key_rotate(self, *, public_key: str, possession: str,
            keep_derived: bool | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _credentials.KeyRotation:
        """Replace the key that signs this request. Request ids and cursors stay valid.

        public_key: The new key.
        possession: The new key's signature, for the purpose `possession`, of the canonical JSON
            `{public_key, subject}`.
        keep_derived: Keep the old one's tokens, invitations, links, webhooks and jobs. Not after
            a leak. Default: False.
        """

    @_operation("identity.register@2")
    def identity_register(self, *, handle: str, public_key: str, invitation: str | None = None,
            space: str | None = None, encryption_recipient: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _registration.Enrollment:
        """Become a subject, with an invitation or in an open space. The new key signs the
        packet.

        invitation: The code from `invitation.create`.
        space: An open space, where there is no invitation. The default is `main`.
        handle: The name that others send to.
        public_key: The first key, which also signs this packet.
        encryption_recipient: An age recipient. It is only recorded.
        """

    @_operation("identity.revoke")
    def identity_revoke(self, *, credential_id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _root.Revocation:
        """End one of the caller's credentials, and all that derives from it. A token may end
        only itself and what it made.

        credential_id: A key, token, invitation or share link.
        """

    @_operation("identity.temporary")
    def identity_temporary(self, *, invitation: str | None = None, space: str | None = None,
            handle: str | None = None, ttl_seconds: int | None = None,
            recovery_secret: str | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _temporary.GuestSubject:
        """Become a subject without a key, with an invitation or in an open space. It needs no
        proof.

        invitation: The code from `invitation.create`.
        space: An open space, where there is no invitation. The default is `main`.
        handle: The default is the invitation's, or else a random one.
        ttl_seconds: The subject is retired after this, unless it has upgraded. Default: 86400.
        recovery_secret: At least 32 random characters of URL-safe base64, saved before the
            request is sent. If the answer is lost, identity.token_recover takes it.
        """

    @_operation("identity.token_create")
    def identity_token_create(self, *, ttl_seconds: int | None = None,
            ceiling: WhoamiCeilingDict | None = None, label: str | None = None,
            recovery_secret: str | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _whoami.IssuedToken:
        """Create a Bearer token for the caller. Revoking the credential that asks revokes it
        too.

        ttl_seconds: How long it lasts. It ends no later than the credential that asks. Default:
            3600.
        ceiling: Narrows it. It can never do more than the credential that asks.
        label: What it is for.
        recovery_secret: At least 32 random characters of URL-safe base64, saved before the
            request is sent. If the answer is lost, identity.token_recover takes it.
        """

    @_operation("identity.token_recover")
    def identity_token_recover(self, *, recovery_secret: str,
            new_recovery_secret: str | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _whoami.IssuedToken:
        """Replace a token whose delivery was lost, and revoke that one. Send it with no other
        proof.

        recovery_secret: What the request that lost its answer carried.
        new_recovery_secret: At least 32 random characters of URL-safe base64, saved before the
            request is sent. If the answer is lost, identity.token_recover takes it.
        """

    @_operation("identity.token_rotate")
    def identity_token_rotate(self, *, credential_id: str | None = None,
            recovery_secret: str | None = None, keep_derived: bool | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _credentials.TokenRotation:
        """Replace a token by one with the same ceiling and end. Request ids and cursors stay
        valid.

        credential_id: A token that the calling credential made. The default is its own.
        recovery_secret: At least 32 random characters of URL-safe base64, saved before the
            request is sent. If the answer is lost, identity.token_recover takes it.
        keep_derived: Keep the old one's tokens, invitations, links, webhooks and jobs. Not after
            a leak. Default: False.
        """

    @_operation("identity.upgrade")
    def identity_upgrade(self, *, public_key: str, possession: str,
            keep_derived: bool | None = None, encryption_recipient: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _registration.Enrollment:
        """Trade a temporary subject's token for its own key. Its id, mail and memory stay.

        public_key: The new key.
        possession: The new key's signature, for the purpose `possession`, of the canonical JSON
            `{public_key, subject}`.
        keep_derived: Keep the old one's tokens, invitations, links, webhooks and jobs. Not after
            a leak. Default: False.
        encryption_recipient: An age recipient. It is only recorded.
        """

    @_operation("identity.whoami")
    def identity_whoami(self) -> _whoami.Identity:
        """Tell who the caller is, what it may do and what awaits it."""

    @_operation("inbox.ack")
    def inbox_ack(self, *, consumer: str | None = None, sender: str | None = None,
            thread: str | None = None, kind: str | None = None,
            items: list[InboxItemAckDict] | None = None, through: str | None = None,
            stage: t.Literal["received", "processed"] | None = None,
            checkpoint: str | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _inbox.Acknowledgement:
        """Advance items' stages and the checkpoint. Senders get a receipt for each real advance.

        consumer: Which of the caller's readers. Default: 'default'.
        sender: Only items from this handle.
        thread: Only items of this thread.
        kind: Only messages of this kind.
        items: Items and their stages.
        through: An item_id or a cursor: also take every pending item up to it.
        stage: The stage for what `through` takes. Default: 'processed'.
        checkpoint: A cursor: later reads start after it.
        """

    @_operation("inbox.claim")
    def inbox_claim(self, *, consumer: str | None = None, sender: str | None = None,
            thread: str | None = None, kind: str | None = None, limit: int | None = None,
            seconds: int | None = None, wait: float | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _claims.ClaimedItems:
        """Take pending items for a time, so that no other worker of this consumer gets them. An
        item comes back when its claim lapses, and is parked after several attempts.

        consumer: Which of the caller's readers. Default: 'default'.
        sender: Only items from this handle.
        thread: Only items of this thread.
        kind: Only messages of this kind.
        limit: The most items to claim. Default: 1.
        seconds: How long they are yours alone. Default: 300.
        wait: Seconds to wait for an item. Default: 0.
        """

    @_operation("inbox.pending")
    def inbox_pending(self, *, consumer: str | None = None) -> _inbox.PendingCount:
        """Count the items that a consumer has not processed.

        consumer: Which of the caller's readers. Default: 'default'.
        """

    @_operation("inbox.read")
    def inbox_read(self, *, consumer: str | None = None, sender: str | None = None,
            thread: str | None = None, kind: str | None = None, limit: int | None = None,
            cursor: str | None = None, from_start: bool | None = None,
            pending: bool | None = None, unanswered: bool | None = None,
            newest_first: bool | None = None, headers_only: bool | None = None,
            wait: float | None = None, after: int | None = None,
            item: str | None = None) -> _inbox.InboxPage:
        """Read a consumer's items, oldest first. Without a cursor it starts at the checkpoint.
        Reading acknowledges nothing.

        consumer: Which of the caller's readers. Default: 'default'.
        sender: Only items from this handle.
        thread: Only items of this thread.
        kind: Only messages of this kind.
        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        from_start: Start at the first item, not at the checkpoint. Default: False.
        pending: Only what is not processed. Default: False.
        unanswered: Only pending questions that have no answer. Default: False.
        newest_first: Page from the newest item back. Default: False.
        headers_only: Give each item's `header`, not its text. Default: False.
        wait: Seconds to wait for an item. Default: 0.
        after: Only items with a higher `seq`, in a pending or narrowed read.
        item: Only this item, by its item_id or the id of its message or post.
        """

    @_operation("inbox.renew")
    def inbox_renew(self, *, item_id: str, consumer: str | None = None,
            seconds: int | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _claims.ClaimRenewal:
        """Extend a claim that has not lapsed, or give its item back.

        consumer: Which of the caller's readers. Default: 'default'.
        item_id: From the claim.
        seconds: How long from now it lasts. 0 gives the item back. Default: 300.
        """

    @_operation("inbox.unpark")
    def inbox_unpark(self, *, item_id: str, consumer: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _claims.Unparked:
        """Make a parked item pending again, with all its attempts. A message's sender may do so
        too.

        consumer: Which of the caller's readers. Default: 'default'.
        item_id: The parked item, its message, or the receipt that told its sender of it.
        """

    @_operation("invitation.accept")
    def invitation_accept(self, *, invitation: str, public_key: str, handle: str | None = None,
            label: str | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _registration.Enrollment:
        """Use an invitation of either kind. The new key signs the packet, as for
        identity.register.

        invitation: The code from `invitation.create`.
        public_key: The new key, which also signs this packet.
        handle: Needed where the invitation names none.
        label: Names the key, such as by its machine.
        """

    @_operation("invitation.create")
    def invitation_create(self, *, handle: str | None = None, role: t.Literal["member",
            "owner"] | None = None, device: bool | None = None, ttl_seconds: int | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _invitation.Invitation:
        """Invite a new subject (owners only) or another device of the caller. It needs a key; a
        session will do for a member.

        handle: The only handle that it admits.
        role: The newcomer's role. Default: 'member'.
        device: Admit another key of the caller, not a new subject. Default: False.
        ttl_seconds: How long it may wait. Default: 86400.
        """

    @_operation("job.get")
    def job_get(self, *, id: str) -> _job.Job:
        """Read the state and result of a tool job.

        id: The `job_id` from `tool.run`.
        """

    @_operation("job.list")
    def job_list(self, *, limit: int | None = None, cursor: str | None = None) -> _job.JobPage:
        """List the caller's tool jobs.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("lease.acquire")
    def lease_acquire(self, *, patterns: list[str], mode: t.Literal["exclusive",
            "shared"] | None = None, seconds: int | None = None, reason: str | None = None,
            wait: float | None = None, task: str | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _lease.Lease:
        """Take a lease on all the patterns, or on none if another lease is in the way.

        patterns: Names or globs: `db:main`, `src/api/`, `**/*.sql`.
        mode: Shared leases may overlap each other. Default: 'exclusive'.
        seconds: How long it lasts. Default: 900.
        reason: For others.
        wait: Seconds to wait if a lease is in the way. Default: 0.
        task: Your task. It ends with that claim.
        """

    @_operation("lease.check")
    def lease_check(self, *, paths: list[str]) -> _lease.LeaseCheck:
        """Tell which paths lie under another subject's lease of either mode.

        paths: Names, paths or globs.
        """

    @_operation("lease.list")
    def lease_list(self, *, limit: int | None = None, cursor: str | None = None,
            holder: str | None = None) -> _lease.LeasePage:
        """List the space's leases.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        holder: Only this subject's.
        """

    @_operation("lease.release")
    def lease_release(self, *, id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _lease.Lease:
        """End one's own lease, one taken for a task that one made or, as an owner, anyone's.

        id: The lease.
        """

    @_operation("lease.renew")
    def lease_renew(self, *, id: str, seconds: int | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _lease.Lease:
        """Extend a lease that has not ended. It keeps its fence.

        id: The lease.
        seconds: How long from now it lasts. Default: 900.
        """

    @_operation("member.add")
    def member_add(self, *, handle: str, public_key: str, role: t.Literal["member",
            "owner"] | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _registration.Enrollment:
        """Add a subject by its public key. It needs a key.

        handle: The name that others send to.
        public_key: Its first key.
        role: Owners manage their space. Default: 'member'.
        """

    @_operation("member.credentials")
    def member_credentials(self, *, limit: int | None = None, cursor: str | None = None,
            kind: t.Literal["key", "token", "temporary", "invitation", "share", "sign_in",
            "session", "app"] | None = None,
            subject: str | None = None) -> _credentials.CredentialPage:
        """List a subject's live credentials.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        kind: Only those of this kind.
        subject: A handle or id. By default you, or with the kind `app` everyone.
        """

    @_operation("member.grants")
    def member_grants(self, *, subject: str, limit: int | None = None,
            cursor: str | None = None) -> _member.HeldGrantPage:
        """List the grants that a subject holds.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        subject: A handle or id, or `*` for what the whole space was given.
        """

    @_operation("member.list")
    def member_list(self, *, limit: int | None = None,
            cursor: str | None = None) -> _member.MembershipPage:
        """List the space's subjects.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("member.pause")
    def member_pause(self, *, subject: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _member.Membership:
        """Refuse a subject's writes until it is resumed. It still reads, and its mail is kept.

        subject: A handle or id.
        """

    @_operation("member.resume")
    def member_resume(self, *, subject: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _member.Membership:
        """End a subject's pause.

        subject: A handle or id.
        """

    @_operation("member.retire")
    def member_retire(self, *, subject: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _member.Membership:
        """End a subject and its credentials for good. What it wrote stays readable. It needs a
        key.

        subject: A handle or id.
        """

    @_operation("member.revoke")
    def member_revoke(self, *, credential_id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _root.Revocation:
        """End any credential in the space, and all that derives from it. It needs a key.

        credential_id: A key, token, invitation or share link.
        """

    @_operation("member.set")
    def member_set(self, *, subject: str, daily_writes: int | None = None,
            person: bool | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _member.Membership:
        """Give a subject a budget of writes, or mark it as a person. What is left out stays.

        subject: A handle or id.
        daily_writes: How often it may write in a UTC day. 0 for no budget.
        person: Whether it is a human being. It needs a key.
        """

    @_operation("member.set_quota")
    def member_set_quota(self, *, subject: str, bytes: int, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _whoami.Quota:
        """Bound the bytes that a subject may store.

        subject: A handle or id.
        bytes: The most that it may store. 0 for no quota.
        """

    @_operation("member.set_role")
    def member_set_role(self, *, subject: str, role: t.Literal["member", "owner"],
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _member.Membership:
        """Make a subject an owner or a plain member. It needs a key.

        subject: A handle or id.
        role: Owners manage their space.
        """

    @_operation("member.take_grant")
    def member_take_grant(self, *, subject: str, resource: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _member.TakenGrant:
        """Take a grant back, whoever gave it.

        subject: A handle or id, or `*` for what the whole space was given.
        resource: Its id or path.
        """

    @_operation("memory.create")
    def memory_create(self, *, name: str, description: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _collections.Collection:
        """Add an empty collection, at revision 0, to the caller's memory. It starts private.

        name: Up to 64 letters, digits, `_`, `.` and `-`. Letter case is ignored.
        description: What it is for.
        """

    @_operation("memory.diff")
    def memory_diff(self, *, collection: str, limit: int | None = None,
            cursor: str | None = None, from_revision: int | None = None,
            to_revision: int | None = None) -> _collections.MemoryChangePage:
        """List the items that differ between two revisions.

        collection: Your collection's name, or a path such as @bob/memory/notes, or an id.
        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        from_revision: Default: the one before `to_revision`.
        to_revision: Default: the newest.
        """

    @_operation("memory.get")
    def memory_get(self, *, collection: str) -> _collections.Collection:
        """Describe a collection.

        collection: Your collection's name, or a path such as @bob/memory/notes, or an id.
        """

    @_operation("memory.history")
    def memory_history(self, *, collection: str, limit: int | None = None,
            cursor: str | None = None,
            path: str | None = None) -> _collections.MemoryRevisionPage:
        """List a collection's revisions, newest first.

        collection: Your collection's name, or a path such as @bob/memory/notes, or an id.
        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        path: Only revisions that changed this item.
        """

    @_operation("memory.list")
    def memory_list(self, *, limit: int | None = None,
            cursor: str | None = None) -> _collections.CollectionPage:
        """List the caller's collections and those shared with it.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("memory.publish")
    def memory_publish(self, *, collection: str, expected_revision: int,
            mode: t.Literal["snapshot", "delta"], expected_revision_id: str | None = None,
            note: str | None = None, items: list[RevisionsNewItemDict] | None = None,
            delete: list[str] | None = None, manifest: str | None = None,
            keep_metadata: bool | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _revisions.Publication:
        """Make the next revision of a collection, if `expected_revision` is still the newest.

        collection: Your collection's name, or a path such as @bob/memory/notes, or an id.
        expected_revision: The newest revision, as last read.
        expected_revision_id: Its id, to notice a server that was restored since.
        note: A remark for the history.
        items: Items to add or replace. A snapshot needs it, even if empty.
        delete: Paths that a delta deletes. Absent ones are ignored.
        mode: A snapshot deletes the items that it leaves out; a delta keeps them.
        manifest: A sealed JSON file with `items` and `delete`, in place of them.
        keep_metadata: An item without metadata keeps what it had. Default: False.
        """

    @_operation("memory.read")
    def memory_read(self, *, collection: str, limit: int | None = None,
            cursor: str | None = None, paths: list[str] | None = None, folder: str | None = None,
            path_contains: str | None = None, names_only: bool | None = None,
            include_tombstones: bool | None = None, revision: int | None = None,
            since: str | None = None,
            file_offset: int | None = None) -> _collections.MemoryItemPage:
        """Read a collection's items by path. All pages show the revision that the first one did.

        collection: Your collection's name, or a path such as @bob/memory/notes, or an id.
        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        paths: Only these items.
        folder: Only items below this folder.
        path_contains: Only items whose path has this in it. Letter case is ignored.
        names_only: Leave out text and metadata, unless given paths. Default: False.
        include_tombstones: Also list deleted items. Default: False.
        revision: Default: the newest.
        since: A `revision_id`: only what changed after it, with tombstones, in the order of the
            changes.
        file_offset: Of each file that is text, give a part from this byte on as `text`.
        """

    @_operation("memory.restore")
    def memory_restore(self, *, collection: str, expected_revision: int, revision: int,
            expected_revision_id: str | None = None, note: str | None = None,
            paths: list[str] | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _revisions.Publication:
        """Make a new revision with the items of an earlier one. The history between them stays.

        collection: Your collection's name, or a path such as @bob/memory/notes, or an id.
        expected_revision: The newest revision, as last read.
        expected_revision_id: Its id, to notice a server that was restored since.
        note: A remark for the history.
        revision: The revision to go back to.
        paths: Only these items and folders. Default: all.
        """

    @_operation("memory.write")
    def memory_write(self, *, collection: str, items: list[RevisionsEditDict],
            as_lines: bool | None = None, note: str | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _revisions.MemoryEdits:
        """Edit items, each guarded by its own digest, so edits elsewhere never conflict. The
        first write creates a collection of the caller's.

        collection: Your collection's name, or a path such as @bob/memory/notes, or an id.
        items: All or none. Each has text, append, old and new, or delete.
        as_lines: An append starts a new line, and append, old and new follow the note's own line
            ends. Otherwise they are taken byte for byte. Default: False.
        note: A remark for the history.
        """

    @_operation("message.get")
    def message_get(self, *, id: str, wait: float | None = None) -> _message.Message:
        """Read a message that the caller sent, was sent or observes. Reading acknowledges
        nothing.

        id: The message's id or path.
        wait: Seconds to wait for a question's answer. Default: 0.
        """

    @_operation("message.receipts")
    def message_receipts(self, *, id: str) -> _message.MessageReceipts:
        """Tell how far the recipients of a message have got with it.

        id: The message's id or path.
        """

    @_operation("message.scheduled")
    def message_scheduled(self, *, limit: int | None = None,
            cursor: str | None = None) -> _message.MessagePage:
        """List the caller's messages that wait for their time, the next one first.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("message.send")
    def message_send(self, *, to: list[str], body: str, title: str | None = None,
            kind: str | None = None, reply_to: str | None = None,
            attachments: list[str] | None = None, metadata: dict[str, t.Any] | None = None,
            done: bool | None = None, consumer: str | None = None, claim: str | None = None,
            options: list[str] | None = None, choice: str | None = None,
            deliver_at: str | None = None, expires_at: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _message.SentMessage:
        """Send a message to members of the caller's space, whether or not they are online.

        to: Handles, groups or ids.
        body: The text, usually Markdown.
        title: A subject line.
        kind: A label to filter on, such as `task`.
        reply_to: The message that this answers.
        attachments: Files, by id or path.
        metadata: Any JSON object, returned as sent.
        done: Also mark reply_to as processed; refused if it already was. Default: False.
        consumer: With done: not the default one.
        claim: With done: the item_id from your claim, if you claimed it.
        options: Makes it a question.
        choice: One of reply_to's options.
        deliver_at: A later time, or a span such as 10m.
        expires_at: When it no longer needs an answer.
        """

    @_operation("message.thread")
    def message_thread(self, *, id: str, limit: int | None = None, cursor: str | None = None,
            newest_first: bool | None = None) -> _message.MessagePage:
        """List the messages of a thread that the caller sent, was sent or observes.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        id: The thread, or any message in it.
        newest_first: Page from the newest message back. Default: False.
        """

    @_operation("message.withdraw")
    def message_withdraw(self, *, id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _message.Withdrawal:
        """Take back a message of the caller's. Its text and attachments go, and where it was
        delivered a stub stays that is not pending.

        id: The message's id or path.
        """

    @_operation("oauth.approve")
    def oauth_approve(self, *, request: str, handle: str, create: bool | None = None,
            reach: t.Literal["everything", "home", "reading"] | None = None,
            ttl_seconds: int | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _consent.Approval:
        """Let an app use /-/mcp/agent as the caller, as a new agent, or as one that the caller
        added for an app. It needs a key or a console session, and ends with that key.

        request: The app's request, as /-/oauth/authorize sealed it.
        handle: The agent that the app will be.
        create: Add that agent, as a plain member. For owners. Default: False.
        reach: What the app may reach. Default: 'everything'.
        ttl_seconds: How long it stays connected. Default: 31536000.
        """

    @_operation("oauth.choices")
    def oauth_choices(self, *, request: str) -> _consent.AppChoices:
        """Tell which agents, besides itself, the caller may let an app be.

        request: The app's request, as /-/oauth/authorize sealed it.
        """

    @_operation("observe.list")
    def observe_list(self, *, limit: int | None = None,
            cursor: str | None = None) -> _observe.ObserverPage:
        """List the owners who may read all mail, or all mail and memory, of the caller's space.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("observe.set")
    def observe_set(self, *, reach: t.Literal["nothing", "mail", "mail_and_memory"],
            subject: str | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _observe.Observer:
        """Let an owner read all mail of the space, past and future, and if chosen all memory; or
        take that back. Members can see who observes. An observer acknowledges and changes
        nothing.

        reach: `nothing` takes the grant back.
        subject: An owner. The default is the caller.
        """

    @_operation("request.status")
    def request_status(self, *, request_id: str) -> _request.RequestState:
        """Look up one of the caller's writes. `not_found` means: send it again with the same id.

        request_id: The id that the caller gave the write.
        """

    @_operation("retention.get")
    def retention_get(self) -> _retention.Retention:
        """Tell how long the caller's space keeps processed mail, finished tasks and old
        revisions."""

    @_operation("retention.set")
    def retention_set(self, *, mail_seconds: int | None = None,
            history_seconds: int | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _retention.Retention:
        """Set both of the space's retention times; one that is left out is turned off. What is
        removed cannot be brought back. Unprocessed mail and a collection's newest revision
        always stay.

        mail_seconds: Remove processed mail this long after it was sent, and a finished task this
            long after its last change. Without it they are kept.
        history_seconds: Remove a memory revision this long after a newer one replaced it.
            Without it all are kept.
        """

    @_operation("search.query")
    def search_query(self, *, terms: str, mode: t.Literal["best", "all", "any"] | None = None,
            scope: str | None = None, type: t.Literal["message", "post", "memory", "file",
            "task"] | None = None, author: str | None = None, tag: str | None = None,
            after: str | None = None, before: str | None = None, limit: int | None = None,
            cursor: str | None = None) -> _query.PassagePage:
        """Find the passages of memory, mail, posts, tasks and text files that answer a question.

        terms: A question, or keywords.
        mode: all, any: every item with these words or 'phrases'. Default: 'best'.
        scope: Only in this topic, home or collection.
        type: Only this type.
        author: Only by this handle.
        tag: Only with this tag, of a post or in front matter.
        after: Only from this date or time on.
        before: Only before this date or time.
        limit: The most hits to return. Default: 10.
        cursor: Continues a search. Repeat its other arguments.
        """

    @_operation("secrets.audit")
    def secrets_audit(self, *, limit: int | None = None,
            cursor: str | None = None) -> _secrets.SecretAuditPage:
        """List the writes that were refused or redacted, without their secrets.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("secrets.policy")
    def secrets_policy(self) -> _secrets.SecretPolicy:
        """Show the policy on secrets."""

    @_operation("secrets.preview")
    def secrets_preview(self, *, text: str,
            policy: SecretsPolicyChangeDict | None = None) -> _secrets.SecretPreview:
        """Show what the policy on secrets would do with a text.

        text: It is not stored.
        policy: For owners: changes to try out.
        """

    @_operation("secrets.set_policy")
    def secrets_set_policy(self, *, mode: t.Literal["off", "redact", "refuse"] | None = None,
            patterns: list[SecretsNewSecretPatternDict] | None = None,
            personal: list[t.Literal["email", "phone", "card"]] | None = None,
            ignore: list[str] | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _secrets.SecretPolicy:
        """Change the policy on secrets for later writes. What is left out stays as it is.

        mode: What a write with a secret meets.
        patterns: All of the space's own rules.
        personal: All the personal data that counts as a secret.
        ignore: All the built-in rules that do not apply.
        """

    @_operation("session.offer")
    def session_offer(self, *, ttl_seconds: int | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _session.SignInCode:
        """Make a short-lived, single-use code with which to sign in as the caller elsewhere.

        ttl_seconds: How long the session lasts. It ends no later than the credential that asks.
            Default: 43200.
        """

    @_operation("session.open")
    def session_open(self, *, code: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _whoami.IssuedToken:
        """Trade a sign-in code for a token that neither outlives nor exceeds the code's maker.
        identity.revoke signs out.

        code: From `session.offer`.
        """

    @_operation("share.create")
    def share_create(self, *, id: str, ttl_seconds: int | None = None, label: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _share.ShareLink:
        """Let whoever holds a token read one thing, for as long as the calling credential can.

        id: A message, post, file or collection.
        ttl_seconds: How long it lasts. It ends no later than the credential that asks. Default:
            86400.
        label: Whom it is for.
        """

    @_operation("share.read")
    def share_read(self, *, token: str, limit: int | None = None, cursor: str | None = None,
            item: str | None = None, offset: int | None = None) -> _share.SharedContent:
        """Read what a share link shows. Send it with no other proof.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        token: The link's secret.
        item: Read this one of its `items`.
        offset: The byte of a file at which to start. Default: 0.
        """

    @_operation("space.backlog")
    def space_backlog(self, *, limit: int | None = None,
            cursor: str | None = None) -> _space.BacklogPage:
        """Count what each consumer of the space has not processed.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("space.jobs")
    def space_jobs(self, *, limit: int | None = None,
            cursor: str | None = None) -> _space.MemberJobPage:
        """List every member's tool jobs.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("space.traffic")
    def space_traffic(self, *, minutes: int | None = None,
            buckets: int | None = None) -> _space.Traffic:
        """Count the space's messages, posts, revisions and backlog over time.

        minutes: The length of a bucket. Default: 1.
        buckets: How many, ending with the present one. Default: 60.
        """

    @_operation("space.usage")
    def space_usage(self) -> _usage.Usage:
        """Add up what the space stores, by kind, subject and place. It reads the whole space."""

    @_operation("space.webhooks")
    def space_webhooks(self, *, limit: int | None = None, cursor: str | None = None,
            failing: bool | None = None) -> _space.WebhookHealthPage:
        """List every member's webhooks.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        failing: Only those that go on, and whose last try failed. Default: False.
        """

    @_operation("task.changes")
    def task_changes(self, *, limit: int | None = None, cursor: str | None = None,
            wait: float | None = None) -> _task.TaskPage:
        """List the same tasks in the order of their last change. The cursor gives later changes.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        wait: Seconds to wait if nothing has changed. Default: 0.
        """

    @_operation("task.claim")
    def task_claim(self, *, id: str | None = None, seconds: int | None = None,
            wait: float | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _task.ClaimedTasks:
        """Take the best ready task that is offered to the caller: by priority, then due time,
        then age. If the claim lapses, the task goes to the next worker.

        id: Only this task.
        seconds: How long it is yours after each update. Default: 900.
        wait: Seconds to wait for one. Default: 0.
        """

    @_operation("task.create")
    def task_create(self, *, title: str | None = None, to: list[str] | None = None,
            body: str | None = None, after: list[str] | None = None, priority: int | None = None,
            start_at: str | None = None, due_at: str | None = None,
            attachments: list[str] | None = None, tasks: list[TaskPlannedTaskDict] | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _task.CreatedTasks:
        """Offer a task, or a whole plan of them, to subjects and groups. It needs `title` and
        `to`. Its maker is told when it is done, fails, needs input or is overdue.

        title: What is to be done.
        to: Handles or groups.
        body: The details.
        after: Tasks that must be done first.
        priority: Higher goes first. By default 0.
        start_at: Not before this time, or span such as 10m.
        due_at: When its maker hears that it is overdue.
        attachments: Files, by id or path.
        tasks: A whole plan. Fields beside it are its defaults.
        """

    @_operation("task.get")
    def task_get(self, *, id: str) -> _task.Task:
        """Read a task.

        id: The task.
        """

    @_operation("task.list")
    def task_list(self, *, limit: int | None = None, cursor: str | None = None,
            state: t.Literal["waiting", "ready", "working", "needs_input", "done", "failed",
            "cancelled"] | None = None, open: bool | None = None, overdue: bool | None = None,
            assignee: str | None = None, maker: str | None = None,
            newest_first: bool | None = None) -> _task.TaskPage:
        """List the board, oldest first: the tasks that the caller made or may take, and those
        directly before them. An owner sees all.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        state: Only tasks in this state.
        open: Only tasks that are neither done nor cancelled. Default: False.
        overdue: Only tasks that were not ended when they were due. Default: False.
        assignee: Only those that it holds or ended.
        maker: Only those that this subject made.
        newest_first: Page from the newest task back. Default: False.
        """

    @_operation("task.update")
    def task_update(self, *, id: str, title: str | None = None, to: list[str] | None = None,
            body: str | None = None, after: list[str] | None = None, priority: int | None = None,
            start_at: str | None = None, due_at: str | None = None,
            attachments: list[str] | None = None, state: t.Literal["done", "failed",
            "needs_input", "ready", "working", "cancelled"] | None = None,
            note: str | None = None, attempt: int | None = None, seconds: int | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _task.Task:
        """Add a note to a task or change it. Its holder ends it or gives it back, and renews the
        claim with any update. Its maker or an owner edits, cancels, takes back or reopens it.
        Beside `note`, attachments are the note's.

        title: What is to be done.
        to: Handles or groups.
        body: The details.
        after: Tasks that must be done first.
        priority: Higher goes first. By default 0.
        start_at: Not before this time, or span such as 10m.
        due_at: When its maker hears that it is overdue.
        attachments: Files, by id or path.
        id: The task, or better its `claim`.
        state: `ready` gives it back or reopens it.
        note: Progress, a question or the result.
        attempt: From the claim. The update is refused if that claim has ended. A maker gives the
            one that it saw, 0 if none, so that its change does not hit a later claim.
        seconds: How long the claim lasts from now.
        """

    @_operation("tool.get")
    def tool_get(self, *, id: str) -> _tool.Tool:
        """Describe a tool that the caller may run.

        id: The tool's name, path or id.
        """

    @_operation("tool.list")
    def tool_list(self, *, limit: int | None = None,
            cursor: str | None = None) -> _tool.ToolPage:
        """List the tools that the caller may run.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("tool.run")
    def tool_run(self, *, id: str, arguments: dict[str, t.Any], revision: str | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _tool.AcceptedJob:
        """Queue a call to a tool. `job.get` tells how it ended.

        id: The tool's name, path or id.
        arguments: They must fit the tool's `input_schema`.
        revision: Run only if the tool is still at this revision.
        """

    @_operation("transfer.cancel")
    def transfer_cancel(self, *, transfer_id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _transfer.CancelledTransfer:
        """End a transfer that is not sealed, and let its parts go.

        transfer_id: From `transfer.open`.
        """

    @_operation("transfer.open")
    def transfer_open(self, *, direction: t.Literal["upload", "download"],
            target: TransferTargetDict | None = None, name: str | None = None,
            size: int | None = None, digest: str | None = None, media_type: str | None = None,
            requested_part_bytes: int | None = None, max_request_bytes: int | None = None,
            max_response_bytes: int | None = None, max_path_bytes: int | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _transfer.OpenedTransfer:
        """Start an upload or a download.

        direction: Which way the bytes go.
        target: The file to download. For an upload, a `files` folder, topic or collection; by
            default the caller's own `files`.
        name: What to call the uploaded file.
        size: The size in bytes, if it is known.
        digest: The digest of the whole, if it is known.
        media_type: By default it follows the name.
        requested_part_bytes: The largest part wanted.
        max_request_bytes: The caller's request limit.
        max_response_bytes: The caller's answer limit.
        max_path_bytes: The caller's URL limit, if it sends parts in URLs.
        """

    @_operation("transfer.part_get")
    def transfer_part_get(self, *, transfer_id: str, offset: int,
            length: int) -> _transfer.FetchedPart:
        """Read one part of a download.

        transfer_id: From `transfer.open`.
        offset: The part's first byte.
        length: The most bytes to return.
        """

    @_operation("transfer.part_put")
    def transfer_part_put(self, *, transfer_id: str, offset: int, data: str, digest: str,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _transfer.StoredPart:
        """Store one part of an upload. Parts come in any order, and a repeat is harmless.

        transfer_id: From `transfer.open`.
        offset: The part's first byte.
        data: The part in base64.
        digest: The digest of the part.
        """

    @_operation("transfer.seal")
    def transfer_seal(self, *, transfer_id: str, final_size: int, final_digest: str,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _transfer.SealedTransfer:
        """Check an upload's gaps, size and digest, and publish it as a file. A repeat gives that
        file.

        transfer_id: From `transfer.open`.
        final_size: The size of the whole in bytes.
        final_digest: The digest of the whole.
        """

    @_operation("transfer.status")
    def transfer_status(self, *, transfer_id: str, cursor: str | None = None,
            limit: int | None = None) -> _transfer.TransferStatus:
        """Tell where a transfer stands, and which ranges an upload still lacks.

        transfer_id: From `transfer.open`.
        cursor: List ranges from this offset, in decimal.
        limit: The most ranges to return. Default: 50.
        """

    @_operation("webhook.list")
    def webhook_list(self, *, limit: int | None = None,
            cursor: str | None = None) -> _webhook.WebhookPage:
        """List the caller's webhooks.

        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("webhook.log")
    def webhook_log(self, *, id: str, limit: int | None = None,
            cursor: str | None = None) -> _webhook.WebhookAttemptPage:
        """Read a webhook's latest attempts. An owner may read any member's.

        id: The webhook.
        limit: The most items to return. Default: 50.
        cursor: Continue after the page that returned this.
        """

    @_operation("webhook.renew")
    def webhook_renew(self, *, id: str, ttl_seconds: int | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _webhook.Webhook:
        """Extend a webhook, move it to the calling credential, and retry at once what is
        waiting.

        id: The webhook.
        ttl_seconds: How long it lasts from now, but never beyond the caller's credential. By
            default 7 days for events, and without end for the other formats.
        """

    @_operation("webhook.rotate")
    def webhook_rotate(self, *, id: str, overlap_seconds: int | None = None,
            request_id: str | None = None,
            expected_generations: Generations | None = None) -> _webhook.WebhookWithSecret:
        """Give a webhook a new secret. For a while, deliveries are signed with both.

        id: The webhook.
        overlap_seconds: How long the old secret still signs beside the new. Default: 86400.
        """

    @_operation("webhook.stop")
    def webhook_stop(self, *, id: str, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _webhook.Webhook:
        """End a webhook for good. An owner may end any member's, and that member is told.

        id: The webhook.
        """

    @_operation("webhook.subscribe")
    def webhook_subscribe(self, *, url: str, consumer: str | None = None,
            ttl_seconds: int | None = None, from_start: bool | None = None,
            format: t.Literal["events", "text", "slack"] | None = None,
            include_text: bool | None = None, request_id: str | None = None,
            expected_generations: Generations | None = None) -> _webhook.WebhookWithSecret:
        """Have a consumer's new items announced to a URL, once it has answered a challenge.

        consumer: Which of the caller's readers. Default: 'default'.
        ttl_seconds: How long it lasts from now, but never beyond the caller's credential. By
            default 7 days for events, and without end for the other formats.
        url: The receiver: HTTPS, at a public address.
        from_start: Also announce the consumer's earlier items. Default: False.
        format: `text` and `slack` announce only pending items and need no challenge, but the
            operator must have allowed the URL's origin. Default: 'events'.
        include_text: With `text` or `slack`: add the title, options and start of the text.
            Default: False.
        """
