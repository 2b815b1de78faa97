"""What the two clients have in common beside their generated methods."""

from collections.abc import Iterable
from typing import Any, TypedDict, Unpack

from restante.app.client.binding import Generations
from restante.app.client.methods import Methods
from restante.app.client.options import Options, resolve
from restante.app.client.profiles import Profile
from restante.app.client.protocol import Conversation, Protocol


class RequestOptions(TypedDict, total=False):
    """What a request may say beside its arguments."""

    request_id: str | None
    expected_generations: Generations | None
    return_fields: Iterable[str]


class BaseClient(Methods):
    def __init__(self, server: str | None = None, **options: Unpack[Options]) -> None:
        """Acts as `token`, `key` or `profile`; by default as MSG_TOKEN or the only profile."""
        self._protocol = Protocol(resolve(server, options))

    @property
    def server(self) -> str:
        return self._protocol.setup.server

    @property
    def profile(self) -> Profile | None:
        """The local profile in use, if any."""
        return self._protocol.setup.profile

    def _run(self, conversation: Conversation[Any]) -> Any:
        raise NotImplementedError

    def _typed(self, name: str, keywords: dict[str, Any]) -> Any:
        return self._run(self._protocol.typed(name, keywords))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.server}>"
