"""What every command works with: the client, the output and the errors.

    @click.command()
    @pass_frame
    def command(frame: Frame) -> None:
        frame.show(frame.call("inbox.pending"), lambda data: [f"{data['count']} pending"])

A `RestanteError` or `OSError` that escapes a command becomes a message and an exit code.
"""

import os
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import click

from restante.app.cli import exits, terminal
from restante.schema.core.errors import RestanteError

if TYPE_CHECKING:
    from restante.app.client import Client
    from restante.app.client.base import RequestOptions
    from restante.app.client.options import Options
    from restante.schema.core.result import Result

# Someone is waiting at a prompt, so a server that is down is reported sooner than in a program.
_RETRY_SECONDS = 3.0


@dataclass
class Frame:
    server: str | None = None
    profile: str | None = None
    transport: str | None = None
    json: bool = False
    # The options of `msg admin`.
    data: str | None = None
    database_url: str | None = field(default=None, repr=False)
    # The id of the write under way, if the command can take it back as --request-id.
    _resumable: str | None = None

    def client_options(self) -> "Options":
        """For a client of a command's own: `Client(frame.server, **frame.client_options())`."""
        return {"profile": self.profile, "transport": self.transport}

    @cached_property
    def client(self) -> "Client":
        from restante.app.client import Client

        options = self.client_options()
        if not os.environ.get("MSG_RETRY_SECONDS"):
            options["retry_seconds"] = _RETRY_SECONDS
        return click.get_current_context().find_root().with_resource(Client(self.server, **options))

    @cached_property
    def space(self) -> str:
        """The name of the caller's space."""
        profile = self.client.profile
        return profile.space if profile else str(self.call("identity.whoami")["space"])

    def resumable(self, request_id: str | None) -> str:
        """The id that repeats this command: the one given as --request-id, or else a fresh one."""
        from restante.app.client.protocol import new_request_id

        self._resumable = new_request_id() if request_id is None else request_id
        return self._resumable

    def committed(self, request_id: str | None, operation: str) -> dict[str, Any] | None:
        """The result envelope of an earlier run's write, if there was one.

        Arguments that follow from a read have changed since, so the server cannot replay it.
        """
        if request_id is None:
            return None
        status = self.request("request.status", {"request_id": request_id})
        if status.error and not status.error.retryable:
            return None
        result = status.unwrap().get("result")
        return result if result and result["operation"] == operation else None

    def request(
        self, operation: str, arguments: dict[str, Any], **options: Unpack["RequestOptions"]
    ) -> "Result":
        """Passing `request_id`, even as None, says that the command has --request-id."""
        from restante.app.client.protocol import outline_of

        client = self.client
        if "request_id" in options and outline_of(operation).writes:
            options["request_id"] = self.resumable(options["request_id"])
        return client.request(operation, arguments, **options)

    def call(
        self,
        operation: str,
        arguments: dict[str, Any] | None = None,
        **options: Unpack["RequestOptions"],
    ) -> dict[str, Any]:
        """The operation's data. Arguments that are None are left out."""
        given = {name: value for name, value in (arguments or {}).items() if value is not None}
        data: dict[str, Any] = self.request(operation, given, **options).unwrap()
        return data

    def show(self, data: Any, lines: Callable[[Any], Iterable[str]] | None = None) -> None:
        """Print `data` as JSON or as its `lines`, in each of which every control is disarmed."""
        if self.json or lines is None:
            terminal.print_json(data)
        else:
            terminal.print_lines(lines(data))

    def note(self, text: str) -> None:
        """A remark for a person. It goes to standard error, so it stays out of pipes."""
        terminal.print_lines([text], error=True)

    def report(self, error: RestanteError) -> int:
        """Print an error and give its exit code."""
        code = exits.code_for(error)
        request_id = self._resumable or getattr(error, "request_id", None)
        if self.json:
            members = {"request_id": request_id, "error": error.to_dict(), "data": error.data}
            terminal.print_json({key: value for key, value in members.items() if value is not None})
            return code
        self.note(f"msg: {error.message} [{error.code}]")
        if self._resumable and code in (exits.RETRY, exits.UNTRUSTED, exits.INTERRUPTED):
            again = f"--request-id {shlex.quote(self._resumable)}"
            self.note(f"msg: To try again with no risk of doing it twice, add {again}")
        return code


pass_frame = click.make_pass_decorator(Frame, ensure=True)
