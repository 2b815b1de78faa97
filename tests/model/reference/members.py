"""Groups, and pausing an agent."""

from tests.model.reference.judge import writes
from tests.model.reference.state import Group
from tests.model.reference.verdicts import Refusal, expect


@writes("group.set")
def set_group(context, name, members):
    actor, groups = context.actor, context.world.groups
    group = groups.get((actor.space, name), Group(actor, set()))
    if group.maker is not actor and not actor.owns_space:
        raise Refusal("groups", "permission_denied")
    members = set(map(context.member, members))
    shown = (yield)["members"]
    groups[actor.space, name], group.members = group, members
    same = sorted(each["id"] for each in shown) == sorted(each.id for each in members)
    expect("groups", same, "a group has the members that it was given", shown)


def _set_paused(context, subject, paused):
    if not context.actor.owns_space:
        raise Refusal("brakes", "permission_denied")
    member = context.member(subject)
    if paused and member.owns_space:
        raise Refusal("brakes", "invalid_argument")
    shown = yield
    member.paused = paused
    expect("brakes", bool(shown["paused_at"]) == paused, "a pause shows", shown)


@writes("member.pause")
def pause(context, subject):
    yield from _set_paused(context, subject, paused=True)


@writes("member.resume")
def resume(context, subject):
    yield from _set_paused(context, subject, paused=False)
