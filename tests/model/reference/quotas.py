"""A write is charged the bytes that it stores, until a count finds that they are gone."""

from typing import NamedTuple

from tests.model.encoding import unb64
from tests.model.reference.judge import also, reads, writes
from tests.model.reference.state import Actor, Message
from tests.model.reference.trash import is_removed
from tests.model.reference.verdicts import Refusal, expect_fields

_STUB = len("(withdrawn)")


class Charge(NamedTuple):
    actor: Actor
    resource: str
    size: int


def total(charges, holder):
    return sum(each.size for each in charges if holder in (each.actor, each.actor.space))


def _still_stored(world):
    kept = []
    for charge in world.charges:
        resource = world.resources[charge.resource]
        if isinstance(resource, Message):
            withdrawn = resource.fields["state"] == "withdrawn"
            kept.append(charge._replace(size=_STUB) if withdrawn else charge)
        elif not is_removed(resource):
            kept.append(charge)
    return kept


def recount(world):
    world.charges = _still_stored(world)


def _charging(context, size, resource=None):
    world, actor = context.world, context.actor
    for holder in (actor, actor.space):
        used = total(world.charges, holder)
        if size and used + size > world.quotas.get(holder, used + size):
            raise Refusal("quotas", "quota_exceeded", facts={"needed": size})
    made = yield
    world.charges.append(Charge(actor, resource or made["id"], size))


@also("message.send", "content.post_create")
def _text(context, body, **_):
    yield from _charging(context, len(body.encode()))


@also("file.upload")
def _file(context, data, **_):
    yield from _charging(context, len(unb64(data)))


@also("memory.publish")
def _revision(context, collection, items, **_):
    before = context.world.resources[collection].revisions[-1]
    changed = [i["text"] for i in items if "text" in i and before.get(i["path"]) != i["text"]]
    yield from _charging(context, len("".join(changed).encode()), collection)


@writes("member.set_quota")
def set_quota(context, subject, bytes):
    """The rules only change a quota that is there, so its counter goes on."""
    if not context.actor.owns_space:
        raise Refusal("quotas", "permission_denied")
    member = context.member(subject)
    expected = {"bytes": bytes, "used": total(context.world.charges, member)}
    expect_fields("quotas", expected, (yield), "the counter has each committed write once")
    context.world.quotas[member] = bytes


@reads("space.usage")
def usage(context):
    if not context.actor.owns_space:
        raise Refusal("quotas", "permission_denied")
    expected = {"stored": {"bytes": total(_still_stored(context.world), context.actor.space)}}
    expect_fields("quotas", expected, (yield), "usage is what is stored now")
