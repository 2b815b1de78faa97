"""The write rate of each subject: a bucket that holds one second's allowance."""

import time

from restante.schema.core import errors

_TRACKED = 50_000


class WriteRate:
    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._full_at: dict[str, float] = {}

    def spend(self, subject: str) -> None:
        if not self._per_second:
            return
        now = time.monotonic()
        debt = max(self._full_at.get(subject, now) - now, 0) + 1 / self._per_second
        if debt > 1:
            raise errors.RATE_LIMITED(
                f"A subject may write {self._per_second} times a second. "
                "Wait, then retry with the same request_id.",
                retry_after=1,
            )
        if len(self._full_at) >= _TRACKED:
            self._full_at = {key: at for key, at in self._full_at.items() if at > now}
        self._full_at[subject] = now + debt
