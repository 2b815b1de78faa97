"""A published short code keeps its meaning for good."""

import pytest

from restante.schema.generate import dictionary
from tests.tools.generate import ROOT, SHORT_CODES

PINNED = (ROOT / SHORT_CODES).read_text(encoding="utf-8")


def lost(pinned):
    """The pinned lines whose code is neither served nor retired with the same meaning."""
    served = dictionary.published()
    retired = tuple(f"{identity}:" for _, identity in dictionary.RETIRED)
    return [
        line
        for line in pinned.splitlines()
        if line not in served and not line.split(" ", 2)[2].startswith(retired)
    ]


def test_every_published_code_is_served_or_retired():
    assert lost(PINNED) == [], (
        f"Add these to dictionary.RETIRED or, if no release had them, delete them in {SHORT_CODES}."
    )


def test_no_code_has_two_meanings():
    codes = [line.split()[0] for line in PINNED.splitlines()]
    assert len(codes) == len(set(codes))


@pytest.mark.parametrize(
    "line", ["oaaaaaaa operation gone.away@1", "oaaaaaaa operation discovery.get@1"]
)
def test_generating_does_not_hide_a_removed_or_changed_code(line):
    assert lost(dictionary.pinned(f"{line}\n")) == [line]
