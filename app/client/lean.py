"""Calls for a process that lives for milliseconds: the standard library and nacl, and no retries.

`Client` takes several times as long to import as such a process takes in all.
"""

import http.client
import json
import os
import re
import time
from typing import Any

from restante import __version__
from restante.schema import wire
from restante.schema.signer import Signer

# URLs that `address.secure_url` would leave as they are.
_PLAIN_URL = (
    r"https://[a-z0-9.-]+(:(?!443$)[1-9]\d*)?|http://(127\.0\.0\.1|localhost|\[::1]):[1-9]\d{2,4}"
)


class RefusedError(Exception):
    """The server answered with an error."""

    def __init__(self, envelope: dict[str, Any]) -> None:
        self.retryable = bool(envelope["error"].get("retryable"))
        self.code: str = envelope["error"]["code"]
        super().__init__(f"{envelope['error'].get('message')} [{self.code}]")


class LeanClient:
    """One identity on one connection, which it keeps open."""

    def __init__(
        self,
        server: str,
        *,
        subject: str | None = None,
        seed: bytes | None = None,
        token: str | None = None,
        receipt_key: bytes | None = None,
    ) -> None:
        self.server, self.subject, self.receipt_key = server, subject, receipt_key
        self._seed, self._token = seed, token
        scheme, _, address = server.partition("://")
        kind = http.client.HTTPSConnection if scheme == "https" else http.client.HTTPConnection
        self._connection = kind(address)

    @classmethod
    def of_profile(cls, folder: str, name: str, server: str | None = None) -> "LeanClient | None":
        """None unless `name` is plainly one profile's file. `resolved` settles the rest."""
        if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]*", name):
            return None
        try:
            with open(os.path.join(folder, "profiles", f"{name}.json"), "rb") as file:
                profile = json.load(file)
            url, pinned = profile["server"], profile.get("receipt_key")
            if server not in (None, url) or not re.fullmatch(_PLAIN_URL, url):
                return None
            seed, receipt_key = wire.unb64(profile["key"]), pinned and wire.unb64(pinned)
            client = cls(url, subject=profile["subject"], seed=seed, receipt_key=receipt_key)
        except (OSError, ValueError, LookupError, TypeError):
            return None
        return client if len(seed) == 32 else None

    @classmethod
    def resolved(cls, server: str | None, name: str | None) -> "LeanClient":
        """As `msg mcp` picks its identity, at the cost of the imports. Raises `RestanteError`."""
        from restante.app.client.options import resolve

        setup = resolve(server, {"profile": name, "implicit_owner": False})
        return cls(
            setup.server,
            subject=setup.subject,
            seed=setup.key.seed if setup.key else None,
            token=setup.token,
            receipt_key=setup.receipt_key,
        )

    def close(self) -> None:
        self._connection.close()

    def _packet(self, seed: bytes, **members: Any) -> dict[str, Any]:
        expiry = time.gmtime(time.time() + wire.PACKET_SECONDS)
        packet = wire.unsigned_packet(
            target_service=self.server,
            subject=self.subject,
            expires_at=time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", expiry),
            **members,
        )
        return packet | {"proof": Signer(seed).proof(packet)}

    def request(
        self,
        operation: str,
        arguments: dict[str, Any],
        *,
        timeout: float,
        request_id: str | None = None,
        version: int = 1,
    ) -> dict[str, Any]:
        """The envelope of a success. A write's receipt is for the caller to check.

        Raises `RefusedError`, or `OSError` if no result came.
        """
        request_id = request_id or os.urandom(16).hex()
        body = {"request_id": request_id, "arguments": arguments, "contract_version": version}
        headers = {"Content-Type": "application/json", "User-Agent": f"restante/{__version__}"}
        if self._seed:
            body = self._packet(self._seed, operation=operation, **body)
        else:
            headers["Authorization"] = f"Bearer {self._token}"
        connection = self._connection
        connection.timeout = timeout
        try:
            if connection.sock:
                connection.sock.settimeout(timeout)
            connection.request("POST", f"/-/p/{operation}", wire.canonical_json(body), headers)
            envelope: dict[str, Any] = json.load(connection.getresponse())
            if "error" in envelope:
                raise RefusedError(envelope)
            if envelope["request_id"] != request_id:
                raise ValueError
        except OSError:
            self.close()
            raise
        except (http.client.HTTPException, ValueError, LookupError, TypeError):
            self.close()
            raise ConnectionError("the answer is not this request's result") from None
        return envelope
