"""Random histories with retention, against the reference."""

import logging
import random

import pytest

from tests.model.machine import machines
from tests.model.rules.retention import RetentionRules
from tests.model.test_properties import REPLAY, SOAK, explore
from tests.model.test_properties import plain_draws as plain_draws

WANTED = [
    *(f"removed a {type} item" for type in ("message", "receipt", "memory")),
    *("sweep stopped before_commit", "sweep stopped after_commit", "cursor told", "cursor went on"),
    *("message.send: replayed", "message.send: result_removed", "message.get: not_found"),
]


@pytest.mark.slow
@pytest.mark.timeout(0 if SOAK or REPLAY else 400)
def test_retention_removes_just_what_is_due(
    database_url, tmp_path, plain_draws, caplog, monkeypatch
):
    caplog.set_level(logging.ERROR)
    # The reference knows no broadcasts: inboxes must not show the difference.
    monkeypatch.setattr("restante.resolvers.mail.broadcasts._FEW_READERS", 1)
    first = int(REPLAY or (random.randrange(2**32) if SOAK else 0))
    with machines(database_url, tmp_path, RetentionRules) as (new_machine, reached):
        for number in range(first, first + 6):
            explore(new_machine, 3, 50, number)
            if all(reached[name] for name in WANTED):
                break
    assert [name for name in WANTED if not reached[name]] == []
