"""The result envelope that every transport answers with, and its receipt."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from restante.schema import keys
from restante.schema.codec import canonical_json, dump_json
from restante.schema.core.errors import RestanteError


@dataclass(slots=True)
class Result:
    """An answer. `envelope["data"]` is the operation's record, or the same as a plain object."""

    envelope: dict[str, Any]
    error: RestanteError | None = None

    @classmethod
    def failure(
        cls,
        error: RestanteError,
        request_id: str | None = None,
        operation: str | None = None,
        subject: str | None = None,
    ) -> "Result":
        """Without a request id there is only `error`, which is all that clients then expect."""
        envelope: dict[str, Any] = {}
        if request_id is not None:
            envelope = {"request_id": request_id, "operation": operation, "status": "error"}
        if subject is not None:
            envelope["actor"] = envelope["subject"] = subject
        envelope["error"] = error.to_dict()
        if error.data is not None:
            envelope["data"] = error.data
        return cls(envelope, error)

    @property
    def http_status(self) -> int:
        return self.error.http_status if self.error else 200

    def unwrap(self) -> Any:
        """The data, or the error raised."""
        if self.error:
            raise self.error
        return self.envelope["data"]

    def to_json(self) -> bytes:
        return dump_json(self.envelope)


def members(data: Any) -> dict[str, Any]:
    """The fields of a result's data, whether it is a record or a plain object."""
    return data if isinstance(data, dict) else vars(data)


def result_signature_input(envelope: dict[str, Any], secrets: Collection[str] = ()) -> bytes:
    """What a receipt signs: the result as sent, less `receipt`, `replayed` and secret fields."""
    signed = {key: value for key, value in envelope.items() if key not in ("receipt", "replayed")}
    if secrets:
        data = members(signed["data"])
        signed["data"] = {key: value for key, value in data.items() if key not in secrets}
    return canonical_json(signed)


def result_signature_holds(
    envelope: dict[str, Any], public_key: bytes, secrets: Collection[str] = ()
) -> bool:
    """Whether a parsed answer carries a receipt by this key."""
    signature = envelope.get("receipt", {}).get("value", "")
    return keys.verify(public_key, "receipt", result_signature_input(envelope, secrets), signature)
