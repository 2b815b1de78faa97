"""What a model is shown of each record: only what it needs for its next step.

Any record loses its nulls and empty lists, and a subject becomes its handle. Those that agents
meet often lose more, by the rules below. A field that no rule names is shown.
"""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from itertools import pairwise
from typing import Any

from restante.schema.core.models import Subject
from restante.schema.core.registry import AnyOperation
from restante.schema.operations.browse.discovery import Resource
from restante.schema.operations.files import file
from restante.schema.operations.identity import whoami
from restante.schema.operations.leases.lease import RELEASE, Lease, LeasePage
from restante.schema.operations.mail import claims, inbox, message, terms
from restante.schema.operations.memory import collections, revisions
from restante.schema.operations.search.lexical import SearchHit, SearchPage
from restante.schema.operations.search.query import Passage, PassagePage
from restante.schema.operations.tasks import notice, task
from restante.schema.operations.topics.content import Post
from restante.schema.operations.topics.posts import WrittenPost

_NAMED_RECIPIENTS = 3
_CURSOR_COPIES = ("next", "next_requires_auth", "pageInfo")
_MINUTE, _SECOND = len("2027-01-31T23:59"), len("2027-01-31T23:59:59")


class Brief(dict[str, Any]):
    """The fields of `record` that are shown. A plain dict is a user's own JSON object."""

    def __init__(self, record: Any, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.record = record

    def drop(self, *names: str) -> None:
        for name in names:
            self.pop(name, None)

    def keep(self, *names: str) -> None:
        self.drop(*self.keys() - set(names))

    def drop_usual(self, **usual: Any) -> None:
        self.drop(*(name for name, value in usual.items() if self.get(name) == value))

    def date(self, moment: str) -> None:
        """One time, to the minute, stands for all those that tell an item's age."""
        self.drop("created_at", "modified_at", "dated_at")
        self["at"] = f"{moment[:_MINUTE]}Z"


@dataclass(frozen=True)
class Request:
    operation: AnyOperation
    arguments: dict[str, Any]
    subject: str | None
    data: Any

    def is_about(self, shown: Brief) -> bool:
        """Whether the record is the result itself, and not one of a list or a part of another."""
        return shown.record is self.data


Rule = Callable[[Brief, Request], None]
_RULES: dict[type, Rule] = {}


def _rule(*types: type) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(types, rule))
        return rule

    return register


def brief(value: Any, request: Request) -> Any:
    if isinstance(value, list):
        return [brief(item, request) for item in value]
    if isinstance(value, Subject):
        return value.handle
    if not is_dataclass(value):
        return value
    shown, fields = Brief(value, {}), vars(value)
    for name, field in fields.items():
        if isinstance(field, str):
            shown[name] = f"{field[:_SECOND]}Z" if name.endswith("_at") else field
        elif field is not None and (field != [] or name == "items" or len(fields) == 1):
            shown[name] = brief(field, request)
    shown.drop(*_CURSOR_COPIES)
    if rule := _RULES.get(type(value)):
        rule(shown, request)
    return shown


def _within_space(path: str) -> str:
    """`/main/@bob/memory/notes` as `@bob/memory/notes`, which means the same to a member."""
    rest = path.split("/", 2)[-1]
    return rest if rest.startswith("@") else path


@_rule(task.TaskPage, message.MessagePage, LeasePage, file.FilePage)
@_rule(collections.CollectionPage, collections.MemoryRevisionPage, collections.MemoryChangePage)
def _page(shown: Brief, request: Request) -> None:
    if not shown["has_more"] and request.operation is not task.CHANGES:
        shown.drop("cursor")
    if request.operation is message.THREAD:
        oldest_first = sorted(shown["items"], key=lambda item: item.record.seq)
        for earlier, item in pairwise(oldest_first):
            item.drop_usual(reply_to=earlier["id"])


@_rule(message.Message)
def _message(shown: Brief, request: Request) -> None:
    sent = shown.record
    shown.drop("seq", "path", "revision", "thread")  # any message's id names its thread
    shown.drop_usual(state="delivered")
    shown.date(sent.created_at)
    if sent.state == "delivered":
        shown.drop("deliver_at")
    if [each.id for each in sent.to] == [request.subject]:
        shown.drop("to")
    if request.is_about(shown):
        return
    if len(sent.to) > _NAMED_RECIPIENTS:
        shown["recipients"] = len(shown.pop("to"))
    if sent.choice:
        shown.drop_usual(body="")
    if not sent.to and request.operation is message.THREAD:  # every note answers its task
        shown.drop("reply_to")


@_rule(message.SentMessage)
def _sent(shown: Brief, request: Request) -> None:
    shown.drop("thread", "seq")


@_rule(terms.Answer)
def _answer(shown: Brief, request: Request) -> None:
    shown.date(shown.record.at)


@_rule(message.RecipientStage)
def _recipient_stage(shown: Brief, request: Request) -> None:
    shown.drop_usual(parked=False)


@_rule(inbox.InboxPage)
def _inbox_page(shown: Brief, request: Request) -> None:
    asked = request.arguments
    if asked.get("pending") and not (shown["items"] or shown["has_more"] or "cursor" in asked):
        shown.drop("cursor")


@_rule(inbox.InboxItem)
def _inbox_item(shown: Brief, request: Request) -> None:
    shown.drop("seq")
    shown.drop_usual(stage="none")
    if shown["type"] in shown:
        shown.drop("type")
    if shown.get("stage") == "processed":  # there is nothing left to acknowledge
        shown.drop("item_id")


@_rule(inbox.Receipt, inbox.ItemHeader, notice.TaskNotice)
def _news(shown: Brief, request: Request) -> None:
    shown.drop("thread")
    shown.drop_usual(consumer=inbox.DEFAULT_CONSUMER, parked=False, state=shown.get("event"))
    shown.date(shown.record.created_at)


@_rule(inbox.Acknowledgement)
def _acknowledgement(shown: Brief, request: Request) -> None:
    shown["acknowledged"] = len(shown.pop("items")) + shown.pop("swept")
    shown.drop_usual(has_more=False)


@_rule(claims.ClaimedItem)
def _claimed_item(shown: Brief, request: Request) -> None:
    shown.drop("expires_at")  # the caller chose how long it lasts
    shown.drop_usual(attempt=1)
    shown.update(shown.pop("item"))  # the same form as in the inbox


@_rule(task.Task)
def _task(shown: Brief, request: Request) -> None:
    found = shown.record
    shown.drop("claim", "thread", "created_at", "modified_at")
    shown.drop_usual(priority=0, overdue=False, body="")
    if found.attempt <= 1:
        shown.drop("attempt")
    if found.claim and found.assignee and found.assignee.id == request.subject:
        shown["id"] = found.claim  # it names the task too, and fences the updates
    if request.operation is task.UPDATE:
        shown.keep("id", "state", "blocked_by")
        if shown["id"] in (found.id, request.arguments.get("id")):
            shown.drop("id")
    elif request.operation is task.CLAIM:
        shown.drop("state", "to", "assignee", "expires_at", "start_at")
    elif not request.is_about(shown):
        shown.drop("body", "attachments", "after", "expires_at")
        if found.assignee:
            shown.drop("to")
        if found.state != "waiting":
            shown.drop("start_at")


@_rule(task.CreatedTask)
def _created_task(shown: Brief, request: Request) -> None:
    shown.drop("thread")


@_rule(task.CreatedTasks)
def _created_tasks(shown: Brief, request: Request) -> None:
    shown.drop("thread", *(("id", "state") if request.arguments.get("tasks") else ("items",)))


@_rule(Lease)
def _lease(shown: Brief, request: Request) -> None:
    shown.drop_usual(mode="exclusive")
    if request.operation.writes:
        shown.drop("holder", "reason", "task")
    if request.operation is RELEASE:
        shown.keep("expires_at")


@_rule(file.File)
def _file(shown: Brief, request: Request) -> None:
    if request.operation is not file.GET:
        shown.drop("path", "digest", "media_type", "revision", "created_at")


@_rule(Post)
def _post(shown: Brief, request: Request) -> None:
    post = shown.record
    shown.drop("seq", "path", "name", "thread")
    shown["topic"] = post.path.rpartition("/")[0]
    shown.drop_usual(latest=True, state="active", revised_by=post.author.handle)
    shown.date(post.created_at)
    if not request.is_about(shown):
        shown.drop("revision", "generation", "digest", *(["topic"] if post.reply_to else []))


@_rule(WrittenPost)
def _written_post(shown: Brief, request: Request) -> None:
    shown.drop("path")


@_rule(Resource)
def _resource(shown: Brief, request: Request) -> None:
    if not request.is_about(shown) or request.arguments.get("fields"):
        return
    shown.drop("name", "stable_path", "revision_path", "revision_created_at", "parent", "owner")
    shown.drop("thread", "digest", *(["size"] if "content" in shown else []))
    shown.drop_usual(state="active")
    if handle := shown.pop("author_handle", None):
        shown["author"] = handle
    if shown.get("type") == "post":
        shown["topic"] = shown.pop("path", "").rpartition("/")[0]
    if shown.get("type") == "file":  # it never changes, so no write is guarded by these
        shown.drop("path", "revision", "generation", "visibility")
    if moment := shown.record.modified_at:
        shown.date(moment)


@_rule(collections.Collection)
def _collection(shown: Brief, request: Request) -> None:
    shown["path"] = _within_space(shown["path"])
    shown.drop("id", "name", "owner")  # the path tells them, or stands for them
    shown.date(shown.record.modified_at)
    if not request.is_about(shown):
        shown.drop("revision_id")


@_rule(collections.MemoryRevision)
def _memory_revision(shown: Brief, request: Request) -> None:
    shown["path"] = _within_space(shown["path"])
    shown.drop("id", "collection", "item_count", "size")
    shown.drop_usual(added=0, modified=0, deleted=0)
    shown.date(shown.record.created_at)
    if request.operation is collections.HISTORY:
        shown.drop("path")


@_rule(collections.MemoryItemPage)
def _memory_page(shown: Brief, request: Request) -> None:
    shown.drop("collection")
    if "since" not in request.arguments:
        shown.drop("revision_id")
    _page(shown, request)


@_rule(collections.MemoryItem)
def _memory_item(shown: Brief, request: Request) -> None:
    item = shown.record
    shown.drop("revision")
    shown.drop_usual(deleted=False)
    if item.text is not None and item.text_offset is None:
        shown.drop("size")
    if item.text is None and item.file is None:  # a note is read before it is overwritten
        shown.drop("digest")
    elif item.digest:
        shown["digest"] = item.digest[: revisions.SHORT_DIGEST]


@_rule(collections.MemoryChange)
def _memory_change(shown: Brief, request: Request) -> None:
    shown.drop("old_digest", "new_digest")


@_rule(revisions.Publication, revisions.MemoryEdits)
def _publication(shown: Brief, request: Request) -> None:
    shown.drop("collection", "revision_id")
    shown.drop_usual(changed=True)


@_rule(revisions.EditedItem)
def _edited_item(shown: Brief, request: Request) -> None:
    shown.drop("size")
    if "digest" in shown:
        shown["digest"] = shown["digest"][: revisions.SHORT_DIGEST]


@_rule(Passage)
def _passage(shown: Brief, request: Request) -> None:
    hit = shown.record
    if hit.type == "memory":  # its path is shorter than its id, and names the collection
        shown["id"] = _within_space(hit.path)
    shown.drop("path", "score")
    shown.drop_usual(offset=0)
    shown.date(hit.dated_at or hit.modified_at)


@_rule(SearchHit)
def _search_hit(shown: Brief, request: Request) -> None:
    hit = shown.record
    if request.arguments.get("fields"):
        return
    if hit.type == "memory" and hit.path:
        shown["id"] = _within_space(hit.path)
    shown.drop("ref", "revision", "path", "owner", "score")
    if hit.type == "memory" or hit.id in shown.get("name", ""):
        shown.drop("name")
    if hit.modified_at:
        shown.date(hit.modified_at)


@_rule(PassagePage, SearchPage)
def _hits(shown: Brief, request: Request) -> None:
    shown.drop_usual(index_behind=0, cut_short=False)


@_rule(whoami.Identity)
def _identity(shown: Brief, request: Request) -> None:
    shown.drop("subject", "credential_id", "limits", "capabilities", "grants")
    shown.drop_usual(role="member", paused=False, ceiling={}, consumers=[inbox.DEFAULT_CONSUMER])
    if cut := [name for name in shown.pop("shortened", ()) if name != "grants"]:
        shown["shortened"] = cut


@_rule(whoami.Ceiling)
def _ceiling(shown: Brief, request: Request) -> None:
    """An empty list allows nothing, where a missing one allows all."""
    shown.update((name, []) for name, bound in vars(shown.record).items() if bound == [])


@_rule(whoami.HeldTask)
def _held_task(shown: Brief, request: Request) -> None:
    shown["id"] = shown.pop("claim")


@_rule(whoami.HeldItem)
def _held_item(shown: Brief, request: Request) -> None:
    shown.drop_usual(consumer=inbox.DEFAULT_CONSUMER)
