"""Announces a consumer's items to a webhook's receiver, in order and at least once."""

import asyncio
import os
from datetime import datetime, timedelta
from time import monotonic
from typing import Any

from yarl import URL

from restante.resolvers.access.caller import Principal
from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.mail.inbox_items import item_id
from restante.resolvers.mail.inbox_view import InboxView
from restante.resolvers.outbound import plain
from restante.resolvers.outbound.backoff import retry_at
from restante.resolvers.outbound.endings import has_ended, tell_of_end
from restante.resolvers.outbound.sender import Reply
from restante.resolvers.outbound.signing import answers_challenge, signed_headers
from restante.resolvers.outbound.work_queue import WorkItem, handles
from restante.schema.codec import dump_json, format_time
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import KIB
from restante.schema.operations.mail import inbox
from restante.schema.operations.outbound.webhook import ANSWER_SECONDS, LOGGED_ATTEMPTS, StopReason
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("outbound/webhooks")
KIND = "webhook"

_KEPT = timedelta(days=7)  # after its end, for its log and for a late renewal
_CLOUD_EVENT = "application/cloudevents+json"
_CHALLENGES = 12
_ROUND_ITEMS = 200
_ROUND = timedelta(seconds=1)  # no attempt starts later than this after the webhook was read
_RECHECK_SECONDS = 30


class _Round:
    """The attempts of one run. It saves once, at the end, so a crash repeats at most these."""

    def __init__(self, work_item: WorkItem, webhook: Row, now: datetime) -> None:
        self._work_item = work_item
        self._services = work_item.executor.services
        self._webhook = webhook
        self._url = URL(webhook["url"], encoded=True)
        self._principal = Principal(webhook["credential"], work_item.space, webhook["subject"])
        self._reader = inbox.ConsumerArguments(consumer=webhook["consumer_name"])
        self._log: list[tuple[Any, ...]] = []
        self._position: int = webhook["position"]
        self._failures: int = webhook["failures"]
        self._state: str = webhook["state"]
        self._stop_reason: StopReason | None = webhook["stop_reason"]
        self._expires_at: datetime = webhook["expires_at"]
        self._due = now
        self._idle = False
        self._is_plain = webhook["format"] != "events"

    async def run(self, context: Context) -> None:
        if has_ended(self._webhook, context.now):
            self._expires_at = min(self._expires_at, context.now)
            self._due = self._expires_at + _KEPT
        elif not (view := await self._authorize(context)):
            self._stop("unauthorized")
        elif self._state == "pending":
            await self._challenge()
        else:
            await self._announce_items(view)

    async def _authorize(self, context: Context) -> InboxView | None:
        """The inbox as the subscribing credential may read it now."""
        if self._is_plain and not self._webhook["trusted"]:  # the operator has removed its origin
            return None
        try:
            await context.admit(self._principal, inbox.READ)
            return await InboxView.open(context, self._reader)
        except RestanteError as refusal:
            if refusal.retryable:  # as while the ledger is applied: no reason to stop for good
                raise
            return None

    async def _challenge(self) -> None:
        challenge = os.urandom(16).hex()
        event = self._event("challenge", "webhook.challenge", self._webhook["created_at"])
        if await self._attempt(event["id"], dump_json(event), _CLOUD_EVENT, challenge):
            self._state = "active"
        elif self._state == "pending" and self._failures >= _CHALLENGES:
            self._stop("unverified")

    async def _announce_items(self, first: InboxView) -> None:
        start = first.context
        deadline = min(start.now + _ROUND, self._expires_at)
        bounds = (first.consumer.id, self._position, start.space.seq, _ROUND_ITEMS)
        items = await start.fetch(SQL.items, *bounds)
        view: InboxView | None = first
        for item in items:
            if item is not items[0]:
                context = await self._work_item.executor.context(self._work_item.space)
                # Stopping, renewing and rotating all change this version. The next round sees how.
                changed = not context.space.keeps_authority_of(start.space)
                if changed or context.now >= deadline or self._services.signals.closed:
                    return
                view = await self._authorize(context)
            if view is None:
                return
            hidden = await view.hidden([(item["type"], item["resource"])])
            if not hidden and not await self._announce(view.context, item):
                return
            self._position = item["seq"]
        if len(items) < _ROUND_ITEMS:
            self._idle, self._due = True, self._expires_at

    async def _announce(self, context: Context, item: Row) -> bool:
        event, webhook = self._item_event(item), self._webhook
        if not self._is_plain:
            return await self._attempt(event["id"], dump_json(event), _CLOUD_EVENT)
        if not item["pending"]:  # a person is not told of each receipt
            return True
        text = await plain.describe(context, item, webhook["include_text"])
        return await self._attempt(event["id"], *plain.encode(webhook["format"], text))

    def _event(self, id: str, type: str, time: datetime) -> dict[str, Any]:
        return {
            "specversion": "1.0",
            "id": f"{self._work_item.id}_{id}",
            "source": f"urn:restante:webhook:{self._work_item.id}",
            "type": f"restante.{type}",
            "time": format_time(time),
        }

    def _item_event(self, item: Row) -> dict[str, Any]:
        id = item_id(
            self._services,
            item["seq"],
            item["type"],
            item["resource"],
            item["created_at"],
        )
        data = {name: item[name] for name in ("seq", "type", "resource", "thread", "actor")}
        data |= {"item_id": id, "consumer": self._webhook["consumer_name"]}
        return self._event(id, f"inbox.{item['type']}", item["created_at"]) | {
            "subject": item["resource"],
            "datacontenttype": "application/json",
            "data": data,
        }

    async def _attempt(
        self, id: str, body: bytes, media_type: str, challenge: str | None = None
    ) -> bool:
        webhook, now = self._webhook, self._services.clock()
        secrets = [webhook["secret"]]
        if webhook["old_secret"] and now < webhook["old_secret_until"]:
            secrets.append(webhook["old_secret"])
        headers = signed_headers(secrets, id, now, body)
        headers["Content-Type"] = media_type
        if challenge:
            headers["webhook-challenge"] = challenge
        started = monotonic()
        reply = await self._work_item.outbound.request(
            "POST",
            self._url,
            body,
            headers,
            trusted=webhook["trusted"],
            seconds=ANSWER_SECONDS.default,
            reply_bytes=4 * KIB,
        )
        problem = reply.problem
        if challenge and isinstance(reply, Reply) and reply.ok:
            answer = reply.headers.get("webhook-challenge-response")
            if not answers_challenge(secrets, challenge, answer):
                problem = "The webhook-challenge-response header is missing or wrong."
        number = webhook["attempts"] + len(self._log) + 1
        milliseconds = round(1000 * (monotonic() - started))
        entry = (webhook["id"], number, id, now, milliseconds, reply.status, problem)
        self._log.append((webhook["space"], *entry))
        self._failures = self._failures + 1 if problem else 0
        if reply.status == 410:
            self._stop("gone")
        elif problem:
            again = retry_at(self._services.clock(), self._failures, reply)
            self._due = min(again, self._expires_at)
        return not problem

    def _stop(self, reason: StopReason) -> None:
        self._state, self._stop_reason = "stopped", reason
        self._due = self._expires_at = self._services.clock()  # the next round tells of it

    async def save(self) -> None:
        attempts, kept = self._webhook["attempts"] + len(self._log), LOGGED_ATTEMPTS.default
        await self._work_item.write(
            SQL.save,
            self._due,
            self._idle,
            self._position,
            attempts,
            self._failures,
            self._state,
            self._stop_reason,
            self._log[-kept:],
            attempts - kept,
            self._expires_at,
        )
        if self._idle:  # an item may have come since the round read its page
            self._services.alarms.recheck(self._work_item.space)


@handles(KIND, slots=256)
async def deliver(work_item: WorkItem) -> None:
    # The head comes first: any change to the webhook after it is read shows in a later head.
    context = await work_item.executor.context(work_item.space)
    for webhook in await context.fetch(SQL.load, work_item.id):
        if has_ended(webhook, context.now):
            await tell_of_end(work_item)
        if context.now >= webhook["expires_at"] + _KEPT:
            return await work_item.write(SQL.forget)
        work = _Round(work_item, webhook, context.now)
        await work.run(context)
        await work.save()
    return None


@periodic(every=0)
async def watch_for_news(executor: Executor) -> bool:
    """Wakes idle webhooks whose consumers have new items. Writers never know of webhooks."""
    services = executor.services
    alarms = services.alarms
    checked: dict[int, int] = {}  # the head of each space when its webhooks were last looked at
    recheck_at = 0.0
    while True:
        await alarms.news.sleep()
        started = monotonic()
        if started > recheck_at:  # for webhooks that went idle on a server that then died
            checked, recheck_at = {}, started + _RECHECK_SECONDS
        while alarms.unsure:
            checked.pop(alarms.unsure.pop(), None)
        try:
            heads = dict(map(tuple, await services.database.fetch(SQL.watched)))
            for space, _ in heads.items() - checked.items():
                if await services.database.in_space(space).fetch(SQL.wake, services.clock()):
                    alarms.work_queue.set()
        except Exception as error:
            as_refusal(error)  # logs it
            continue
        checked, alarms.watched = heads, heads.keys() | alarms.unsure
        # However many webhooks and commits there are, looking takes a fifth of the time at most.
        await asyncio.sleep(min(4 * (monotonic() - started), 1))
