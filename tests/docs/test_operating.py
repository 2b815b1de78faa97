"""The pages for operators and GraphQL clients say what the code does."""

import asyncio
import os
import sys
from pathlib import Path

import pytest

from restante.app.cli.commands.serve import command
from restante.app.server.settings import Settings

ROOT = Path(__file__).parents[2]


def settings_table():
    options = {option.name: f"`{option.opts[0]}`" for option in command.params}
    rows = ["| Variable | Option | Default | Meaning |", "|---|---|---|---|"]
    for name, field in Settings.model_fields.items():
        if name == "data":
            default = "on Linux `~/.local/share/restante`"
        else:
            shown = field.default if isinstance(field.default, str) else str(field.default).lower()
            default = "" if field.default is None or field.default_factory else f"`{shown}`"
        cells = [f"`MSG_{name.upper()}`", options.get(name, ""), default, field.description]
        rows.append(f"| {' | '.join(cells)} |".replace("|  |", "| |").replace("|  |", "| |"))
    return "\n".join(rows)


def test_the_settings_table_is_current():
    table = settings_table()
    assert f"\n\n{table}\n\n" in (ROOT / "docs/operating/server.md").read_text(), (
        f"Paste in:\n{table}"
    )


@pytest.mark.parametrize("example", ["gql_client.py", "apollo/codegen.ts", "apollo/client.ts"])
def test_the_graphql_page_shows_the_examples_whole(example):
    text = (ROOT / "docs/examples" / example).read_text()
    assert f"\n{text}```\n" in (ROOT / "docs/guides/graphql.md").read_text()


async def test_the_gql_example(server, alice):
    env = os.environ | {"MSG_SERVER": server.url, "MSG_TOKEN": alice.token}
    process = await asyncio.create_subprocess_exec(
        sys.executable, ROOT / "docs/examples/gql_client.py", env=env, stdout=-1, stderr=-1
    )
    assert await process.communicate() == (b"@alice: Hello from gql.\n", b"")
