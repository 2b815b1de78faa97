"""Judges a history. Every write was retried until it had an answer, so none is in doubt."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise

from tests.chaos.history import History, Scheduled, Send

Finding = tuple[str, str]  # the promise, and what breaks it

LOST, DOUBLED = "none lost", "none doubled"
ORDER, WHOLE = "one order for all readers", "every attachment whole"
ANSWERS = "no error but retryable ones"
HOLDER, EARLY = "one holder of a task at a time", "nothing before its time or its dependencies"
PROMISES = (LOST, DOUBLED, ORDER, WHOLE, HOLDER, EARLY, ANSWERS)


def _same(what: str, told: Iterable[Hashable], found: Iterable[Hashable]) -> Iterator[Finding]:
    due, there = Counter(told), Counter(found)
    for each in due - there:
        yield LOST, f"{what} lacks {each}"
    for each in there - due:
        yield DOUBLED, f"{what} has a surplus {each}"


def _mail(history: History) -> Iterator[Finding]:
    due = defaultdict(list)
    sent: list[Send | Scheduled] = [*history.sends]
    for each in sent + [s for s in history.scheduled if not s.withdrawn]:
        for reader in each.to:
            due[reader].append(each.mail)
    erased = {s.mail._replace(body=""): s.mail for s in history.scheduled if s.erased}
    for reader in sorted(due.keys() | history.inboxes.keys()):
        inbox, tailed = history.inboxes.get(reader, []), history.tailed.get(reader, [])
        for what, mails in ((f"the inbox of {reader}", inbox), (f"what {reader} read", tailed)):
            yield from _same(what, due[reader], [erased.get(mail, mail) for mail in mails])
            for before, after in pairwise(mails):
                if before.seq >= after.seq:
                    yield ORDER, f"{what} has {before.seq} before {after.seq}"


def _order(history: History) -> Iterator[Finding]:
    """Numbers are one order only if no two share one, and none overtakes an earlier answer."""
    sends = sorted(history.sends, key=lambda send: send.mail.seq)
    for before, after in pairwise(sends):
        if before.mail.seq == after.mail.seq:
            yield ORDER, f"two messages have the number {after.mail.seq}"
    latest_start = -math.inf
    for send in sends:
        if send.answered < latest_start:
            yield ORDER, f"{send.mail.seq} was answered before a lower number was even sent"
        latest_start = max(latest_start, send.began)


def _files(history: History) -> Iterator[Finding]:
    yield from _same("the list of files", history.uploads.keys(), history.files.keys())
    for file, digest in history.uploads.items():
        if history.files.get(file) != digest:
            yield WHOLE, f"{file} does not download as it was uploaded"
    for mail, to, *_ in history.sends:
        for reader in to:
            if history.attachments.get((reader, mail.id), ()) != mail.digests:
                yield WHOLE, f"{reader} does not get the attachments of {mail.id} as they were sent"


def _memory(history: History) -> Iterator[Finding]:
    for name in sorted({publish.collection for publish in history.publishes} | {*history.notes}):
        mine = [publish for publish in history.publishes if publish.collection == name]
        won = sorted((p for p in mine if p.revision is not None), key=lambda p: p.expected)
        for expected, count in Counter(p.expected for p in won).items():
            if count > 1:
                yield DOUBLED, f"{count} publishes won over revision {expected} of {name}"
        if [p.revision for p in won] != [p.expected + 1 for p in won]:
            yield ORDER, f"a publish to {name} did not follow the revision that it expected"
        for expected in {p.expected for p in mine} - {p.expected for p in won}:
            yield ANSWERS, f"every publish over revision {expected} of {name} was told it lost"
        told = [(p.revision, p.text) for p in won]
        yield from _same(f"the history of {name}", told, history.notes.get(name, ()))
        items = {p.path: p.text for p in won}
        yield from _same(name, items.items(), history.items.get(name, {}).items())


def _schedule(history: History) -> Iterator[Finding]:
    for mail, _, due, *_ in history.scheduled:
        if history.first_read.get(mail.id, math.inf) < due:
            yield EARLY, f"{mail.id} was read before its time"


def _claims(history: History) -> Iterator[Finding]:
    """No worker renews a claim or gives it back, so only a lapse hands a task on."""
    for before, after in pairwise(sorted(history.claims)):
        overlaps = before.attempt == after.attempt or after.at < before.expires_at
        if before.task == after.task and overlaps:
            yield HOLDER, f"{after} overlaps {before}"
    ends = {(claim.task, claim.attempt): claim.expires_at for claim in history.claims}
    for task, attempt, at in history.finishes:
        if at >= ends[task, attempt]:
            yield HOLDER, f"attempt {attempt} finished {task} after its claim had lapsed"
    done = {finish.task: finish.at for finish in history.finishes}
    for claim in history.claims:
        for needed in history.tasks.get(claim.task, ()):
            if needed not in done or claim.at < done[needed]:
                yield EARLY, f"{claim.task} was claimed before {needed} was done"


def _tasks(history: History) -> Iterator[Finding]:
    made = history.tasks.keys()
    yield from _same("what workers finished", made, (each.task for each in history.finishes))
    yield from _same("what their maker heard", made, history.heard_done)
    ends = [(task, ("done", n, (f"attempt {n}",))) for task, n, _ in history.finishes]
    yield from _same("the board", ends, history.board.items())


def check(history: History) -> list[Finding]:
    return [
        *_mail(history),
        *_order(history),
        *_same("what is processed", history.acked, history.processed),
        *_same("the list of receipts", history.acked, history.receipts),
        *_files(history),
        *_memory(history),
        *_schedule(history),
        *_claims(history),
        *_tasks(history),
        *((ANSWERS, answer) for answer in history.wrong_answers),
    ]
