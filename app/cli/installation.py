"""What the client distribution leaves out, and how to get it."""

import json
import shlex
from importlib.util import find_spec

from restante.schema.core.errors import RestanteError

NOT_INSTALLED = "not_installed"


def _source() -> str:
    """Where the client came from. No index has Restante, so a bare name would get a stranger's."""
    from importlib.metadata import distributions

    for client in distributions(name="restante-client"):
        origin = json.loads(client.read_text("direct_url.json") or "{}")
        if "vcs_info" in origin:
            return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return "git+URL_OF_THE_REPOSITORY"


def has_server() -> bool:
    return find_spec("restante.resolvers") is not None


def require_server(what: str) -> None:
    if not has_server():
        package = shlex.quote(f"restante @ {_source()}")
        raise RestanteError(
            NOT_INSTALLED,
            f"{what} needs the server, and only the client is installed here. Run it on the "
            f"server's machine, or in another environment: pip install {package}",
        )


def require_mcp(what: str) -> None:
    # Only version 2 of the SDK has mcp_types. Some agent frameworks install version 1.
    if not all(map(find_spec, ("aiohttp", "mcp", "mcp_types"))):
        package = shlex.quote(f"restante-client[mcp] @ {_source()}#subdirectory=client")
        raise RestanteError(
            NOT_INSTALLED,
            f"{what} needs version 2 of the MCP SDK, and aiohttp. Add them: pip install {package}",
        )
