"""A space's policy on secrets, as owners see and set it. `engine/screening.py` applies it."""

import asyncio
from dataclasses import replace
from difflib import get_close_matches

import re2

from restante.resolvers.admin.space import newest
from restante.resolvers.engine.binding import reads, writes_after
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.screening import SQL, policy_of
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.scanning.arguments import Text, scan
from restante.resolvers.scanning.kingfisher import KINGFISHER
from restante.resolvers.scanning.policy import Policy, own_rules, redact
from restante.resolvers.scanning.rules import CREDENTIALS, pattern_fault
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.models import NoArguments, PageArguments
from restante.schema.operations.admin import secrets
from restante.schema.operations.admin.secrets import PolicyChange, SecretPolicy


def _shown(policy: Policy) -> SecretPolicy:
    return SecretPolicy(
        mode=policy.mode,
        patterns=[secrets.SecretPattern(name=name, pattern=text) for name, text in policy.patterns],
        personal=list(policy.personal),
        ignore=list(policy.ignore),
    )


def _changed(policy: Policy, change: PolicyChange) -> Policy:
    patterns = tuple((each.name, each.pattern) for each in change.patterns or ())
    return Policy(
        change.mode or policy.mode,
        policy.patterns if change.patterns is None else patterns,
        policy.personal if change.personal is None else tuple(change.personal),
        policy.ignore if change.ignore is None else tuple(change.ignore),
    )


def _check(change: PolicyChange) -> None:
    """Compiles rules, so it belongs in a thread."""
    names = set()
    for index, each in enumerate(change.patterns or ()):
        if fault := "is there twice" if each.name in names else pattern_fault(each.pattern):
            raise errors.INVALID_ARGUMENT(
                f"The pattern {quoted(each.name)} {fault}.", field=f"patterns.{index}"
            )
        names.add(each.name)
    try:
        own_rules(replace(_changed(Policy(), change), personal=("card", "email", "phone")))
    except re2.error:
        raise errors.LIMIT_EXCEEDED(
            "The patterns are too large together. Use fewer or smaller repeats.", field="patterns"
        ) from None
    if change.ignore:
        known = KINGFISHER.rule_names() | {rule.name for rule in CREDENTIALS}
        for name in sorted(set(change.ignore) - known):
            close = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, 1))
            raise errors.INVALID_ARGUMENT(
                f"There is no built-in rule {quoted(name)}.{close}", field="ignore"
            )


@reads(secrets.POLICY)
async def policy(context: Context, _: NoArguments) -> SecretPolicy:
    await context.require_space()
    return _shown(await policy_of(context))


async def _check_ahead(_: Staging, change: PolicyChange) -> None:
    await asyncio.to_thread(_check, change)


@writes_after(_check_ahead, secrets.SET_POLICY)
async def set_policy(unit: Unit, change: PolicyChange, _: None) -> SecretPolicy:
    await unit.require_space()
    shown = _shown(_changed(await policy_of(unit), change))
    patterns = [vars(each) for each in shown.patterns]
    await unit.change_authority(SQL.set_policy, shown.mode, patterns, shown.personal, shown.ignore)
    return shown


def _preview(policy: Policy, text: str) -> secrets.SecretPreview:
    data = text.encode()
    found = scan(policy, [Text("text", (), data, True, None)])
    outcome: secrets.Action = "stored"
    if found.findings and policy.mode != "off":
        outcome = "redacted" if policy.mode == "redact" and found.replaceable else "refused"
    return secrets.SecretPreview(
        outcome=outcome, findings=found.findings, redacted=redact(data, policy.find(data))
    )


@reads(secrets.PREVIEW)
async def preview(context: Context, arguments: secrets.PreviewArguments) -> secrets.SecretPreview:
    policy = await policy_of(context)
    if arguments.policy:
        context.require_operation(secrets.POLICY)
        await asyncio.to_thread(_check, arguments.policy)
        policy = _changed(policy, arguments.policy)
    return await asyncio.to_thread(_preview, policy, arguments.text)


@reads(secrets.AUDIT)
async def audit(context: Context, arguments: PageArguments) -> secrets.SecretAuditPage:
    rows, cursor, has_more = await newest(context, "secrets", SQL.findings, arguments)
    items = [
        secrets.SecretAuditEntry(
            created_at=format_time(row["created_at"]),
            subject=subject,
            operation=row["operation"],
            action=row["action"],
            resource=row["resource"],
            findings=[secrets.SecretFinding(**finding) for finding in row["findings"]],
        )
        for subject, row in rows
    ]
    return secrets.SecretAuditPage(items=items, cursor=cursor, has_more=has_more)
