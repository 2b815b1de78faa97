"""Whom a list of names means, where a name may be a subject's or a group's."""

from collections.abc import Collection, Iterable

from restante.resolvers.access.cache import Member
from restante.resolvers.engine.context import Context
from restante.schema.core import errors
from restante.schema.operations.identity.group import GROUP_MEMBERS
from restante.storage.postgres.rows import GroupRow


async def _groups_among(context: Context, names: Collection[str]) -> dict[str, GroupRow]:
    """Where a subject and a group have one name, the name means the subject."""
    members = await context.members(name for name in names if not context.cache.knows_group(name))
    others = [name for name in names if name not in members]
    if not others:
        return {}
    found = await context.groups(others)
    return {name: found[name] for name in others if name in found}


async def addressees(
    context: Context, names: Collection[str], field: str
) -> list[Member | GroupRow]:
    """The active subjects and the groups that an argument names, each once."""
    groups = await _groups_among(context, names)
    members = await context.active_members([name for name in names if name not in groups], field)
    return [*members, *{group.id: group for group in groups.values()}.values()]


async def expand(context: Context, named: Collection[Member | GroupRow]) -> list[Member]:
    """The subjects and the groups' members of this moment, each once."""
    ids = dict.fromkeys(id for each in named for id in _subject_ids(each))
    members = await context.members(ids)
    return [members[id] for id in ids]


def _subject_ids(addressee: Member | GroupRow) -> Iterable[str]:
    return addressee.members if isinstance(addressee, GroupRow) else (addressee.id,)


async def recipients(context: Context, names: Collection[str], field: str) -> list[Member]:
    """Who gets a message to these names. Its sender does only if it names itself."""
    cached = await context.members(())
    known = {each.id: each for name in names if (each := cached.get(name)) and not each.retired}
    if len(known) == len(names):  # as for nearly every send
        return list(known.values())
    named, sender = await addressees(context, names, field), context.caller.subject
    subjects = [each for each in named if isinstance(each, Member)]
    if len(subjects) == len(named):
        return subjects
    for group in named[len(subjects) :]:
        if isinstance(group, GroupRow) and group.members in ([], [sender]):
            raise errors.NOT_FOUND(
                f"The group {errors.quoted(group.name)} has no other member, so nothing was sent. "
                "group.list shows the groups.",
                field=field,
            )
    found = [each for each in await expand(context, named) if each.id != sender or each in subjects]
    if len(found) > GROUP_MEMBERS.default:
        raise errors.LIMIT_EXCEEDED(
            f"A message goes to at most {GROUP_MEMBERS.default} subjects. Post in a topic.",
            field=field,
        )
    return found
