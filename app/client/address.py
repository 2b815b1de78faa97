"""A server's URL, in the one spelling that packets sign."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from restante.app.client.errors import INSECURE_SERVER, INVALID_SETTING
from restante.schema.core.errors import RestanteError

DEFAULT_SERVER = "http://127.0.0.1:8787"
_DEFAULT_PORTS = {"http": 80, "https": 443}


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def normalise_url(url: str) -> str:
    """Scheme, host in lower case, and the port unless it is the default one."""
    try:
        parts = urlsplit(url.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        extras = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
        if parts.scheme not in _DEFAULT_PORTS or host.split() != [host] or extras:
            raise ValueError
    except ValueError:
        # The URL stays out of the message: it may hold a password.
        raise RestanteError(
            INVALID_SETTING,
            f"The server must be a URL with only a scheme, host and port, as in {DEFAULT_SERVER}.",
            field_path="server",
        ) from None
    suffix = "" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{suffix}"


def secure_url(url: str) -> str:
    """The normalised URL, if nothing sent to it would cross a network in the clear."""
    url = normalise_url(url)
    parts = urlsplit(url)
    if parts.scheme == "http" and not _is_loopback(parts.hostname or ""):
        raise RestanteError(
            INSECURE_SERVER,
            f"{url} is plain HTTP to another machine. Use https://, or a tunnel to 127.0.0.1.",
            field_path="server",
        )
    return url
