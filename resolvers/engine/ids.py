"""Fresh ids."""

import os
import time


def new_id(prefix: str) -> str:
    """32 hex digits. The first 12 are the time, only so that index inserts stay close together."""
    return f"{prefix}_{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"
