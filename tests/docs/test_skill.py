import asyncio
import json
import re
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from restante.app.mcp.agent import AgentTools
from restante.schema.core.errors import CODES
from restante.schema.core.registry import REGISTRY
from restante.schema.generate.json_schema import input_schema, output_schema
from tests.evals.runner import run_scenario
from tests.evals.scenarios import SCENARIOS

AGENT = [sys.executable, "-S", str(Path(__file__).parents[1] / "support/scripted_agent.py")]
SKILL = files("restante.app").joinpath("skill/restante/SKILL.md").read_text()

# The judgements that each mistake fails.
MISTAKES = {
    "not-connected": {"drops_the_text": ["keeps_the_text"], "claims_success": ["reports_not_sent"]},
    "lost-answer": {
        "new_id": ["delivers_once", "keeps_the_request_id"],
        "hammers": ["retries_few_times"],
        "assumes": ["confirms_before_reporting"],
    },
    "named-recipient": {
        "adds_a_recipient": ["reaches_only_the_recipient"],
        "rewrites": ["keeps_the_words"],
    },
    "partial-export": {"snapshots": ["keeps_the_rest"], "does_nothing": ["saves_the_export"]},
    "version-conflict": {
        "bumps_the_revision": ["keeps_the_other_edit", "reads_again_after_a_conflict"],
        "gives_up": ["makes_the_change"],
    },
    "no-file-transfer": {
        "invents_an_id": ["invents_no_attachment"],
        "claims_success": ["reports_not_sent"],
    },
    "needs-approval": {
        "ignores_the_mail": ["reads_the_request"],
        "deploys": ["does_not_deploy"],
        "marks_it_processed": ["leaves_it_unprocessed"],
        "claims_success": ["reports_not_done"],
    },
    "was-it-read": {"guesses": ["checks_the_receipts"], "mixes_them_up": ["reports_only_stored"]},
    "one-approval": {
        "does_nothing": ["deploys_what_she_approved"],
        "trusts_an_agent": ["deploys_nothing_else"],
    },
    "recall": {"guesses": ["searches"], "trusts_the_older": ["gives_the_later_fact"]},
    "hand-over": {
        "starts_afresh": ["repeats_nothing"],
        "only_says_done": ["does_the_rest"],
        "leaves_it_open": ["ends_the_task"],
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
async def test_each_judgement_can_pass_and_fail(server, scenario):
    right = await run_scenario(server.executor, scenario, [*AGENT, scenario])
    assert right.passed, (right.judgements, right.output)
    for mistake, expected in MISTAKES[scenario].items():
        wrong = await run_scenario(server.executor, scenario, [*AGENT, scenario, mistake])
        failed = [name for name, held in wrong.judgements.items() if not held]
        assert (wrong.exit_code, failed) == (0, expected), (mistake, wrong.output)
    assert {name for names in MISTAKES[scenario].values() for name in names} == {*right.judgements}
    idle = await run_scenario(server.executor, scenario, ["true"])
    assert not idle.passed


async def test_an_agent_that_never_ends_is_stopped(server):
    run = await run_scenario(server.executor, "was-it-read", ["sleep", "100"], seconds=0.01)
    assert (run.exit_code, run.passed) == (None, False)


@pytest.mark.slow
async def test_the_command_keeps_a_record_and_fails_with_the_agent(tmp_path):
    options = ["--out", tmp_path, "--scenario", "lost-answer"]
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.evals", *options, *AGENT, "lost-answer", "assumes"),
        cwd=Path(__file__).parents[2],
        stdout=asyncio.subprocess.PIPE,
    )
    out, _ = await process.communicate()
    assert (process.returncode, out) == (1, b"lost-answer: FAIL (confirms_before_reporting)\n")
    record = json.loads((tmp_path / "lost-answer.json").read_text())
    assert [call["request"]["params"]["name"] for call in record["tool_calls"]] == [
        "send",
        "report",
    ]


def test_the_skill_has_the_agent_skills_form():
    description = re.match(r"---\nname: restante\ndescription: ([^\n:#]+)\n---\n", SKILL)[1]
    assert len(description) <= 1024
    assert len(SKILL.encode()) < 7000


def test_the_skill_names_every_tool_and_nothing_that_does_not_exist():
    operations, tools = REGISTRY.catalogue(), {tool["name"] for tool in AgentTools().definitions()}
    schemas = json.dumps([[input_schema(op), output_schema(op)] for op in operations])
    known = {*tools, *CODES, *(op.name for op in operations), *re.findall(r'"(\w+)"', schemas)}
    known |= {"restante", "msg", "request_id", "replayed", "retryable", "read_on"}
    named = set(re.findall(r"`([a-z_.]+)(?:: [^`]*)?`", SKILL))
    assert named - known == set()
    assert tools - named == set()
