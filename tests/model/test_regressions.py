"""Short histories for the state machine, each of which once showed a fault."""

import pytest

from tests.model.machine import machines
from tests.model.rules.base import By


@pytest.fixture
def state(database_url, tmp_path):
    with machines(database_url, tmp_path) as (new_machine, _):
        yield new_machine()


def test_p18_a_reserved_part_is_recovered_after_another_request_stored_it(state):
    state.put(by=By(), fate="held", upload=0, offset=0)
    state.crash(server=0)
    state.put(by=By(), fate="answered", upload=0, offset=0)
    state.recover(by=By(), call=0)
    state.teardown()


def test_p09_a_post_that_opened_under_a_grant_is_not_missed_once_the_grant_is_gone(state):
    state.reopen(by=By(), fate="answered", changes=["let bob read", "open", "shut bob out"])
    state.teardown()
