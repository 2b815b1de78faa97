"""Named fault points. Only code that holds the Executor can arm one; no request or setting can."""

from collections.abc import Awaitable, Callable


class Hooks:
    def __init__(self) -> None:
        self._armed: dict[str, Callable[[], Awaitable[None]]] = {}

    def once(self, point: str, action: Callable[[], Awaitable[None]]) -> None:
        """Run `action`, which may block or raise, the next time that `point` is reached."""
        self._armed[point] = action

    async def reach(self, point: str) -> None:
        if action := self._armed.pop(point, None):
            await action()
