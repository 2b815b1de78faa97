"""Checks proofs, before any transaction. Revocation and expiry are checked later."""

import hashlib
from datetime import datetime

from restante.resolvers.access.caller import NOBODY, Principal
from restante.schema import keys
from restante.schema.codec import digest, format_time, unb64
from restante.schema.core import errors
from restante.schema.core.limits import PACKET_SECONDS
from restante.schema.core.packet import Packet, digest_input, signature_input
from restante.storage.postgres.database import Database
from restante.storage.postgres.sql import InSpace, Queries

SQL = Queries("access/subjects")
_REMEMBERED = 50_000


def token_hash(token: str) -> bytes:
    try:
        return hashlib.sha256(unb64(token)).digest()
    except ValueError:
        raise errors.INVALID_TOKEN() from None


def secret_hash(purpose: str, secret: str) -> bytes:
    """The lookup key of a secret that is not a Bearer token. It never equals a token's hash."""
    return hashlib.sha512(f"{purpose}\0{secret}".encode()).digest()


def check_envelope(packet: Packet, service: str, writes: bool, now: datetime) -> None:
    """Check that the packet is meant for this server, whole and fresh."""
    if packet.target_service != service:
        raise errors.WRONG_SERVICE(
            f"target_service must be exactly {service}.", field="target_service"
        )
    if digest(digest_input(vars(packet))) != packet.payload_digest:
        raise errors.PAYLOAD_DIGEST_MISMATCH(field="payload_digest")
    if not writes and packet.proof is None:
        return
    left = packet.expires_at and (datetime.fromisoformat(packet.expires_at) - now).total_seconds()
    if not left or left < 0:
        raise errors.REQUEST_EXPIRED(
            f"expires_at must be after the server's time, {format_time(now)}. "
            "Check the clock, and sign again with the same request_id.",
            field="expires_at",
        )
    if left > PACKET_SECONDS.default:
        raise errors.REQUEST_EXPIRY_TOO_LONG(
            f"expires_at may be at most {PACKET_SECONDS.default} seconds after the server's time, "
            f"{format_time(now)}. Check the clock.",
            field="expires_at",
        )


class Authenticator:
    def __init__(
        self, database: Database, principals: dict[bytes | str, Principal] | None = None
    ) -> None:
        self._database = database.lane("unproven")  # a flood of made-up tokens has one ration
        self._principals = {} if principals is None else principals

    async def _look_up(self, query: str, key: bytes | str) -> Principal | None:
        for row in await self._database.fetch(query, key):
            if len(self._principals) >= _REMEMBERED:
                self._principals.clear()
            return self._principals.setdefault(key, Principal(*row))
        return None

    async def bearer(self, token: str | None) -> Principal:
        if token is None:
            return NOBODY
        hashed = token_hash(token)
        principal = self._principals.get(hashed) or await self._look_up(
            SQL.principal_by_token, hashed
        )
        if principal is None:
            raise errors.INVALID_TOKEN()
        return principal

    async def packet(self, packet: Packet, own_key: bytes | None = None) -> Principal:
        """`own_key` is the key that a newcomer's packet brings along and must be signed with."""
        proof = packet.proof
        if proof is None and packet.subject is None and own_key is None:
            return NOBODY
        if proof is None or (own_key and not proof.signature):
            raise errors.AUTHENTICATION_REQUIRED("Sign this packet.", field="proof")
        if proof.signature is None:
            principal = await self.bearer(proof.token)
            if principal.credential != proof.credential_id or packet.subject not in (
                None,
                principal.subject,
            ):
                raise errors.INVALID_TOKEN("The token belongs to another credential_id or subject.")
            return principal

        key_id = proof.signature.key_id
        signer = (
            Principal(None, None, keys.subject_id(own_key), own_key)
            if own_key
            else self._principals.get(key_id) or await self._look_up(SQL.principal_by_id, key_id)
        )
        if signer is None or signer.public_key is None:
            raise errors.CREDENTIAL_NOT_FOUND(field="proof.signature.key_id")
        signed = signature_input(vars(packet))
        if packet.subject != signer.subject or not keys.verify(
            signer.public_key, "request", signed, proof.signature.value
        ):
            raise errors.INVALID_SIGNATURE()
        if own_key:
            # A newcomer runs as anonymous, so nothing later would refuse a revoked key's replay.
            for id, space, *_ in await self._database.fetch(
                SQL.principal_by_id, keys.key_id(own_key)
            ):
                [known] = await InSpace(self._database, space).fetch(SQL.caller, id)
                if known["revoked"]:
                    raise errors.CREDENTIAL_REVOKED()
        return signer
