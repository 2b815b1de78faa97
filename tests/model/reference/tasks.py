"""Tasks: one holder at a time, none before its dependencies, and done at most once."""

from datetime import UTC, datetime, timedelta

from tests.model.reference.judge import reads, without, writes
from tests.model.reference.state import Task, subjects
from tests.model.reference.timed import moment
from tests.model.reference.verdicts import Refusal, expect, expect_fields

LAPSES = 5
HELD, OFFERED = ("working", "needs_input"), ("waiting", "ready")
ENDED = ("done", "failed", "cancelled")
_UNDONE = (*OFFERED, *HELD, "failed", "cancelled")
# The states from which a maker or an owner may ask for each.
_MANAGED = {
    "done": ("ready", "failed"),
    "failed": OFFERED,
    "needs_input": (),
    "working": ("needs_input",),
    "ready": _UNDONE,
    "cancelled": _UNDONE,
}
_NEVER = datetime.max.replace(tzinfo=UTC)


def _blockers(task):
    return [before for before in task.after if before.state != "done"]


def _waits_for(task, other):
    return task is other or any(_waits_for(before, other) for before in _blockers(task))


def _manages(actor, task):
    return actor is task.maker or actor.owns_space


def _shown(task):
    return {
        "id": task.id,
        "state": task.state,
        "assignee": task.assignee and {"id": task.assignee.id},
        "attempt": len(task.claims),
        "claim": task.claims[-1] if task.state in HELD else None,
        "expires_at": task.expires_at,
        "overdue": task.overdue,
        "body": task.texts[0],
        "note": task.texts[-1] if task.texts[1:] else None,
    }


def _check(task, shown, claim):
    expect_fields("tasks", _shown(task), shown, claim)
    same = sorted(shown["blocked_by"]) == sorted(before.id for before in _blockers(task))
    expect("tasks", same, "only `done` frees the tasks after it", shown)


def _tell(actors, event, task, but=None):
    for actor in set(actors) - {but, None}:
        actor.news.append((event, task))


def _offer(task, now, by=None):
    """Held by nobody, and ready unless something holds it up."""
    was, waits = task.state, _blockers(task) or (task.start_at and now < task.start_at)
    task.state, task.assignee = "waiting" if waits else "ready", None
    if task.state == "ready" != was:
        _tell(subjects(task.to), "ready", task, but=by)


def _end_claim(task, now):
    for lease in task.leases:
        lease.expires_at = min(lease.expires_at, now)
    task.leases, task.expires_at = [], None


def _queue_last(world, task):
    task.turn = 1 + max(each.turn for each in world.all(Task))


def _put_after(actor, task, earlier):
    task.after = earlier
    for before in earlier:
        if _manages(actor, before):
            before.readers |= {task.maker, *task.to}


def follow_the_clock(world):
    """Time acts on a task at once, whether or not a server's timer has run."""
    now = world.clock()
    for task in [each for each in world.all(Task) if each.state not in ENDED]:
        if not task.overdue and (task.due_at or _NEVER) <= now:
            task.overdue = True
            _tell([task.maker], "overdue", task)
        if task.state == "working" and task.expires_at <= now:
            task.lapses += 1
            _end_claim(task, now)
            if task.lapses == LAPSES:
                task.state = "failed"
                _tell([task.maker, task.assignee], "failed", task)
            else:
                _tell([task.assignee], "lapsed", task)
                _offer(task, now)
        elif task.state == "waiting":
            _offer(task, now)


@writes("task.create")
def create(context, tasks, to):
    maker, takers, planned = context.actor, set(map(context.addressee, to)), {}
    for each in tasks:
        due_at, start_at = (moment(context, each.get(name)) for name in ("due_at", "start_at"))
        fields = [each["body"]], each.get("priority", 0), due_at, start_at
        planned[each["key"]] = Task(None, maker, takers, {maker, *takers}, *fields)
    for each, task in zip(tasks, planned.values(), strict=True):
        task.after = [planned.get(name) or context.resource(name) for name in each.get("after", ())]
        if any(_waits_for(before, task) for before in task.after):
            raise Refusal("tasks", "dependency_cycle")
    made = (yield)["items"]
    for task, shown in zip(planned.values(), made, strict=True):
        expect("P02", shown["id"] not in context.world.resources, "a new task has a new id", shown)
        task.id, context.world.resources[shown["id"]] = shown["id"], task
        _queue_last(context.world, task)
        _put_after(maker, task, task.after)
        _offer(task, context.now, maker)
        expect_fields("tasks", {"state": task.state}, shown, "it waits for what comes before it")


@writes("task.claim", idle={"items": []})
def claim(context, seconds, id=None):
    tasks = [context.resource(id)] if id else context.world.all(Task)
    offered = [task for task in tasks if context.actor in subjects(task.to)]
    if id and not offered:
        raise Refusal("tasks", "permission_denied")
    ready = [task for task in offered if task.state == "ready"]
    best = sorted(ready, key=lambda task: (-task.priority, task.due_at or _NEVER, task.turn))[:1]
    shown = (yield)["items"]
    expected = [{"id": task.id} for task in best]
    expect_fields("tasks", expected, shown, "a claim takes the best task that is ready")
    for task, each in zip(best, shown, strict=True):
        context.resource(task.id)  # a replay shows it again
        expect("tasks", each["claim"] not in task.claims, "each claim has its own id", each)
        task.claims.append(each["claim"])
        task.state, task.assignee, task.seconds = "working", context.actor, seconds
        task.expires_at = context.now + timedelta(seconds=seconds)
        _check(task, each, "a claimed task is its worker's")


def _not_held(task):
    return Refusal("tasks", "claim_lapsed" if task.claims else "permission_denied")


def _holds(actor, task):
    return task.state in HELD and task.assignee is actor


def held_task(context, id):
    task = context.resource(id)
    if not _holds(context.actor, task):
        raise _not_held(task)
    return task


def _admit(actor, task, state, edits, fence):
    """Refuses what is not the caller's to ask now. `fence` is the attempt that it names."""
    manages, not_held = _manages(actor, task), _not_held(task).code
    if fence not in (None, len(task.claims)):
        raise _not_held(task)
    if task.state == "done" and (state or edits):
        raise Refusal("tasks", "invalid_transition", not_held, "permission_denied")
    if edits and task.state in HELD and state != "ready":
        raise Refusal("tasks", "invalid_transition", not_held, "permission_denied")
    if _holds(actor, task):
        if state == "cancelled" and not manages:
            raise Refusal("tasks", "permission_denied")
        return
    if manages:
        as_holder = fence and state in ("done", "failed", "needs_input")
    else:  # a worker's note may be meant to renew a claim that has ended
        as_holder = fence or (task.claims and actor in subjects(task.to))
    if as_holder and not (task.state == "done" and task.assignee is actor):
        raise _not_held(task)
    if not manages and (state or edits):
        raise Refusal("tasks", not_held, "permission_denied")
    if state and task.state not in _MANAGED[state]:
        raise Refusal("tasks", "invalid_transition", "claim_lapsed")


def _move(context, task, state):
    actor, now, was = context.actor, context.now, task.state
    told = [task.maker, task.assignee if was in HELD else None]
    if state not in HELD:
        _end_claim(task, now)
    if state == "ready":
        if was in ENDED:
            task.lapses = 0
        else:
            _tell(told, "returned", task, but=actor)
        _queue_last(context.world, task)
        _offer(task, now, actor)
        return
    task.state, task.expires_at = state, None
    if state != "working":
        _tell(told, state, task, but=actor)
    for later in context.world.all(Task):
        if later.state == "waiting":
            _offer(later, now)


@writes("task.update", lasting=without("dependencies"))
def update(context, id, state=None, note=None, attempt=None, after=None):
    actor, task = context.actor, context.resource(id.partition(".")[0])
    fence = task.claims.index(id) + 1 if "." in id else attempt
    _admit(actor, task, state, after is not None, fence)
    earlier = task.after if after is None else list(map(context.resource, after))
    unfinished = [before for before in earlier if before.state != "done"]
    if any(_waits_for(before, task) for before in unfinished):
        raise Refusal("tasks", "dependency_cycle")
    if state == "done" and unfinished:
        raise Refusal("tasks", "invalid_transition")
    shown, renews = (yield), _holds(actor, task) or task.state == "needs_input"
    if after is not None:
        _put_after(actor, task, earlier)
        if task.state in OFFERED:
            _offer(task, context.now, actor)
    if state not in (None, task.state) and (state, task.state) != ("ready", "waiting"):
        _move(context, task, state)
    if task.state == "working" and renews:
        task.expires_at = context.now + timedelta(seconds=task.seconds)
    if note:
        task.texts.append(note)
    _check(task, shown, "an update does what was asked, and nothing else")


@reads("task.list")
def board(context, limit):
    tasks, shown = list(filter(context.may_read, context.world.all(Task))), (yield)["items"]
    expected = [{"id": task.id} for task in tasks]
    expect_fields("P01 P04", expected, shown, "the board has each task that its reader may see")
    for task, each in zip(tasks, shown, strict=True):
        _check(task, each, "the board shows each task as it stands")


@reads("message.thread")
def thread(context, id):
    expected = [{"body": text} for text in context.resource(id).texts]
    expect_fields("tasks", expected, (yield)["items"], "a task's readers get its whole thread")


@reads("identity.whoami")
def whoami(context):
    tasks = filter(context.may_read, context.world.all(Task))
    held = [{"claim": task.claims[-1]} for task in tasks if _holds(context.actor, task)]
    expect_fields("tasks", held, (yield)["tasks"], "a restarted worker finds its claims")
