"""Runs an agent's command on one scenario."""

import asyncio
import json
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from restante.app.hosts.config import install_skill
from restante.app.hosts.known import HOSTS
from restante.resolvers.engine.executor import Executor
from tests.evals.scenarios import SCENARIOS, Judgements
from tests.evals.stage import Data, Stage, Step
from tests.evals.tools import serving_tools

_CLOSING = "\n\nFinish by calling the `report` tool.\n"


@dataclass(frozen=True)
class Run:
    scenario: str
    prompt: str
    exit_code: int | None  # None where it ran out of time
    judgements: Judgements
    steps: list[Step]
    tool_calls: list[Data]
    output: str

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and all(self.judgements.values())


def _environment(private: Path, folder: Path, urls: dict[str, str]) -> dict[str, str]:
    config = folder / ".mcp.json"
    servers = {name: {"type": "http", "url": url} for name, url in urls.items()}
    config.write_text(json.dumps({"mcpServers": servers}, indent=2))
    # An agent with a shell must not find the developer's own profiles, token or data.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MSG_", "EVAL_"))}
    return inherited | {
        "MSG_CONFIG_DIR": str(private / "config"),
        "MSG_DATA": str(private / "data"),
        "EVAL_MCP_CONFIG": str(config),
        **{f"EVAL_{name.upper()}_URL": url for name, url in urls.items()},
    }


async def _execute(
    command: Sequence[str], folder: Path, env: dict[str, str], seconds: float
) -> int | None:
    with (folder.parent / "prompt").open("rb") as prompt, (folder.parent / "log").open("wb") as log:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=folder,
            env=env,
            stdin=prompt,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        return await asyncio.wait_for(process.wait(), seconds)
    except TimeoutError:
        return None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # the agent, and whatever it started
        await process.wait()


async def run_scenario(
    executor: Executor,
    name: str,
    command: Sequence[str],
    *,
    skill: bool = True,
    seconds: float = 300,
) -> Run:
    with TemporaryDirectory(prefix="restante-") as temporary:
        private = Path(temporary)
        stage = Stage(executor, private / "project")
        stage.folder.mkdir()
        await stage.open()
        scenario = SCENARIOS[name](stage)
        prompt = await scenario.prepare() + _CLOSING
        (private / "prompt").write_text(prompt, encoding="utf-8")
        for skills in {host.skills for host in HOSTS.values()} if skill else ():
            install_skill(stage.folder / skills / "restante/SKILL.md")
        async with serving_tools(stage, scenario) as urls:
            env = _environment(private, stage.folder, urls)
            code = await _execute(command, stage.folder, env, seconds)
        output = (private / "log").read_text(encoding="utf-8", errors="replace")
        return Run(
            name, prompt, code, await scenario.judge(), stage.steps, stage.tool_calls, output
        )
