"""Requests on the wire: the full packet with its digest and proof, and the Bearer short form."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, Strict, model_validator

from restante.schema.codec import format_time
from restante.schema.core.models import Arguments, Digest, RequestId
from restante.schema.core.signing import make_packet as make_packet
from restante.schema.wire import digest_input as digest_input
from restante.schema.wire import signature_input as signature_input


def _six_digits(text: str) -> str:
    try:
        if text.endswith("Z"):
            return format_time(datetime.fromisoformat(text).astimezone(UTC))
    except ValueError:
        pass
    raise ValueError("must be a UTC time such as 2030-01-01T00:00:00.000000Z")


def _distinct(pairs: list[tuple[str, int]]) -> list[tuple[str, int]]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("names one resource twice; name each once")
    return pairs


WireId = Annotated[str, Field(min_length=1, max_length=160, pattern=r"^[^\x00]*$")]
Generation = Annotated[int, Field(ge=0, lt=2**63)]
ExpectedGenerations = Annotated[
    list[Annotated[tuple[WireId, Generation], Strict(False)]],
    Field(max_length=64),
    AfterValidator(_distinct),
]
ReturnFields = Annotated[list[WireId], Field(max_length=30)]
ContractVersion = Annotated[int, Field(ge=1, lt=2**31)]


class PacketSignature(Arguments):
    key_id: WireId
    algorithm: Literal["ed25519"]
    value: WireId


class Proof(Arguments):
    """A signature with `certificates` (accepted, and granting nothing), or a token."""

    signature: PacketSignature | None = None
    certificates: Annotated[list[WireId], Field(max_length=16)] | None = None
    credential_id: WireId | None = None
    token: WireId | None = Field(None, repr=False)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = {name for name, value in self.__dict__.items() if value is not None}
        if given not in ({"signature", "certificates"}, {"credential_id", "token"}):
            raise ValueError("must be {signature, certificates} or {credential_id, token}")
        return self


class Packet(Arguments):
    """A complete request that carries its own proof."""

    request_id: RequestId
    protocol_version: Annotated[int, Field(ge=1, le=1)]
    operation: str = Field(max_length=128, pattern=r"^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)+$")
    contract_version: ContractVersion
    target_service: str = Field(max_length=2048)
    subject: WireId | None
    arguments: dict[str, Any]
    expected_generations: ExpectedGenerations
    expires_at: Annotated[str, Field(max_length=40), AfterValidator(_six_digits)] | None
    payload_digest: Digest
    proof: Proof | None
    return_fields: ReturnFields = Field(default_factory=list)
    source: Literal["msg", "manual", "mcp", "unknown"] = "unknown"


class ShortRequest(Arguments):
    """A request whose proof, if it has one, is a Bearer token. Reads need no id."""

    request_id: RequestId | None = None
    arguments: dict[str, Any] = Field(default_factory=dict)
    contract_version: ContractVersion | None = None
    expected_generations: ExpectedGenerations = Field(default_factory=list)
    return_fields: ReturnFields = Field(default_factory=list)
