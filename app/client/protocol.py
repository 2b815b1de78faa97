"""All that a client decides, with no network I/O.

Each conversation is a generator. It yields a `Send` or the seconds to pause; a driver does that,
and sends the `HttpAnswer` back in or throws the network's error in.
"""

import json
import os
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, TypeVar

from restante.app.client import answers, transports
from restante.app.client.answers import HttpAnswer
from restante.app.client.binding import Generations
from restante.app.client.errors import INVALID_ANSWER, WRITES_SENT, CallError, NotSentError
from restante.app.client.methods import OUTLINES
from restante.app.client.options import Setup
from restante.app.client.profiles import update_profile
from restante.app.client.transports import TRANSPORTS, HttpRequest
from restante.schema.codec import b64, canonical_json, refuse_unstorable_text
from restante.schema.core import errors
from restante.schema.core.backoff import Backoff
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import WAIT_SECONDS
from restante.schema.core.outline import Outline
from restante.schema.core.result import Result
from restante.schema.core.signing import make_packet
from restante.schema.wire import PACKET_SECONDS

if TYPE_CHECKING:
    from restante.schema.core.registry import AnyOperation

T = TypeVar("T")

_PACKET_LIFETIME = timedelta(seconds=PACKET_SECONDS)
_BACKOFF = Backoff(first=0.05, longest=2, jitter=0.5)
_BEARER_SECONDS = 900


@dataclass(slots=True)
class Send:
    request: HttpRequest
    timeout: float


Conversation = Generator[Send | float, Any, T]


@dataclass(slots=True)
class _Intent:
    """What stays the same from one attempt to the next."""

    operation: Outline
    request_id: str
    arguments: dict[str, Any]
    expected_generations: list[tuple[str, int]]
    return_fields: list[str]
    transport: str


def _declaration(name: str) -> "AnyOperation":
    from restante.schema.core.registry import REGISTRY  # slow to import, with pydantic

    return REGISTRY.find_versioned(name)


def outline_of(name: str) -> Outline:
    """The table has the newest versions. The Registry knows the rest, and refuses a wrong name."""
    return OUTLINES.get(name) or _declaration(name).outline


def new_request_id() -> str:
    return os.urandom(16).hex()


def plain(members: dict[str, Any]) -> Any:
    """A copy as the server will parse it, which is what has to be signed."""
    try:
        refuse_unstorable_text(members["arguments"])
        return json.loads(canonical_json(members))
    except (TypeError, ValueError, RecursionError) as error:
        raise errors.INVALID_ARGUMENT(
            "The request must be JSON: dicts, lists, text, finite numbers, booleans and None "
            f"({type(error).__name__})."
        ) from None


def generation_pairs(given: Generations | None) -> list[tuple[str, int]]:
    return list(given.items() if isinstance(given, Mapping) else given or ())


def split_keywords(
    operation: "AnyOperation", keywords: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A method's arguments and options. A trailing `_` sets an argument off from reserved words."""
    around = ("request_id", "expected_generations") if operation.writes else ()
    options = {key: keywords.pop(key, None) for key in around}
    return {k.removesuffix("_"): v for k, v in keywords.items() if v is not None}, options


def _wait(arguments: dict[str, Any]) -> float:
    wait = arguments.get("wait")
    return min(max(wait, 0), WAIT_SECONDS.default) if isinstance(wait, int | float) else 0


class Protocol:
    """What it learns on the way is replaced whole, never edited, so threads may share it."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._token_id: str | None = None
        self._bearer: tuple[str, float] | None = None

    def request(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        request_id: str | None = None,
        expected_generations: Generations | None = None,
        return_fields: Iterable[str] = (),
        transport: str | None = None,
    ) -> Conversation[Result]:
        """Run an operation to its end. Every failure, local ones too, is a result."""
        request_id = new_request_id() if request_id is None else request_id
        try:
            operation = outline_of(name)
            name = operation.name
            members = {
                "request_id": request_id,
                "arguments": dict(arguments or {}),
                "expected_generations": generation_pairs(expected_generations),
                "return_fields": list(return_fields),
            }
            intent = _Intent(
                operation, transport=transport or self.setup.transport, **plain(members)
            )
            envelope = yield from self._retrying(lambda: self._attempt(intent))
        except RestanteError as error:
            envelope = Result.failure(error, request_id, name).envelope
        if "error" not in envelope:
            return Result(envelope)
        envelope = {"request_id": request_id, "operation": name, "status": "error", **envelope}
        return Result(envelope, CallError.from_envelope(envelope))

    def typed(self, name: str, keywords: dict[str, Any]) -> Conversation[Any]:
        """A generated method's call."""
        operation = _declaration(name)
        arguments, options = split_keywords(operation, keywords)
        result = yield from self.request(name, arguments, **options)
        data = result.unwrap()
        try:
            return operation.load_result(data)
        except ValueError:
            error = CallError(
                INVALID_ANSWER,
                f"The result of {name} is not as this client knows it. Upgrade it, or use `call`.",
                data=data,
            )
            error.request_id = result.envelope["request_id"]
            raise error from None

    def bearer(self) -> Conversation[str | None]:
        """The client's token, or for a key a short-lived one with at least half its life left."""
        if not self.setup.key:
            return self.setup.token
        if self._bearer and time.time() < self._bearer[1]:
            return self._bearer[0]
        renew_at = time.time() + _BEARER_SECONDS / 2
        arguments = {"ttl_seconds": _BEARER_SECONDS, "label": "client session"}
        for _ in range(3):
            result = yield from self.request("identity.token_create", arguments, transport="http")
            # A token whose answer was lost is never shown again, so it takes a new request.
            if not result.error or result.error.code != errors.TOKEN_DELIVERY_UNAVAILABLE.name:
                break
        token: str = result.unwrap()["token"]
        self._bearer = (token, renew_at)
        return token

    def raw_headers(
        self, path: str, headers: Mapping[str, str] | None
    ) -> Conversation[dict[str, str]]:
        """The headers of a raw request for `path`."""
        if not path.startswith("/"):  # anything else could make the URL name another host
            raise ValueError("The path must start with '/'.")
        token = yield from self.bearer()
        proof = {"Authorization": f"Bearer {token}"} if token else {}
        return {**transports.USER_AGENT, **proof, **(headers or {})}

    def check_raw(self, status: int) -> None:
        answers.refuse_redirect(self.setup.server, status)
        if status == 401:  # the cached token was revoked, but the key may still be good
            self._bearer = None

    def _retrying(
        self, attempt: Callable[[], Conversation[dict[str, Any]]]
    ) -> Conversation[dict[str, Any]]:
        deadline, failures = None, 0
        while True:
            try:
                envelope = yield from attempt()
            except RestanteError as error:
                envelope = Result.failure(error).envelope
            if envelope.get("error", {}).get("retryable") is not True:
                return envelope
            # The time for retries starts at the first failure, which a long wait may precede.
            now = time.monotonic()
            deadline = deadline or now + self.setup.retry_seconds
            at_least = envelope["error"].get("retry_after_seconds", 0)
            if not now + max(at_least, 0) < deadline:
                return envelope
            failures += 1
            yield max(at_least, min(_BACKOFF.seconds(failures), deadline - now))

    def _attempt(self, intent: _Intent) -> Conversation[dict[str, Any]]:
        setup, operation = self.setup, intent.operation
        transport = TRANSPORTS[intent.transport]
        if setup.token and intent.transport == "http":
            request = self._short_request(intent)
        else:
            if setup.token and not self._token_id and intent.transport != "path_get":
                yield from self._identify_token()
            request = transport.wrap(operation, self._packet(intent))
        receipt_key = (yield from self._receipt_key()) if operation.writes else None
        if (sent := WRITES_SENT.get() if operation.writes else None) is not None:
            sent.append(intent.request_id)
        try:
            answer: HttpAnswer = yield Send(request, setup.timeout + _wait(intent.arguments))
        except NotSentError:
            if sent:
                sent.remove(intent.request_id)
            raise
        envelope = answers.read_envelope(setup.server, answer, transport.unwrap)
        answers.check_echo(envelope, operation, intent.request_id, setup.subject)
        if receipt_key and "error" not in envelope:
            answers.check_receipt(envelope, operation, receipt_key)
        return envelope

    def _short_request(self, intent: _Intent) -> HttpRequest:
        body = {
            "request_id": intent.request_id,
            "arguments": intent.arguments,
            "contract_version": intent.operation.version,
            "expected_generations": intent.expected_generations,
            "return_fields": intent.return_fields,
        }
        proof = {"Authorization": f"Bearer {self.setup.token}"}
        return transports.post(f"/-/p/{intent.operation.name}", body, proof)

    def _packet(self, intent: _Intent) -> dict[str, Any]:
        packet = make_packet(
            intent.operation.name,
            intent.arguments,
            request_id=intent.request_id,
            target_service=self.setup.server,
            subject=self.setup.subject,
            expires_at=datetime.now(UTC) + _PACKET_LIFETIME,
            key=self.setup.key,
            contract_version=intent.operation.version,
            expected_generations=intent.expected_generations,
            return_fields=intent.return_fields,
        )
        if self.setup.token:
            packet["proof"] = {"credential_id": self._token_id, "token": self.setup.token}
        return packet

    def _identify_token(self) -> Conversation[None]:
        """A packet names its token's id and subject, and the token alone tells neither."""
        whoami = _Intent(outline_of("identity.whoami"), new_request_id(), {}, [], [], "http")
        envelope = yield from self._attempt(whoami)
        if "error" in envelope:
            raise CallError.from_envelope(envelope)
        self.setup.subject = envelope["data"].get("subject")
        self._token_id = envelope["data"].get("credential_id")

    def _receipt_key(self) -> Conversation[bytes]:
        setup = self.setup
        if setup.receipt_key is None:
            answer = yield Send(transports.get("/_capabilities"), setup.timeout)
            setup.receipt_key = answers.read_receipt_key(setup.server, answer)
            if setup.profile and setup.profile.server == setup.server:
                with suppress(OSError):  # a read-only profile still works, one request slower
                    update_profile(replace(setup.profile, receipt_key=b64(setup.receipt_key)))
        return setup.receipt_key
