"""The rules of who may do what to a resource. They are pure: everything is loaded beforehand."""

from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum

from restante.resolvers.access.cache import Resource
from restante.resolvers.access.caller import Caller
from restante.storage.postgres.rows import ResourceRow


class Need(IntEnum):
    """Each includes those before it."""

    NOTHING = 0
    READ = 1
    WRITE = 2  # change it or, in a topic, add to it
    OWN = 3  # share, move or archive it


_GRANTED = {None: Need.NOTHING, "read": Need.READ, "write": Need.WRITE}
# An observer's grants. No resource has such an id, so nothing is ever delivered because of them.
ALL_MAIL = "~mail"
ALL_MEMORY = "~memory"


def _observed(grants: Mapping[str, str], resource: Resource) -> bool:
    """Whether it is or lies in a message or a collection that the subject observes."""
    if ALL_MAIL not in grants:
        return False
    types = {row.type for row in resource.lineage()}
    return "message" in types or (ALL_MEMORY in grants and "collection" in types)


def in_team(caller: Caller, team: Collection[str] | None) -> bool:
    """Whether it reads the task with this team, and all that is in the task's thread."""
    return team is not None and (
        caller.role == "owner" or caller.subject in team or not caller.groups.isdisjoint(team)
    )


def sent_or_received(subject: str, message: ResourceRow) -> bool:
    return subject == message.owner or subject in (message.readers or ())


def _in_topic(caller: Caller, grants: Mapping[str, str], topic: Resource) -> Need:
    row = topic.row
    if not caller.is_member:
        closed = any(above.visibility == "private" for above in topic.lineage())
        return Need.READ if row.visibility == "public" and not closed else Need.NOTHING
    if topic.parent is None:
        return Need.OWN if caller.role == "owner" else Need.WRITE
    above = _in_topic(caller, grants, topic.parent)
    # What a subject made in a topic is its own only for as long as it may write there.
    if row.owner == caller.subject and above >= Need.WRITE:
        return Need.OWN
    granted = _GRANTED[grants.get(row.id)]
    return granted if row.visibility == "private" else max(above, granted)


def _in_home(me: str, grants: Mapping[str, str], folder: Resource) -> Need:
    """What the things in a home, or in a folder or collection of one, inherit from it."""
    most = Need.NOTHING
    for row in folder.lineage():
        if row.owner == me:
            return Need.OWN
        most = max(most, _GRANTED[grants.get(row.id)])
        if row.visibility == "private":
            break
    return most


def allowed(caller: Caller, grants: Mapping[str, str], resource: Resource) -> Need:
    """The most that the subject may do, whatever credential it uses."""
    row, parent = resource.row, resource.parent
    if caller.role == "root":
        return Need.OWN
    if resource.deleted:
        return Need.NOTHING
    me = caller.subject if caller.is_member else ""
    let_in = in_team(caller, row.team) or _observed(grants, resource)
    if row.type == "message":  # lists narrow by the same rule in SQL: the macro `party_to`
        return Need.READ if let_in or sent_or_received(me, row) else Need.NOTHING
    if row.type == "topic" or parent is None:
        return _in_topic(caller, grants, resource)
    if parent.row.type == "post":  # an attachment
        return min(allowed(caller, grants, parent), Need.READ)
    if parent.row.type == "collection" and row.owner:  # an upload that no revision has published
        return min(allowed(caller, grants, parent), Need.READ) if row.owner == me else Need.NOTHING

    named = let_in or me in (row.readers or ())
    most = Need.READ if named or (row.type == "user" and caller.is_member) else Need.NOTHING
    # Rights flow down the tree, but not into something private.
    most = max(most, _GRANTED[grants.get(row.id)])
    if row.visibility == "private":
        return Need.OWN if row.owner == me else most
    if parent.row.type == "topic":
        inherited = _in_topic(caller, grants, parent)
        if inherited == Need.WRITE:  # adding to a topic gives no hold on what others added
            inherited = Need.OWN if row.owner == me else Need.READ
        return max(most, inherited)
    return Need.OWN if row.owner == me else max(most, _in_home(me, grants, parent))


def only_observed(caller: Caller, grants: Mapping[str, str], resource: Resource) -> bool:
    """Whether the subject would not see it without its grant to observe."""
    if not _observed(grants, resource):
        return False
    given = {row.id: grants[row.id] for row in resource.lineage() if row.id in grants}
    return not allowed(caller, given, resource)


def under_ceiling(caller: Caller, resource: Resource) -> bool:
    """Whether the credential reaches it. A subject's mail and tasks count as in its home."""
    ids = caller.ceiling.resources
    return (
        ids is None
        or resource.within(ids)
        or (caller.subject in ids and caller.subject in (resource.row.readers or ()))
        or (caller.subject in ids and in_team(caller, resource.row.team))
    )


def readable_among(
    caller: Caller, grants: Mapping[str, str], resources: Iterable[Resource]
) -> list[Resource]:
    """Those that the caller may read. Siblings with equal rights are judged only once."""
    named = caller.ceiling.resources or ()
    verdicts: dict[object, bool] = {}
    readable = []
    for resource in resources:
        row = resource.row
        if row.readers or row.team or row.id in grants or row.id in named:
            kind: object = row.id
        else:  # all else that `allowed` and `under_ceiling` look at
            kind = (row.parent, row.type, row.owner, row.visibility, row.state)
        if (verdict := verdicts.get(kind)) is None:
            verdict = bool(allowed(caller, grants, resource)) and under_ceiling(caller, resource)
            verdicts[kind] = verdict
        if verdict:
            readable.append(resource)
    return readable
