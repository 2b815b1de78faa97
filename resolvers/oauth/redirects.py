"""Where a browser may be sent with a code."""

import re
from collections.abc import Iterable
from urllib.parse import urlencode

from yarl import URL

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
# Besides the reversed domain names of RFC 8252. Others may run code, as `javascript:` does.
_EDITOR_SCHEMES = ("cursor", "vscode", "vscode-insiders")
# Leaves out what parsers disagree on, so that the host on the consent page is the one visited.
_PLAIN = re.compile(r"[a-z][a-z0-9+.-]*:/(/[\w.:\[\]-]+([/?][!-~]*)?|[^/][!-~]*)", re.ASCII)

RULE = "A redirect URI must be HTTPS, HTTP on loopback or an app's own scheme, with no fragment."


def _comparable(uri: str) -> URL | None:
    """None if the URI is not allowed."""
    if not _PLAIN.fullmatch(uri) or "#" in uri or "\\" in uri:
        return None
    try:
        url = URL(uri)
        if url.scheme == "http" and url.host in _LOOPBACK:
            return url.with_port(None)  # a program on the person's machine takes any free port
    except ValueError:
        return None
    own_scheme = "." in url.scheme or url.scheme in _EDITOR_SCHEMES
    return url if own_scheme or (url.scheme == "https" and url.raw_host) else None


def is_allowed(uri: str) -> bool:
    return _comparable(uri) is not None


def is_among(uri: str, registered: Iterable[str]) -> bool:
    return is_allowed(uri) and _comparable(uri) in map(_comparable, registered)


def is_local(uri: str) -> bool:
    """Whether it leads to a program on the person's own machine, which could be any."""
    url = URL(uri)
    return url.scheme != "https" or url.host in _LOOPBACK


def destination(uri: str) -> str:
    """What to show of it. A name in another script stays in Punycode, so it passes for no other."""
    url = URL(uri)
    return url.host_port_subcomponent or "" if url.scheme in ("http", "https") else f"{url.scheme}:"


def answer(uri: str, issuer: str, state: str | None, **fields: str) -> str:
    """The URL that takes an answer to the app."""
    fields |= {"iss": issuer} if state is None else {"iss": issuer, "state": state}
    return f"{uri}{'&' if '?' in uri else '?'}{urlencode(fields)}"
