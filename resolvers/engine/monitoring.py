"""What the engine reports of its work. Metrics and logs each choose what to expose."""

from dataclasses import dataclass


@dataclass(slots=True)
class Answered:
    """One request's end. Only `request_id` is the caller's own text."""

    operation: str | None  # a declared name, or None if the request named no operation
    request_id: str | None
    subject: str | None
    code: str  # "ok", or the error's
    seconds: float
    waited: bool = False  # the caller asked to wait, so the time says nothing of the server


class Monitor:
    """Called on the event loop, in the path of requests: it must be quick and must not raise."""

    def answered(self, event: Answered) -> None:
        pass

    def committed(self, writes: int, seconds: float) -> None:
        """A shared transaction ran this many writes."""

    def queued(self, change: int) -> None:
        """Writes joined a commit queue, or left it."""

    def waiting(self, change: int) -> None:
        """A request began to wait for news, or ended."""

    def responded(self, method: str, route: str, status: int, seconds: float) -> None:
        """An HTTP exchange ended, whether or not it ran an operation. `route` is a pattern."""
