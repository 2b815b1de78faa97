"""What clients were told during a run, and what the service holds after it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class Mail(NamedTuple):
    """A message, as its sender meant it or as a reader got it."""

    seq: int
    id: str
    sender: str
    body: str  # different in every message
    digests: tuple[str, ...] = ()  # of its attachments


class Send(NamedTuple):
    mail: Mail
    to: tuple[str, ...]
    began: float
    answered: float


class Publish(NamedTuple):
    collection: str
    expected: int
    revision: int | None  # None if it was told that it lost
    path: str
    text: str  # different in every publish, and also the revision's note


class Scheduled(NamedTuple):
    mail: Mail  # with the number that it has once it is delivered
    to: tuple[str, ...]
    due: float
    withdrawn: bool  # before its delivery
    erased: bool = False  # withdrawn after it, so a reader got either its text or the stub


class Claim(NamedTuple):
    """Its times are the servers', in a form that sorts."""

    task: str
    attempt: int
    at: str
    expires_at: str


class Finish(NamedTuple):
    task: str
    attempt: int
    at: str


class Stored(NamedTuple):
    """A task after the run."""

    state: str
    attempt: int
    notes: tuple[str, ...]


@dataclass
class History:
    # Told during the run.
    sends: list[Send] = field(default_factory=list)
    uploads: dict[str, str] = field(default_factory=dict)  # file: the digest of what was sent
    publishes: list[Publish] = field(default_factory=list)
    tailed: dict[str, list[Mail]] = field(default_factory=dict)  # by reader, amid the faults
    acked: list[tuple[str, str]] = field(default_factory=list)  # reader, message
    scheduled: list[Scheduled] = field(default_factory=list)
    first_read: dict[str, float] = field(default_factory=dict)  # message: when any reader had it
    tasks: dict[str, tuple[str, ...]] = field(default_factory=dict)  # task: those before it
    claims: list[Claim] = field(default_factory=list)
    finishes: list[Finish] = field(default_factory=list)  # those that were accepted
    answers: Counter[str] = field(default_factory=Counter)  # of every attempt, by code
    wrong_answers: list[str] = field(default_factory=list)
    writes: int = 0  # acknowledged requests, each counted once
    replays: int = 0  # of which this many had committed without their client hearing of it

    # Read back after it.
    inboxes: dict[str, list[Mail]] = field(default_factory=dict)
    processed: list[tuple[str, str]] = field(default_factory=list)  # reader, message
    receipts: list[tuple[str, str]] = field(default_factory=list)  # the same, as senders see it
    files: dict[str, str] = field(default_factory=dict)  # file: the digest of its download
    # By reader and message, the digests of what the reader downloaded.
    attachments: dict[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)
    notes: dict[str, list[tuple[int, str]]] = field(default_factory=dict)  # of each revision
    items: dict[str, dict[str, str]] = field(default_factory=dict)
    board: dict[str, Stored] = field(default_factory=dict)
    heard_done: list[str] = field(default_factory=list)  # the tasks, as their maker's inbox has it
