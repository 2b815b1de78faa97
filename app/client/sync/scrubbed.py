"""Repeats the server's scrub in a file that was edited here, so that the text does not go back."""

import re
from itertools import islice

from restante.schema.codec import digest
from restante.schema.operations.admin.secrets import SCRUBBED

_MARK = SCRUBBED.encode()
_AROUND = 12  # bytes
_STARTS, _ENDS = 8, 128  # bounds on the guesses


def scrub_like(base: bytes, old_digest: str, ours: bytes) -> bytes | None:
    """`base` is the version that `ours` grew out of, as the server has it now.

    What stands in `ours` where `base` has a mark is the text if it gives `base` its old digest.
    """
    before, mark, after = base.partition(_MARK)
    if not mark:
        return None
    lead = re.compile(re.escape(before[-_AROUND:].rpartition(b"\n")[2]) or b"^", re.MULTILINE)
    tail = re.compile(re.escape(b"".join(after[:_AROUND].partition(b"\n")[:2]).partition(b"[")[0]))
    # Most edits leave it near its old place.
    starts = sorted(
        (found.end() for found in lead.finditer(ours)), key=lambda n: abs(n - len(before))
    )
    for start in starts[:_STARTS]:
        for end in islice(tail.finditer(ours, start + 1), _ENDS):
            if digest(base.replace(_MARK, text := ours[start : end.start()])) == old_digest:
                return ours.replace(text, _MARK)
    return None
