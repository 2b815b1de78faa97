"""Applies a space's policy on secrets to a write.

The scan runs before the write is queued, under the policy that this process last saw. Its verdict
counts only under the lock, once the request is known to be no retry and the policy to be current.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.services import Services
from restante.resolvers.engine.unit import Unit
from restante.resolvers.scanning.arguments import Text, refusal, scan, with_texts
from restante.resolvers.scanning.kingfisher import KINGFISHER
from restante.resolvers.scanning.policy import Policy, may_hold_credential
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import KIB
from restante.schema.core.models import Arguments
from restante.schema.core.registry import AnyOperation
from restante.schema.operations.admin.secrets import AUDIT_ENTRIES, SECRET_FOUND, SecretFinding
from restante.schema.operations.memory.revisions import PUBLISH
from restante.storage.postgres.database import Sql
from restante.storage.postgres.sql import Queries

SQL = Queries("engine/screening")

_ON_THE_LOOP = 16 * KIB  # longer scans take a thread
_AUDITED_FINDINGS = 10


class PolicyChangedError(RestanteError):
    def __init__(self) -> None:
        super().__init__(errors.SERVER_BUSY.name, errors.SERVER_BUSY.meaning, retryable=True)


async def _policies(sql: Sql, spaces: list[int]) -> Mapping[int, Policy]:
    for mode, patterns, personal, ignored in await sql.fetch(SQL.policy):
        named = tuple((each["name"], each["pattern"]) for each in patterns)
        return dict.fromkeys(spaces, Policy(mode, named, tuple(personal), tuple(ignored)))
    return dict.fromkeys(spaces, Policy())


async def policy_of(context: Context) -> Policy:
    """A change of policy is one of authority, so it is read once for each AuthorityCache."""
    seen, space = context.services.secret_policies, context.space.id
    cache, policy = seen.get(space, (None, None))
    if policy is None or cache is not context.cache:
        policy = (await context.look_up(_policies, [space]))[space]
        seen[space] = context.cache, policy
    return policy


async def last_policy(services: Services, space: int) -> Policy:
    if space not in services.secret_policies:
        found = await _policies(services.database.in_space(space), [space])
        services.secret_policies[space] = None, found[space]
    return services.secret_policies[space][1]


@dataclass(slots=True)
class Verdict:
    policy: Policy
    findings: list[SecretFinding]
    redacted: Arguments | None = None  # None with findings refuses the write

    async def enforce(self, context: Context) -> None:
        if await policy_of(context) != self.policy:
            raise PolicyChangedError
        if self.findings and not self.redacted:
            raise refusal(self.findings)


def _must_stay_exact(operation: AnyOperation, arguments: Arguments) -> bool:
    """Its writer has signed these very bytes, or goes on from their digest, as a sync does."""
    return operation is PUBLISH or getattr(arguments, "content_signature", None) is not None


def _judge(
    policy: Policy, operation: AnyOperation, arguments: Arguments, texts: list[Text]
) -> Verdict:
    found = scan(policy, texts)
    verdict = Verdict(policy, found.findings)
    if (
        found.findings
        and found.replaceable
        and policy.mode == "redact"
        and not _must_stay_exact(operation, arguments)
    ):
        try:
            verdict.redacted = with_texts(arguments, found.redacted)
        except RestanteError:
            return verdict
    return verdict


async def judge(
    policy: Policy, operation: AnyOperation, arguments: Arguments, texts: list[Text]
) -> Verdict:
    if policy.mode == "off":
        return Verdict(policy, [])
    must_load = not KINGFISHER.loaded and any(may_hold_credential(text.data) for text in texts)
    if must_load or sum(len(text.data) + 64 for text in texts) > _ON_THE_LOOP:
        return await asyncio.to_thread(_judge, policy, operation, arguments, texts)
    return _judge(policy, operation, arguments, texts)


async def _audit(
    sql: Sql, now: datetime, subject: str, entry: tuple[str, str, str | None, object]
) -> None:
    await sql.fetch(SQL.add_finding, new_id("a"), now, subject, *entry)
    await sql.fetch(SQL.drop_old_findings, subject, AUDIT_ENTRIES.default)


async def audit_redaction(unit: Unit, operation: AnyOperation, verdict: Verdict) -> None:
    findings = [vars(finding) for finding in verdict.findings[:_AUDITED_FINDINGS]]
    entry = (operation.name, "redacted", unit.refs[0].id if unit.refs else None, findings)
    if unit.caller.credential:  # a newcomer is no subject yet
        await _audit(unit, unit.now, unit.caller.subject, entry)


async def audit_refusal(
    services: Services, space: int, subject: str, operation: AnyOperation, error: RestanteError
) -> None:
    """Any other error is left alone. The write was undone, so this is no part of it."""
    code, data = error.code, error.data or {}
    if "error_code" in data:  # of a request in a batch
        code, data = data["error_code"], data.get("error_data", {})
    if code == SECRET_FOUND.name:
        entry = (operation.name, "refused", None, data["findings"][:_AUDITED_FINDINGS])
        await _audit(services.database.in_space(space), services.clock(), subject, entry)
