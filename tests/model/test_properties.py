"""Random histories against the reference in tests/model.

MSG_TEST_SOAK=1 runs many long ones from a new seed. MSG_TEST_SEED replays a run, and cuts its
failure down to a short history.
"""

import logging
import os
import random
import re
from pathlib import Path

import pytest
from hypothesis import Phase, seed, settings
from hypothesis.internal.conjecture.engine import ConjectureRunner
from hypothesis.stateful import run_state_machine_as_test
from hypothesis.strategies._internal.featureflags import FeatureFlags

from tests.model.coverage import unreached
from tests.model.machine import Machine, TeamMachine, TrashMachine, machines

MODEL = Path(__file__).parent
SOAK = settings.get_current_profile_name() == "soak"
REPLAY = os.environ.get("MSG_TEST_SEED")
# For each machine: how many histories, their most steps, and a seed that reaches everything.
RUNS = {Machine: (8, 150, 3), TeamMachine: (5, 40, 0), TrashMachine: (4, 40, 0)}


@pytest.fixture
def plain_draws(monkeypatch):
    if not SOAK:  # a few histories reach most if each is new and uses every rule
        monkeypatch.setattr(ConjectureRunner, "generate_mutations_from", lambda *_: None)
        monkeypatch.setattr(FeatureFlags, "is_enabled", lambda *_: True)


def explore(new_machine, histories, steps, number):
    options = settings(
        max_examples=settings().max_examples if SOAK else histories,
        stateful_step_count=steps,
        phases=[Phase.generate, Phase.shrink] if SOAK or REPLAY else [Phase.generate],
        report_multiple_bugs=False,
    )
    try:
        run_state_machine_as_test(seed(number)(new_machine), settings=options)
    except Exception as failure:
        failure.add_note(
            f"To replay and shrink this: {'MSG_TEST_SOAK=1 ' * SOAK}MSG_TEST_SEED={number} "
            ".venv/bin/pytest tests/model/test_properties.py\n"
            "To keep it, paste the steps into tests/model/test_regressions.py."
        )
        raise


@pytest.mark.slow
@pytest.mark.timeout(0 if SOAK or REPLAY else 400)
@pytest.mark.parametrize("machine", RUNS)
def test_p01_to_p18_hold_in_random_histories(machine, database_url, tmp_path, plain_draws, caplog):
    caplog.set_level(logging.ERROR)  # each injected fault logs a warning
    histories, steps, usual = RUNS[machine]
    first = int(REPLAY or (random.randrange(2**32) if SOAK else usual))
    with machines(database_url, tmp_path, machine) as (new_machine, reached):
        # Any change to the rules changes the histories, so one seed may come to miss something.
        for number in range(first, first + 4):
            explore(new_machine, histories, steps, number)
            if not unreached(machine, reached):
                break
    assert unreached(machine, reached) == []


def test_the_reference_and_its_signer_use_nothing_of_the_product():
    for path in [*MODEL.glob("reference/*.py"), MODEL / "encoding.py"]:
        for module in re.findall(r"(?:from|import) ((?:restante|tests)\S*)", path.read_text()):
            assert module.startswith(("tests.model.reference", "tests.model.encoding")), path
