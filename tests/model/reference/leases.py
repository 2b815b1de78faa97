"""Leases. Overlap is found by trying every path that the rules' patterns can spell."""

import re
from datetime import timedelta
from functools import cache
from itertools import product

from tests.model.reference.judge import reads, without, writes
from tests.model.reference.state import Lease
from tests.model.reference.tasks import held_task
from tests.model.reference.verdicts import Refusal, expect, expect_fields

_NAMES = ("deploy", "src", "db", "a.py", "bb.py", "x.sql")
_PATHS = ["/".join(names) for depth in (1, 2, 3) for names in product(_NAMES, repeat=depth)]
_WILD = {"**/": "(.*/)?", "/**": "(/.*)?", "*": "[^/]*", "?": "[^/]", ".": r"\."}


def _spelt(pattern):
    pattern = pattern.lower().replace("\\", "/")
    may_be_folder = not {"*", "?"} & set(pattern) and not {".", ":"} & set(pattern.split("/")[-1])
    return pattern.rstrip("/") + "/**" * may_be_folder


@cache
def _paths(pattern):
    rule = re.sub(r"\*\*/|/\*\*|[*?.]", lambda wild: _WILD[wild[0]], pattern)
    return {path for path in _PATHS if re.fullmatch(rule, path)}


def _overlap(one, other):
    return one == other or bool(_paths(_spelt(one)) & _paths(_spelt(other)))


def _live(context):
    """Oldest first."""
    context.home()
    return [
        lease
        for lease in context.world.leases.values()
        if lease.holder.space == context.actor.space and context.now < lease.expires_at
    ]


def _covers(lease, patterns):
    return any(_overlap(*pair) for pair in product(lease.patterns, patterns))


def _shown(lease):
    return {
        "id": lease.id,
        "holder": {"id": lease.holder.id},
        "mode": lease.mode,
        "fence": lease.fence,
        "expires_at": lease.expires_at,
    }


@writes("lease.acquire", lasting=without("task"))
def acquire(context, patterns, mode, seconds, task=None):
    task = task and held_task(context, task)
    rivals = [e for e in _live(context) if "exclusive" in (mode, e.mode) and _covers(e, patterns)]
    if rivals:
        holders = {lease.holder.id for lease in rivals}
        facts = {"holder": {"id": holders.pop()}} if len(holders) == 1 else {}
        raise Refusal("leases", "lease_conflict", facts=facts)
    shown, leases = (yield), context.world.leases
    fences = [e.fence for e in leases.values() if e.holder.space == context.actor.space]
    higher = all(fence < shown["fence"] for fence in fences)
    expect("leases", higher, "a fence is higher than every earlier one", fences, shown)
    end = context.now + timedelta(seconds=seconds)
    lease = leases[shown["id"]] = Lease(
        shown["id"], context.actor, patterns, mode, shown["fence"], end
    )
    if task:
        task.leases.append(lease)
    expect_fields("leases", _shown(lease), shown, "a lease is what was asked for")


def _own(context, id):
    lease = context.world.leases.get(id)
    if lease not in _live(context):
        raise Refusal("leases", "lease_ended")
    if lease.holder is not context.actor:
        raise Refusal("P01", "permission_denied")
    return lease


@writes("lease.renew")
def renew(context, id, seconds):
    lease = _own(context, id)
    shown = yield
    lease.expires_at = context.now + timedelta(seconds=seconds)
    expect_fields("leases", _shown(lease), shown, "a renewal keeps the fence")


@writes("lease.release")
def release(context, id):
    lease = _own(context, id)
    yield
    lease.expires_at = context.now


@reads("lease.list")
def list_all(context, limit):
    """Takes all pages, joined."""
    expected = {"items": list(map(_shown, _live(context)))}
    expect_fields("leases", expected, (yield), "just the leases that have not ended are listed")


@reads("lease.check")
def check(context, paths):
    others = [lease for lease in _live(context) if lease.holder is not context.actor]
    oldest = [next((e.id for e in others if _covers(e, [path])), None) for path in {*paths}]
    shown = (yield)["held"]
    same = sorted(filter(None, oldest)) == sorted(each["lease"]["id"] for each in shown)
    expect("leases", same, "a path is held by the oldest lease of another on it", oldest, shown)
