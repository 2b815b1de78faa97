from datetime import datetime, timedelta

from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.unit import Unit
from restante.resolvers.outbound.deliveries import KIND, SQL
from restante.resolvers.outbound.signing import new_secret, show_secret
from restante.resolvers.outbound.targets import check_target, require_allowed
from restante.resolvers.outbound.work_queue import enqueue, nudge
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.models import PageArguments
from restante.schema.operations.admin import space
from restante.schema.operations.mail import inbox
from restante.schema.operations.outbound import webhook
from restante.schema.operations.outbound.webhook import (
    WEBHOOKS,
    Webhook,
    WebhookAttempt,
    WebhookWithSecret,
)
from restante.storage.postgres.database import Row

_WITHOUT_END = 36_500 * webhook.DAY


def webhook_state(context: Context, row: Row) -> webhook.WebhookState:
    expired = row["state"] != "stopped" and context.now >= row["expires_at"]
    return "expired" if expired else row["state"]


def _webhook(context: Context, row: Row) -> Webhook:
    # One that lost its authority learns the time of its end only in its next round.
    end = min(row["expires_at"], context.now) if row["state"] == "stopped" else row["expires_at"]
    return Webhook(
        id=row["id"],
        url=row["url" if row["subject"] == context.caller.subject else "origin"],
        consumer=row["consumer_name"],
        state=webhook_state(context, row),
        stop_reason=row["stop_reason"],
        credential_id=row["credential"],
        failures=row["failures"],
        created_at=format_time(row["created_at"]),
        expires_at=format_time(end),
        format=row["format"],
        include_text=row["include_text"],
    )


def _with_secret(context: Context, row: Row) -> WebhookWithSecret:
    return WebhookWithSecret(**vars(_webhook(context, row)), secret=show_secret(row["secret"]))


def _expiry(unit: Unit, arguments: webhook.LifetimeArguments, format: str) -> datetime:
    """For a webhook that will read the inbox with the caller's credential."""
    unit.caller.check_operation(inbox.READ)
    # No program stands behind a phone to renew its webhook.
    default = webhook.DEFAULT_SECONDS if format == "events" else _WITHOUT_END
    asked = unit.now + timedelta(seconds=arguments.ttl_seconds or default)
    return min(asked, unit.caller.expires_at or asked)


def _reach(context: Context) -> tuple[str | None, list[str] | None]:
    """A credential that is held to some resources knows of no webhook that sees others."""
    return context.caller.credential, context.caller.ceiling.resources


async def _own(context: Context, id: str) -> Row:
    for row in await context.fetch(SQL.get, id, context.caller.subject, *_reach(context)):
        context.require_consumer(row["consumer_name"], "id")
        return row
    raise errors.NOT_FOUND(
        f"You have no webhook {errors.quoted(id)}. webhook.list shows yours.", field="id"
    )


async def _overseen(context: Context, id: str) -> Row:
    """The caller's webhook, or another member's for whoever may list those."""
    if context.caller.role == "owner":
        for row in await context.fetch(SQL.load, id):
            if row["subject"] != context.caller.subject:
                context.require_operation(space.WEBHOOKS)
                await context.require_space()
                return row
    return await _own(context, id)


async def _take(unit: Unit, id: str) -> Row:
    """The caller's webhook, locked against a round that is ending."""
    await _own(unit, id)
    await nudge(unit, id)
    return await _own(unit, id)


def _refuse_stopped(row: Row) -> None:
    if row["state"] == "stopped":
        raise webhook.STOPPED(field="id")


@writes(webhook.SUBSCRIBE)
async def subscribe(unit: Unit, arguments: webhook.SubscribeArguments) -> WebhookWithSecret:
    caller, expires_at = unit.caller, _expiry(unit, arguments, arguments.format)
    if caller.ceiling.resources is None:  # noted, so that no narrower token gets the stored result
        await unit.require_home()
    consumer = await unit.consumer(arguments.consumer)
    url, origin = await check_target(unit, arguments.url)
    if plain := arguments.format != "events":
        await require_allowed(unit, origin)
    elif arguments.include_text:
        raise errors.INVALID_ARGUMENT(
            "Events carry no text. Set format to text or slack.", field="include_text"
        )
    if await unit.fetch_value(SQL.count, caller.subject) >= WEBHOOKS.default:
        raise errors.LIMIT_EXCEEDED(f"A subject may have {WEBHOOKS.default} webhooks. Stop one.")
    id, position = new_id("wh"), 0 if arguments.from_start else unit.next_seq - 1
    owner = (caller.subject, caller.credential, consumer.id, consumer.name)
    await enqueue(unit, id, KIND)
    manner = ("active" if plain else "pending", arguments.format, arguments.include_text)
    [row] = await unit.fetch(
        SQL.add, id, *owner, url, origin, new_secret(), position, unit.now, expires_at, *manner
    )
    return _with_secret(unit, row)


@reads(webhook.LIST)
async def list_webhooks(context: Context, arguments: PageArguments) -> webhook.WebhookPage:
    caller, limit = context.caller, arguments.limit
    [after] = context.position("webhooks", arguments.cursor, "")
    bounds = (after, caller.ceiling.consumers, limit + 1, *_reach(context))
    rows = await context.fetch(SQL.page, caller.subject, *bounds)
    items = [_webhook(context, row) for row in rows[:limit]]
    cursor = context.cursor("webhooks", items[-1].id if items else after)
    return webhook.WebhookPage(items=items, cursor=cursor, has_more=len(rows) > limit)


# These three count as changes of authority, which is what a round checks before each attempt.


@writes(webhook.RENEW)
async def renew(unit: Unit, arguments: webhook.RenewArguments) -> Webhook:
    _refuse_stopped(old := await _take(unit, arguments.id))
    terms = (unit.caller.credential, _expiry(unit, arguments, old["format"]), unit.now)
    [row] = await unit.change_authority(SQL.renew, arguments.id, *terms)
    return _webhook(unit, row)


@writes(webhook.ROTATE)
async def rotate(unit: Unit, arguments: webhook.RotateArguments) -> WebhookWithSecret:
    _refuse_stopped(await _take(unit, arguments.id))
    until = unit.now + timedelta(seconds=arguments.overlap_seconds)
    [row] = await unit.change_authority(SQL.rotate, arguments.id, new_secret(), until)
    return _with_secret(unit, row)


@writes(webhook.STOP)
async def stop(unit: Unit, arguments: webhook.WebhookArguments) -> Webhook:
    holder = (await _overseen(unit, arguments.id))["subject"]
    await nudge(unit, arguments.id)
    await _overseen(unit, arguments.id)  # the round that the nudge waited for may have removed it
    reason = "requested" if holder == unit.caller.subject else "by_owner"
    [row] = await unit.change_authority(SQL.stop, arguments.id, unit.now, reason)
    await unit.record("webhook_stopped", arguments.id)
    return _webhook(unit, row)


@reads(webhook.LOG)
async def read_log(context: Context, arguments: webhook.LogArguments) -> webhook.WebhookAttemptPage:
    await _overseen(context, arguments.id)
    listing = ("attempts", arguments.id)
    [before] = context.position(listing, arguments.cursor, 2**62)
    found = await context.fetch(SQL.log, arguments.id, before, arguments.limit + 1)
    rows = found[: arguments.limit]
    return webhook.WebhookAttemptPage(
        items=[
            WebhookAttempt(
                event_id=row["event_id"],
                started_at=format_time(row["started_at"]),
                milliseconds=row["milliseconds"],
                status=row["status"],
                problem=row["problem"],
            )
            for row in rows
        ],
        cursor=context.cursor(listing, rows[-1]["number"] if rows else before),
        has_more=len(found) > len(rows),
    )
