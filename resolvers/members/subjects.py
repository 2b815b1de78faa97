"""Adding subjects and credentials, whoever asks for them."""

import os
from collections.abc import Sequence
from datetime import timedelta

from restante.resolvers.access.authenticator import SQL, secret_hash, token_hash
from restante.resolvers.access.cache import Member
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.unit import Unit
from restante.schema import keys
from restante.schema.codec import b64, format_time
from restante.schema.core import errors
from restante.schema.core.limits import PAGE_ITEMS
from restante.schema.core.models import Ref, as_set
from restante.schema.core.registry import REGISTRY
from restante.schema.operations.admin.root import HANDLE_UNAVAILABLE
from restante.schema.operations.identity.group import ALL
from restante.schema.operations.identity.whoami import (
    Ceiling,
    CeilingArguments,
    IssuedToken,
    covers_operation,
)
from restante.storage.postgres.credentials import CredentialRow
from restante.storage.postgres.database import Row
from restante.storage.postgres.rows import ResourceRow

_PREFIXES: dict[str | None, str] = {"invitation": "inv_", "share": "shr_", "sign_in": "con_"}


def home_folder(subject: str, name: str) -> str:
    """The id of `sent`, `files` or `memory`. The home above them has the subject's own id."""
    return f"{subject}_{name}"


async def take_name(unit: Unit, kind: str, name: str) -> bool:
    """Reserve what a caller chose and must be unique server-wide. False if it is taken."""
    return bool(await unit.fetch(SQL.take_name, kind, name, unit.space.id))


async def require_free(unit: Unit, handle: str) -> None:
    if handle in await unit.members([handle]):
        raise HANDLE_UNAVAILABLE(
            f"/{unit.space.name} already has @{handle}. Pick another handle.", field="handle"
        )
    if (group := (await unit.groups([handle])).get(handle)) and (group.members or handle == ALL):
        raise HANDLE_UNAVAILABLE(f"{handle} is a group. Pick another handle.", field="handle")


async def add_subject(
    unit: Unit,
    handle: str,
    role: str,
    public_key: bytes | None,
    recipient: str | None = None,
    label: str | None = None,
) -> Member:
    id = keys.subject_id(public_key) if public_key else f"u_{os.urandom(16).hex()}"
    space, now = unit.space, unit.now
    await require_free(unit, handle)
    if public_key and await unit.fetch(SQL.principal_by_id, keys.key_id(public_key)):
        raise _key_in_use()
    await unit.change_authority(SQL.add_subject, id, handle, role, now)
    seq = unit.publish("user", "created", id, None)
    home = ResourceRow(id, space.id, "user", space.root, f"@{handle}", id, seq, now, now)
    unit.add(home._replace(visibility="private"))
    for name in ("sent", "files", "memory"):
        unit.add(home._replace(id=home_folder(id, name), type="folder", parent=id, name=name))
    if public_key:
        await add_key(unit, id, public_key, label=label, recipient=recipient)
    unit.refs.append(Ref(id=id))
    return (await unit.members([id]))[id]


def _key_in_use() -> errors.RestanteError:
    return errors.CONSTRAINT_CONFLICT(
        "This key already belongs to a subject. Make a new key.", field="public_key"
    )


async def add_key(
    unit: Unit,
    subject: str,
    public_key: bytes,
    *,
    label: str | None = None,
    recipient: str | None = None,
) -> str:
    """A key has no ceiling and no end, so whoever asks for one must be checked beforehand."""
    id = keys.key_id(public_key)
    row = CredentialRow(
        id, unit.space.id, subject, public_key, None, vars(Ceiling()), label, None, unit.now, None
    )
    if not await take_name(unit, "key", id):
        raise _key_in_use()
    await unit.change_authority(SQL.add_credential, *row._replace(encryption_recipient=recipient))
    return id


def derived(
    unit: Unit, subject: str, ttl_seconds: int, ceiling: Ceiling, label: str | None
) -> CredentialRow:
    """A credential, still without id and secret, that ends no later than the caller's."""
    parent, now = unit.caller, unit.now
    end = now + timedelta(seconds=ttl_seconds)
    end = min(end, parent.expires_at or end)
    return CredentialRow(
        "", unit.space.id, subject, None, None, vars(ceiling), label, parent.credential, now, end
    )


async def mint(
    unit: Unit, row: CredentialRow, recovery_secret: str | None = None
) -> tuple[CredentialRow, str]:
    """Store the row under a new id and a new secret, and give both."""
    # The prefix is valid base64 too. It lets scanners spot a secret, and none starts with a dash.
    secret = _PREFIXES.get(row.purpose, "msg_") + b64(os.urandom(30))
    row = row._replace(
        id=new_id("c"),
        created_at=unit.now,
        token_hash=secret_hash(row.purpose, secret)
        if row.purpose in _PREFIXES and row.purpose
        else token_hash(secret),
        recovery_hash=secret_hash("recovery", recovery_secret) if recovery_secret else None,
    )
    if row.recovery_hash and not await take_name(unit, "recovery", row.recovery_hash.hex()):
        raise errors.CONSTRAINT_CONFLICT(
            "This recovery secret was bound before. Make a new one for each request."
        )
    await unit.add_credential(SQL.add_credential, *row)
    return row, secret


def issued(row: CredentialRow, token: str) -> IssuedToken:
    assert row.expires_at
    return IssuedToken(
        credential_id=row.id,
        token=token,
        subject=row.subject,
        expires_at=format_time(row.expires_at),
        ceiling=Ceiling(**row.ceiling),
    )


async def issue_token(
    unit: Unit,
    subject: str,
    ttl_seconds: int,
    asked: CeilingArguments | None,
    label: str | None,
    recovery_secret: str | None = None,
) -> IssuedToken:
    """A token that neither outlives nor exceeds the caller's credential."""
    ceiling = await _narrow(unit, asked or CeilingArguments())
    row = derived(unit, subject, ttl_seconds, ceiling, label)
    return issued(*await mint(unit, row, recovery_secret))


async def _narrow(unit: Unit, asked: CeilingArguments) -> Ceiling:
    """The caller's ceiling with the parts that were asked for, each checked against it."""
    held = unit.caller.ceiling
    known = [operation.name for operation in REGISTRY.catalogue()]
    for name in asked.operations or ():
        if not any(covers_operation([name], operation) for operation in known):
            raise errors.INVALID_ARGUMENT(
                f"{errors.quoted(name)} is neither an operation nor a `namespace.*`. "
                "/-/schema lists them.",
                field="ceiling.operations",
            )
        if not covers_operation(held.operations, name):
            raise errors.CREDENTIAL_CEILING(
                f"The credential that asks may not call {name}. Leave it out.",
                field="ceiling.operations",
            )
    for name in asked.consumers or ():
        unit.caller.check_consumer(name, "ceiling.consumers")
    resources = [await _bound(unit, name) for name in asked.resources or ()]
    return Ceiling(
        operations=held.operations if asked.operations is None else asked.operations,
        resources=held.resources if asked.resources is None else as_set(resources),
        consumers=held.consumers if asked.consumers is None else asked.consumers,
    )


async def _bound(unit: Unit, name: str) -> str:
    resource, held = await unit.resource(name, field="ceiling.resources"), unit.caller.ceiling
    # A post can leave the caller's ceiling with no change of authority to make `caller` look again.
    for row in resource.lineage() if held.resources is not None else ():
        if row.id in (held.resources or ()):
            break
        if row.type == "post":
            raise errors.CREDENTIAL_CEILING(
                "A credential that is held to topics cannot delegate a single post, which may "
                "move out of them. Name its topic.",
                field="ceiling.resources",
            )
    return resource.id


async def retire(unit: Unit, subject: str) -> None:
    await unit.change_authority(SQL.retire, subject, unit.now)
    await unit.fetch(SQL.end_observing, subject)
    await unit.fetch(SQL.end_work, subject, None, None)
    for (app,) in await unit.fetch(SQL.approved_apps, subject, unit.now):
        await revoke(unit, app)


async def set_role(unit: Unit, subject: str, role: str) -> None:
    await unit.change_authority(SQL.set_role, subject, role)
    if role != "owner":
        await unit.fetch(SQL.end_observing, subject)


async def end_work(unit: Unit, revoked: Sequence[Row]) -> None:
    """Stop the webhooks and jobs of credentials, given as (id, subject), in this very commit."""
    for subject in {subject for _, subject in revoked}:
        await unit.fetch(SQL.end_work, subject, [id for id, _ in revoked], None)


async def revoke(unit: Unit, credential_id: str) -> list[str]:
    """End a credential and all that derives from it. Gives a page of those that were alive."""
    rows = await unit.change_authority(SQL.revoke, credential_id, unit.now)
    if rows:
        ids = [id for id, _ in rows]
        until = await unit.fetch_value(SQL.last_expiry, ids)
        await unit.record("credential_revoked", *ids, until=until)
    await end_work(unit, rows)
    ended = sorted((id for id, _ in rows), key=lambda id: (id != credential_id, id))
    return sorted(ended[: PAGE_ITEMS.default])
