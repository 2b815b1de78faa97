"""All that the reference knows. Ids are the server's, learnt from its answers."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

NOTHING, READ, WRITE, OWN = range(4)
STAGES = ("none", "received", "processed")
PROCESSED = 2


def entity(cls):
    return dataclass(eq=False, repr=False)(cls)


class Ceiling(NamedTuple):
    operations: frozenset | None = None
    consumers: frozenset | None = None
    resources: frozenset | None = None


@entity
class Credential:
    actor: "Actor"
    id: str
    token: str | None = None  # None for a key, and for a token whose delivery was lost
    key: object = None
    ceiling: Ceiling = field(default_factory=Ceiling)
    expires_at: datetime | None = None
    parent: "Credential | None" = None
    revoked: bool = False

    def expired(self, now):
        return self.expires_at is not None and self.expires_at <= now

    def alive(self, now):
        return not self.revoked and not self.expired(now)

    def lineage(self):
        return [self, *self.parent.lineage()] if self.parent else [self]


class Call(NamedTuple):
    credential: Credential
    operation: str
    arguments: dict
    request_id: str = "read"

    def __repr__(self):
        actor = self.credential.actor
        return f"{actor!r} {self.operation} {self.request_id} {str(self.arguments)[:400]}"


class Claim(NamedTuple):
    attempt: int
    expires_at: datetime


@entity
class Consumer:
    actor: "Actor"
    name: str
    filter: dict = field(default_factory=dict)
    disabled: bool = False
    stages: dict = field(default_factory=dict)  # by item
    checkpoints: dict = field(default_factory=dict)  # by scope: a Position
    claims: dict = field(default_factory=dict)  # by item: its latest
    parked: set = field(default_factory=set)

    def attempts(self, item):
        """Parking ends an item's claims, so that anyone can then finish it by its plain id."""
        return self.claims[item].attempt if item in self.claims and item not in self.parked else 0


@entity
class Actor:
    space: str
    handle: str
    id: str
    # The checks read with this one. No rule ends it.
    auditor: Credential | None = None
    credentials: list = field(default_factory=list)
    consumers: dict = field(default_factory=dict)
    inbox: list = field(default_factory=list)  # in the order of publication
    requests: dict = field(default_factory=dict)  # committed ones, by id
    reservations: dict = field(default_factory=dict)  # by request id
    openings: int = 0  # how often a post that it has yet to ack was opened to it
    owns_space: bool = False
    person: bool = False
    paused: bool = False
    news: list = field(default_factory=list)  # pairs of an event and its task or question

    def __repr__(self):
        return f"/{self.space}/@{self.handle}"


@entity
class Request:
    operation: str
    content: str
    needs: list
    data: dict | None = None  # None while it is only reserved
    envelope: dict | None = None  # as request.status first gave it
    expires_at: datetime | None = None  # of a reservation
    time: datetime | None = None  # only retention notes it
    spent: bool = False  # retention has removed its result


@entity
class Deletion:
    name: str | None  # the one that it had
    remove_at: datetime
    removed: bool = False


@entity
class File:
    id: str | None
    readers: set
    data: bytes
    origin: "File | None" = None  # for an attachment: what its sender named
    deletion: Deletion | None = None

    def access(self, actor):
        return READ if actor in self.readers and not self.deletion else NOTHING


@entity
class Message:
    id: str
    sender: Actor
    to: set
    fields: dict  # as message.get must give them
    attachments: list
    expired: bool = False
    delivered: bool = False  # and it stays in its inboxes if it is withdrawn

    def access(self, actor):
        reached = actor in self.to and self.delivered
        return READ if actor is self.sender or reached else NOTHING


@entity
class Group:
    maker: Actor | None
    members: set


def subjects(names):
    """The actors that these actors and groups stand for now."""
    return {actor for name in names for actor in getattr(name, "members", [name])}


@entity
class Task:
    id: str
    maker: Actor
    to: set  # actors and groups
    readers: set  # the same
    texts: list  # the bodies in its thread
    priority: int
    due_at: datetime | None
    start_at: datetime | None = None
    after: list = field(default_factory=list)
    state: str = "waiting"
    turn: int = 0  # its place among tasks that are otherwise equal
    assignee: Actor | None = None
    claims: list = field(default_factory=list)  # the id of each attempt's
    seconds: int = 0
    expires_at: datetime | None = None
    lapses: int = 0
    overdue: bool = False
    leases: list = field(default_factory=list)  # taken under the present claim

    def access(self, actor):
        oversees = actor.owns_space and actor.space == self.maker.space
        return READ if oversees or actor in subjects(self.readers) else NOTHING


@entity
class Shareable:
    id: str
    owner: Actor
    name: str
    grants: dict = field(default_factory=dict)  # by actor, or "*" for the whole space
    deletion: Deletion | None = None

    def granted(self, actor):
        if actor.space != self.owner.space:
            return NOTHING
        return max(self.grants.get(actor, NOTHING), self.grants.get("*", NOTHING))


@entity
class Collection(Shareable):
    # For each revision, path -> text, bytes (a file) or None (a tombstone).
    revisions: list = field(default_factory=lambda: [{}])
    oldest: int = 0

    @property
    def head(self):
        return len(self.revisions) - 1

    def access(self, actor):
        if self.deletion:
            return NOTHING
        return OWN if actor is self.owner else self.granted(actor)


@entity
class Topic(Shareable):
    parent: "Topic | None" = None
    private: bool = False
    followers: set = field(default_factory=set)

    def lineage(self):
        return [self, *self.parent.lineage()] if self.parent else [self]

    def access(self, actor):
        if any(each.deletion for each in self.lineage()):
            return NOTHING
        at_the_top = OWN if actor.owns_space else WRITE
        in_space = at_the_top if actor.space == self.owner.space else NOTHING
        above = self.parent.access(actor) if self.parent else in_space
        if actor is self.owner and above >= WRITE:
            return OWN
        return max(NOTHING if self.private else above, self.granted(actor))


@entity
class Post:
    id: str
    topic: Topic
    fields: dict  # as content.post_get must give them

    def access(self, actor):
        return min(READ, self.topic.access(actor))


@entity
class Item:
    type: str
    actor: Actor
    resource: Message | Collection | Post
    fields: dict  # as the item's field of that type must give them
    kind: str | None = None
    id: str | None = None
    seq: int | None = None
    thread: str | None = None
    time: datetime | None = None  # only retention notes it
    removed: bool = False

    def __repr__(self):
        return f"<{self.type} by {self.actor.handle} on {self.resource.id}>"


class Position(NamedTuple):
    """What a cursor stands for."""

    consumer: Consumer
    scope: tuple
    view: tuple
    passed: int  # how many items of the actor's inbox
    before: int | None = None  # for a read from the newest back: the last one shown
    skipped: frozenset = frozenset()  # the items passed while they were hidden


@entity
class Upload:
    id: str
    actor: Actor
    size: int
    expires_at: datetime
    parts: dict = field(default_factory=dict)  # by offset
    file: File | None = None


@entity
class Webhook:
    id: str
    url: str
    secret: str
    credential: Credential
    consumer: Consumer
    expires_at: datetime
    passed: int  # how many items of the actor's inbox
    stopped: bool = False
    events: dict = field(default_factory=dict)  # by item: the body of its first attempt


@entity
class Lease:
    id: str
    holder: Actor
    patterns: list
    mode: str
    fence: int
    expires_at: datetime


@entity
class World:
    clock: object
    actors: list = field(default_factory=list)
    resources: dict = field(default_factory=dict)  # by id, oldest first
    uploads: dict = field(default_factory=dict)
    webhooks: dict = field(default_factory=dict)
    leases: dict = field(default_factory=dict)
    cursors: dict = field(default_factory=dict)
    private_keys: dict = field(default_factory=dict)  # by public key
    groups: dict = field(default_factory=dict)  # by space and name
    quotas: dict = field(default_factory=dict)  # by actor or space
    charges: list = field(default_factory=list)  # what the quotas' counters hold
    retention: dict = field(default_factory=dict)  # by space

    def all(self, kind):
        return [each for each in self.resources.values() if isinstance(each, kind)]

    def members(self, space):
        return [actor for actor in self.actors if actor.space == space]

    def add_actor(self, space, handle, id):
        actor = Actor(space, handle, id)
        actor.consumers["default"] = Consumer(actor, "default")
        self.actors.append(actor)
        self.groups.setdefault((space, "all"), Group(None, set())).members.add(actor)
        return actor
