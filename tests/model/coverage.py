"""What a run must really have reached. Without it, checks could pass because nothing happened."""

from tests.model.checks import NEWS
from tests.model.history import FAULTS
from tests.model.machine import Machine, TeamMachine, TrashMachine
from tests.model.rules.worker import KILLS
from tests.model.wire import TRANSPORTS

_OUTCOMES = {
    "message.send": "ok replayed idempotency_conflict invalid_argument not_found "
    "credential_revoked credential_ceiling already_processed claim_lapsed",
    "message.get": "ok not_found",
    "request.status": "ok not_found credential_ceiling",
    "inbox.read": "ok not_found invalid_cursor cursor_scope_changed credential_ceiling",
    "inbox.ack": "ok replayed not_found invalid_cursor claim_lapsed",
    "consumer.disable": "ok",
    "memory.publish": "ok replayed idempotency_conflict revision_conflict invalid_argument "
    "not_found permission_denied",
    "memory.read": "ok not_found",
    "file.upload": "ok replayed digest_mismatch",
    "file.read": "ok not_found",
    "transfer.open": "ok invalid_argument",
    "transfer.part_put": "ok replayed chunk_conflict digest_mismatch not_found transfer_closed",
    "transfer.seal": "ok replayed transfer_incomplete digest_mismatch",
    "batch.atomic": "ok replayed idempotency_conflict",
    "inbox.claim": "ok replayed",
    "inbox.renew": "ok claim_lapsed",
    "content.post_create": "ok not_found",
    "content.posts": "ok not_found",
    "content.visibility_set": "ok",
    "lease.acquire": "ok replayed lease_conflict",
    "lease.renew": "ok lease_ended",
    "lease.release": "ok lease_ended",
    "identity.token_rotate": "ok",
    "identity.key_rotate": "ok",
    "identity.revoke": "ok credential_ceiling",
}
_EVENTS = [
    *("credential_expired", "reservation_ended", "token_delivery_unavailable"),
    *("batch with a refusal", "batch with a replay"),
    *(f"batch aborted by {code}" for code in ("revision_conflict", "not_found", "not_batchable")),
    *("queued, then credential_revoked", "queued, then revision_conflict"),
    *("queued, then lease_conflict", "item_claimed", "parked"),
    *(
        f"race across servers: {name}"
        for name in ("message.send", "memory.publish", "inbox.claim", "lease.acquire")
    ),
    *(f"crash at {point}" for point in ("before_transaction", "reserved", "blob_written")),
    *(f"late finish from {point}" for point in ("reserved", "blob_written", "before_seal")),
    *(f"webhook answered {answer}" for answer in (200, 410, 429, 503, "no answer")),
    *(f"webhook {state}" for state in ("expired", "stopped", "unauthorized")),
    *(f"consumer killed {point}" for point in KILLS),
    *("download", "catch_up"),
]
_TEAM_OUTCOMES = {
    "task.create": "ok replayed dependency_cycle",
    "task.claim": "ok replayed",
    "task.update": "ok replayed claim_lapsed invalid_transition permission_denied dependency_cycle",
    "lease.acquire": "ok",
    "group.set": "ok permission_denied",
    "message.send": "ok already_answered question_expired permission_denied subject_paused",
    "message.get": "ok not_found",
    "message.withdraw": "ok permission_denied",
    "member.pause": "ok permission_denied",
    "member.resume": "ok",
}
_TEAM_EVENTS = [
    *(f"heard {event}" for event in NEWS),
    *("race across servers: task.claim", "race across servers: message.send"),
    *("timer stopped before_commit", "timer stopped after_commit", "catch_up"),
]
_TRASH_OUTCOMES = {
    "content.delete": "ok replayed not_found permission_denied",
    "content.undelete": "ok not_found",
    "content.move": "ok",
    "message.withdraw": "ok",
    "message.send": "ok quota_exceeded",
    "memory.publish": "ok not_found",
    "member.set_quota": "ok",
}
_TRASH_EVENTS = ["race across servers: message.send", "catch_up"]
_WANTED = {
    TrashMachine: (_TRASH_OUTCOMES, _TRASH_EVENTS),
    Machine: (_OUTCOMES, _EVENTS),
    TeamMachine: (_TEAM_OUTCOMES, _TEAM_EVENTS),
}


def unreached(machine, reached):
    codes, events = _WANTED[machine]
    outcomes = [f"{name}: {code}" for name in codes for code in codes[name].split()]
    rules = [rule.function.__name__ for rule in machine.setup_state().rules]
    wanted = [*rules, *TRANSPORTS, *FAULTS, *outcomes, *events]
    return [name for name in wanted if not reached[name]]
