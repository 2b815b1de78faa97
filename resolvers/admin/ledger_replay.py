"""Applies the revocations, purges and scrubs that the ledger has and the database has lost."""

import logging
import time
from collections import Counter
from functools import partial
from typing import Any

from restante.resolvers.admin.purge.operations import purge_again
from restante.resolvers.admin.scrub.run import scrub_again
from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.ledger import SQL
from restante.resolvers.engine.unit import Unit
from restante.resolvers.identity.member import end_pause
from restante.resolvers.mail.consumer import end_consumer
from restante.resolvers.mail.withdrawal import take_back
from restante.resolvers.members import subjects
from restante.resolvers.quotas.counting import set_quota
from restante.resolvers.retention.policy import SQL as RETENTION
from restante.resolvers.topics.arrange import move_again
from restante.resolvers.trash import deleting
from restante.schema.operations.sharing.grant import WHOLE_SPACE
from restante.storage.blobs import BlobStoreError
from restante.storage.postgres.sql import Queries

IDENTITY, TOOL, OUTBOUND, WEBHOOK = map(
    Queries, ("access/subjects", "outbound/tools", "outbound/targets", "outbound/webhooks")
)
GROUPS, TRASH = Queries("identity/groups"), Queries("trash/deletions")
log = logging.getLogger(__name__)

_COMPARE_SECONDS = 300

UNMATCHED_SCRUB = "unmatched_scrub"
SCRUB_ADVICE = (
    "A text was scrubbed later, from places that this copy does not have. If it had been stored "
    "anywhere by the time of the copy, run `msg admin scrub --yes` with it again."
)


async def _apply(unit: Unit, id: str, entry: dict[str, Any]) -> bool:
    """Whether this call did it. What the database no longer has needs nothing."""
    if not await unit.fetch(SQL.add, id, entry):
        return False
    change, now = unit.change_authority, unit.now
    match entry["kind"], *entry["names"]:
        case "credential_revoked", *ids:
            await subjects.end_work(unit, await change(SQL.revoke, now, ids))
        case "member_retired", subject:
            await subjects.retire(unit, subject)
        case "owner_demoted", subject:
            await subjects.set_role(unit, subject, "member")
        case "member_paused", subject:
            await change(IDENTITY.pause, subject, now)
        case "member_resumed", subject:
            await end_pause(unit, subject)
        case "member_configured", *values:
            await change(IDENTITY.configure, *values)
        case "consumer_disabled", subject, name:
            await end_consumer(unit, subject, name)
        case "message_withdrawn", message:
            if found := await unit.find(message):
                await take_back(unit, found)
        case "deleted", *names:
            await deleting.delete_again(unit, *names)
        case "undeleted", *names:
            await deleting.undelete_again(unit, *names)
        case "removed", resource:
            await change(TRASH.give_up, resource)
        case "quota_set", holder, size:
            if holder == WHOLE_SPACE or holder in await unit.members([holder]):
                await set_quota(unit, holder, size)
        case "group_left", group, *members:
            await change(GROUPS.remove_members, group, members)
        case "grant_taken" | "grant_lowered" as kind, grantee, resource:
            await change(SQL.take_grant, grantee, resource, kind == "grant_lowered")
        case "topic_closed", topic, visibility:
            await change(SQL.set_visibility, topic, visibility)
        case "moved", resource, way:
            await move_again(unit, resource, way)
        case ("registration_closed",):
            await change(IDENTITY.set_registration, "invite")
        case "webhook_stopped", webhook:
            await change(WEBHOOK.stop, webhook, now, "requested")
        case "tool_grant_taken", grantee, tool:
            await change(TOOL.ungrant, grantee, tool)
        case "tool_removed", tool:
            await change(TOOL.remove, tool)
        case "origin_removed", origin:
            await change(OUTBOUND.forbid, origin)
        case "retention_set", mail, history:
            await change(RETENTION.set, mail, history, now)
        case "purge", *names:
            await purge_again(unit, *names)
        case "scrub", _:  # it takes many transactions, so `apply_lost` has done it
            pass
        case _:
            log.error("The ledger's entry %s is of a kind that this release cannot apply", id)
            await unit.undo()
            return False
    return True


async def apply_lost(executor: Executor) -> tuple[Counter[str], bool]:
    """Gives how many entries of each kind it applied, and whether the database has moved."""
    database, ledger = executor.services.database, executor.services.ledger
    last = {place for (place,) in await database.fetch(SQL.place)}
    places = {ledger.place, *last}
    applied = Counter[str]()
    lost, reached = await ledger.compare(places, now := executor.services.clock())
    scrubs: set[tuple[int, str]] = set()  # each has two entries
    for id, entry in sorted(lost.items()):
        for (space,) in await database.fetch(SQL.space_with_root, entry["space"]):
            is_scrub = entry["kind"] == "scrub"
            if is_scrub and (scrub := (space, entry["names"][0]["tag"])) not in scrubs:
                scrubs.add(scrub)
                found = await scrub_again(executor, space, entry["names"][0])
                applied["scrub" if found else UNMATCHED_SCRUB] += 1
            if await executor.transact(space, partial(_apply, id=id, entry=entry)) and not is_scrub:
                applied[entry["kind"]] += 1
    if applied["purge"] or applied["scrub"]:
        try:  # before clean-up, whose deleting leaves the bytes in a versioned bucket
            await executor.services.blobs.erase_discarded(executor.services.clock())
        except BlobStoreError as error:
            log.warning("A versioned bucket may still hold purged bytes. %s", error)
    if applied:
        await ledger.compare({ledger.place}, now)  # so that every store has them, under this place
    if not last or (reached and last != places):  # until then the earlier place is read again
        await database.fetch(SQL.set_place, ledger.place)
    ledger.behind, ledger.compared_at = False, time.monotonic()
    return applied, len(places) > 1


async def live_subjects(executor: Executor) -> list[dict[str, Any]]:
    services = executor.services
    return [dict(row) for row in await services.database.fetch(SQL.live, services.clock())]


async def catch_up(executor: Executor) -> None:
    """As a server does it: before its first request, and whenever the database has gone back."""
    applied, moved = await apply_lost(executor)
    for kind, count in applied.items():
        if kind == UNMATCHED_SCRUB:
            log.warning("The database had gone back. %s", SCRUB_ADVICE)
        else:
            log.warning("The database had gone back. Applied again: %s of %s", count, kind)
    if moved and not applied:
        log.warning(
            "The database has moved, and no later revocation or purge is on record. If it is an "
            "older copy, check that all of the following should be live"
        )
        live = await live_subjects(executor)
        lines = [f"{row['subject']} ({row['role']}) {' '.join(row['credentials'])}" for row in live]
        log.warning("Live: %s", "; ".join(lines))


@periodic(every=1)
async def keep_ledger(executor: Executor) -> bool:
    ledger = executor.services.ledger
    if ledger.behind or time.monotonic() > ledger.compared_at + _COMPARE_SECONDS:
        await catch_up(executor)
    return False
