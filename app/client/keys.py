"""Getting and replacing the key of a local profile.

A new key is in the journal before the server hears of it. After a lost answer or a crash, the
same call finishes the job.
"""

import socket
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from restante.app.client.answers import HttpAnswer, read_receipt_key
from restante.app.client.blocking import Client
from restante.app.client.errors import CallError
from restante.app.client.journal import Entry, journal
from restante.app.client.profiles import Profile, add_profile, select_profile, update_profile
from restante.app.client.protocol import new_request_id
from restante.schema.codec import b64, unb64
from restante.schema.core import errors
from restante.schema.core.models import fold_handle
from restante.schema.keys import SigningKey
from restante.schema.operations.identity.credentials import possession_input

Data = dict[str, Any]

# Each of these shows that the request never committed, so its key can go.
_REFUSALS = {"invalid_invitation", "invitation_required", "handle_unavailable", "invalid_argument"}
_ENDED = (errors.CREDENTIAL_REVOKED.name, errors.CREDENTIAL_EXPIRED.name)


def fetch_receipt_key(server: str) -> str:
    with Client(server, anonymous=True) as client, client.http("GET", "/_capabilities") as answer:
        return b64(read_receipt_key(server, HttpAnswer(answer.status, answer.read())))


def _profile(server: str, key: SigningKey, subject: str, about: Data, receipt_key: str) -> Profile:
    known = {name: about[name] for name in ("space", "handle", "role")}
    return Profile(
        server=server, subject=subject, key=b64(key.seed), receipt_key=receipt_key, **known
    )


def _enrol(
    server: str, intent: list[str | None], ask: Callable[[SigningKey, str, str], Data]
) -> Profile:
    """`ask(key, request_id, machine)` has the server take the key."""
    receipt_key = fetch_receipt_key(server)
    with journal("enrol", receipt_key, *intent) as entry:
        seed, request_id, machine = entry.keep(
            key=b64(SigningKey().seed), request_id=new_request_id(), machine=socket.gethostname()
        )
        key = SigningKey(unb64(seed))
        try:
            joined = ask(key, request_id, machine[:100])
        except CallError as error:
            if error.code in _REFUSALS:
                entry.discard()
            raise
        return add_profile(_profile(server, key, joined["subject_id"], joined, receipt_key))


def join(
    server: str | None,
    invitation: str | None = None,
    *,
    handle: str | None = None,
    space: str | None = None,
) -> Profile:
    """Make a key and a profile, by an invitation of either kind or in an open space."""
    with Client(server, anonymous=True) as anonymous:
        url = anonymous.server

    def ask(key: SigningKey, request_id: str, machine: str) -> Data:
        new = {"public_key": b64(key.public_key), "handle": handle}
        with Client(url, key=key, transport="http") as client:
            if invitation is None:
                arguments = new | {"space": space}
                return client.call("identity.register@2", arguments, request_id=request_id)
            arguments = new | {"invitation": invitation, "label": machine or None}
            return client.call("invitation.accept", arguments, request_id=request_id)

    return _enrol(url, [invitation, space, handle and fold_handle(handle)], ask)


def add_member(owner: Client, handle: str, role: str = "member") -> Profile:
    """Add a subject to an owner's space, and save its profile here."""

    def ask(key: SigningKey, request_id: str, _machine: str) -> Data:
        arguments = {"handle": handle, "public_key": b64(key.public_key), "role": role}
        return owner.call("member.add", arguments, request_id=request_id)

    maker = owner.profile.subject if owner.profile else None
    return _enrol(owner.server, ["add", maker, fold_handle(handle), role], ask)


def _trade(
    old: Client, operation: str, entry: Entry, subject: str, keep_derived: bool
) -> tuple[SigningKey, Data]:
    [seed] = entry.keep(key=b64(SigningKey().seed))
    key = SigningKey(unb64(seed))
    public_key = b64(key.public_key)
    possession = key.sign("possession", possession_input(subject, public_key)).value
    arguments = {"public_key": public_key, "possession": possession, "keep_derived": keep_derived}
    try:
        return key, old.call(operation, arguments)
    except CallError as refusal:
        if refusal.code not in _ENDED:
            raise
        # An attempt whose answer was lost may be what ended the old credential.
        with Client(old.server, key=key, subject=subject, transport="http") as new:
            result = new.request("identity.whoami")
        if result.error and result.error.code == errors.CREDENTIAL_NOT_FOUND.name:
            raise
        return key, result.unwrap()


def rotate_key(profile: Profile, server: str | None = None, *, keep_derived: bool = False) -> Data:
    """Replace a profile's key, on the server and on disk.

    Gives the new `key_id` and, unless the answer was lost, what `ended` with the old key.
    """
    with journal("rotate", profile.subject, profile.name) as entry:
        profile = select_profile(profile.name)  # a rotation may have ended while this one waited
        if entry.values.get("key") == profile.key:
            entry.discard()
        with Client(server, profile=profile.name, transport="http") as old:
            key, about = _trade(old, "identity.key_rotate", entry, profile.subject, keep_derived)
        update_profile(replace(select_profile(profile.name), key=b64(key.seed)))
    return {"key_id": key.id, "ended": about.get("ended")}


def upgrade(client: Client, *, keep_derived: bool = False) -> Profile:
    """Trade the token of a temporary subject for a key and a profile."""
    receipt_key = fetch_receipt_key(client.server)
    with journal("upgrade", client.bearer()) as entry:
        subject = entry.values.get("subject") or client.call("identity.whoami")["subject"]
        entry.save(subject=subject)
        key, about = _trade(client, "identity.upgrade", entry, subject, keep_derived)
        return add_profile(_profile(client.server, key, subject, about, receipt_key))
