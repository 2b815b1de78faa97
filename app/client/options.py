"""Settles who calls which server, from the arguments, the environment and the local profiles."""

import os
import re
from dataclasses import dataclass, field
from typing import TypedDict

from restante.app.client.address import DEFAULT_SERVER, normalise_url, secure_url
from restante.app.client.errors import INVALID_SETTING, PROFILE_REQUIRED
from restante.app.client.profiles import Profile, select_profile
from restante.app.client.transports import TRANSPORTS
from restante.schema.codec import unb64
from restante.schema.core.errors import RestanteError
from restante.schema.keys import SigningKey, subject_id

TIMEOUT_SECONDS = 30.0
RETRY_SECONDS = 10.0


class Options(TypedDict, total=False):
    """The keyword arguments of `Client` and `AsyncClient`."""

    token: str | None
    key: SigningKey | bytes | None
    subject: str | None
    profile: str | None
    anonymous: bool
    # False keeps an owner's profile from being picked merely because it is the only one.
    implicit_owner: bool
    transport: str | None
    receipt_key: str | None
    timeout: float | None
    retry_seconds: float | None


@dataclass(kw_only=True)
class Setup:
    server: str
    transport: str
    timeout: float
    retry_seconds: float
    profile: Profile | None
    token: str | None = field(repr=False)
    key: SigningKey | None
    # These two are learnt from the server where they are not given.
    subject: str | None
    receipt_key: bytes | None


def _invalid(name: str, rule: str) -> RestanteError:
    return RestanteError(INVALID_SETTING, f"{name} (MSG_{name.upper()}) {rule}.", field_path=name)


def _environment(name: str) -> str | None:
    return os.environ.get(f"MSG_{name.upper()}", "").strip() or None


def _seconds(name: str, given: float | None, default: float, least: float) -> float:
    try:
        seconds = float(_environment(name) or default) if given is None else given
        if least <= seconds <= 86400:
            return seconds
    except ValueError:
        pass
    raise _invalid(name, f"must be a number of seconds from {least} to 86400")


def _receipt_key(text: str | None) -> bytes | None:
    try:
        if text is None or len(unb64(text)) == 32:
            return unb64(text) if text else None
    except ValueError:
        pass
    raise _invalid("receipt_key", "must be the public key from /_capabilities")


def _signing_key(key: SigningKey | bytes | None) -> SigningKey | None:
    if key is None or isinstance(key, SigningKey):
        return key
    if not isinstance(key, bytes) or len(key) != 32:
        raise RestanteError(
            INVALID_SETTING, "key must be a SigningKey or its seed of 32 bytes.", field_path="key"
        )
    return SigningKey(key)


def _profile(name: str | None, server: str | None, implicit_owner: bool) -> Profile:
    name = _environment("as") if name is None else name
    profile = select_profile(name, server)
    if name is None and profile.role == "owner" and not implicit_owner:
        raise RestanteError(
            PROFILE_REQUIRED,
            "The only profile is the owner's, which an agent should not use by accident. Make one "
            f"with `msg admin agent add NAME` and pass --as NAME, or pass --as {profile.name}.",
        )
    return profile


def resolve(server: str | None, options: Options) -> Setup:
    """An argument goes before the environment, and MSG_TOKEN before a profile."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    token, name = options.get("token"), options.get("profile")
    key = _signing_key(options.get("key"))
    given = sum(value is not None for value in (token, key, name)) + options.get("anonymous", False)
    if given > 1:
        raise RestanteError(INVALID_SETTING, "Give only one of token, key, profile and anonymous.")
    if not given:
        token = _environment("token")
    if token is not None and not re.fullmatch(r"[!-~]{1,160}", token := token.strip()):
        raise _invalid("token", "is not a token; copy it again")

    server = server or _environment("server")
    server = server and normalise_url(server)
    subject = options.get("subject") or (subject_id(key.public_key) if key else None)
    receipt_key = options.get("receipt_key") or _environment("receipt_key")
    profile = None
    if name is not None or not (given or token):
        profile = _profile(name, server, options.get("implicit_owner", True))
        key, subject = SigningKey(unb64(profile.key)), profile.subject
        server, receipt_key = server or profile.server, receipt_key or profile.receipt_key

    transport = options.get("transport") or _environment("transport") or "http"
    if transport not in TRANSPORTS:
        raise _invalid("transport", f"must be one of {', '.join(TRANSPORTS)}")
    return Setup(
        server=secure_url(server or DEFAULT_SERVER),
        transport=transport,
        timeout=_seconds("timeout", options.get("timeout"), TIMEOUT_SECONDS, 0.001),
        retry_seconds=_seconds("retry_seconds", options.get("retry_seconds"), RETRY_SECONDS, 0),
        profile=profile,
        token=token,
        key=key,
        subject=subject,
        receipt_key=_receipt_key(receipt_key),
    )
