import asyncio
import json
import os
import socket
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from restante.app.hosts import config
from restante.app.hosts.known import HOSTS
from restante.schema.codec import b64
from restante.schema.core.errors import RestanteError
from restante.schema.keys import SigningKey
from tests.support.agents import Space
from tests.support.cli import msg as msg

ENTRY = {"command": '/a "b"/é/msg', "args": ["mcp"], "env": {"MSG_CONFIG_DIR": "C:\\c"}}
SKILL = Path(config.__file__).parents[1] / "skill/restante/SKILL.md"
JSONC = """\
// Mine.
{
\t"servers": {
\t\t"other": {"url": "https://example.com//a", "n": 1.50} /* keep */, // "restante": {
\t}, // trailing
\t"inputs": [{"id": "ü"},],
}
"""
TOML = """\
# Mine.
model = "o"  # keep

[mcp_servers.other]
command = 'x'

[profiles.fast]
note = '''
[mcp_servers.restante]
'''
"""


@pytest.fixture
async def owner(msg, space):
    owner = await space.agent("owner", "owner")
    msg.add_profile(owner, role="owner")
    return owner


def merge(host, text):
    return config.merged(HOSTS[host], ENTRY, text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    ("host", "file", "table", "skills"),
    [
        ("claude-code", ".mcp.json", "mcpServers", ".claude"),
        ("codex", ".codex/config.toml", "mcp_servers", ".agents"),
        ("cursor", ".cursor/mcp.json", "mcpServers", ".agents"),
        ("gemini", ".gemini/settings.json", "mcpServers", ".agents"),
        ("vscode", ".vscode/mcp.json", "servers", ".agents"),
    ],
)
async def test_each_host_gets_its_file_and_the_skill(
    msg, owner, tmp_path, host, file, table, skills
):
    command = ("connect", host, "--agent", "Dave", "--project", tmp_path)
    printed = (await msg(*command)).ok().out
    assert not (tmp_path / file).exists()
    for _ in range(2):
        (await msg(*command, "--write")).ok()
        assert (tmp_path / file).read_text() == printed
    entry = (tomllib if host == "codex" else json).loads(printed)[table]["restante"]
    assert entry["args"] == ["--server", owner.server.url, "--as", "dave", "mcp"]
    assert json.loads((msg.config / "profiles/dave.json").read_text())["key"] not in printed
    assert (tmp_path / skills / "skills/restante/SKILL.md").read_bytes() == SKILL.read_bytes()


async def test_the_entry_works_in_an_empty_environment(msg, owner, tmp_path):
    entry = (await msg.json("connect", "gemini", "--agent", "dave"))["entry"]
    entry["env"] |= {"PATH": "", "HOME": str(tmp_path)}
    async with Client(StdioServerParameters(**entry, cwd="/")) as client:
        result = await client.call_tool("whoami", {})
    assert result.structured_content["data"]["handle"] == "dave"


async def test_without_an_owners_profile_root_adds_the_agent(msg, new_server, database_url, server):
    own = await new_server()
    await Space.add(own, "main")
    command, env = ("connect", "codex", "--agent", "dave"), {"MSG_DATABASE_URL": database_url}
    elsewhere = await msg(*command, "--server", server.url, env=env)
    assert "msg invite" in elsewhere.err
    await msg.json(*command, "--server", own.url, env=env)
    assert (await msg.json("whoami"))["handle"] == "dave"


async def test_a_member_cannot_make_agents_and_no_store_appears(msg, alice):
    msg.add_profile(alice)
    assert "msg invite" in (await msg("connect", "codex", "--agent", "dave")).err
    assert not msg.data.exists()


async def test_the_curl_lines_run(msg, owner):
    shown = await msg.json("connect", "http", "--agent", "dave", "--ttl", "1h")
    token_file = Path(shown["token_file"])
    env = os.environ | {"MSG_TOKEN": token_file.read_text(), "NO_PROXY": "*"}
    assert env["MSG_TOKEN"] not in json.dumps(shown)
    assert token_file.stat().st_mode & 0o777 == 0o600

    async def run(step, **more):
        process = await asyncio.create_subprocess_exec(
            "sh", "-ec", step, env=env | more, stdout=asyncio.subprocess.PIPE
        )
        out, _ = await process.communicate()
        assert process.returncode == 0, out
        return out

    whoami, send, inbox, ack, skill = shown["script"].split("\n\n")
    assert json.loads(await run(whoami))["data"]["handle"] == "dave"
    await run(send + "\n" + send.splitlines()[-1])
    [item] = json.loads(await run(inbox))["data"]["items"]
    await run(ack, ITEM_ID=item["item_id"])
    assert json.loads(await run(inbox.replace('"wait": 30', '"wait": 0')))["data"]["items"] == []
    assert await run(skill) == SKILL.read_bytes()


def test_toml_is_valid_after_a_merge_whatever_its_line_ends():
    assert merge("codex", TOML.replace("\n", "\r")) == merge("codex", TOML)
    with pytest.raises(RestanteError, match="left as it was"):
        merge("codex", "a = 1\n\rb = 2\n")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(("host", "text"), [("vscode", JSONC), ("codex", TOML)])
def test_a_merge_only_adds_lines(host, text, mark, end):
    old = mark + text.replace("\n", end)
    new = merge(host, old).decode()
    assert new == mark + merge(host, text).decode().replace("\n", end)
    remaining = iter(new.split(end))
    assert all(line in remaining for line in old.split(end))
    assert merge(host, new).decode() == new
    if host == "codex":
        assert tomllib.loads(new.removeprefix(mark))["mcp_servers"]["restante"] == ENTRY


@pytest.mark.parametrize(
    ("old", "others"),
    [
        ("", {}),
        (" \n", {}),
        ("{}", {}),
        ('{"servers":{"a":{}}}', {"a": {}}),
        ('{"servers": {"x": 1}, "servers": {}}', {}),
        ('{"servers": {"restante": {"url": "u", "headers": {}}}}', {}),
        ('{"servers": {"restante": {"command": "old", "args": []}}}', {}),
    ],
)
def test_json_shapes(old, others):
    assert json.loads(merge("vscode", old))["servers"] == others | {"restante": ENTRY}


@pytest.mark.parametrize(
    "old",
    [
        "a = 1",
        "mcp_servers = {a = {command = 'x'}}",
        "[mcp_servers.restante]\nurl = 'u'",
        "[mcp_servers.restante]\ncommand = 'old'\n[mcp_servers.restante.env]\nMSG_CONFIG_DIR = ''",
        "[mcp_servers.a]\nx = 1\n[b]\n[mcp_servers.c]\nx = 1",
        "mcp_servers.a.command = 'a'\nmodel = 'x'\n[t]\nb = 1",
        "mcp_servers.restante.command = 'a'\nmodel = 'x'",
        "mcp_servers.restante.url = 'u'\nmcp_servers.restante.headers.a = 'b'",
        "mcp_servers = {restante = {url = 'u'}, a.x = 1}",
        "mcp_servers = {restante.command = 'a', a.x = 1}",
        "[mcp_servers]\nrestante = {command = 'a'}\nb.command = 'b'",
        "[mcp_servers]\nb.command = 'b'",
        "[mcp_servers.restante.env]\nMSG_CONFIG_DIR = ''",
        "[mcp_servers.restante]\nenv.MSG_CONFIG_DIR = ''\nargs = [\n  [1],\n]",
        "[mcp_servers.restante]\nurl = 'u'\n[mcp_servers.restante.headers]\na = 'b'",
        "[[a]]\n'x=]' = 1\n[ 'mcp_servers' . \"restante\" ]\n'command' = 'a'\n[[a]]",
    ],
)
def test_toml_shapes(old):
    expected = tomllib.loads(old)
    expected.setdefault("mcp_servers", {})["restante"] = ENTRY
    assert tomllib.loads(merge("codex", old).decode()) == expected


@pytest.mark.parametrize(
    "above",
    [
        "[mcp_servers.a]\ncommand = 'a'",
        "[mcp_servers.restante]\ncommand = 'a'",
        "[mcp_servers.restante]\nurl = 'u'",
        "[mcp_servers.restante]\n[mcp_servers.restante.env]",
        "mcp_servers.restante.command = 'a'",
    ],
)
def test_a_comment_stays_with_its_table(above):
    below = "\n\n# About p.\n[profiles.p]\nx = 1\n"
    assert below in merge("codex", above + below).decode()


async def test_only_a_key_that_works_is_said_to_connect(msg, alice, tmp_path):
    command = ("connect", "codex", "--agent", "alice", "--project", tmp_path, "--write")
    msg.add_profile(alice, key=b64(SigningKey().seed))
    refusal = await msg(*command)
    assert refusal.code == 3 and "does not accept the key" in refusal.err
    assert not (tmp_path / ".codex").exists()
    (msg.config / "profiles/alice.json").unlink()
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        msg.add_profile(alice, server=url)
        unsure = (await msg(*command, "--server", url)).ok()
    assert "could not be checked" in unsure.err and "connects as" not in unsure.out


def test_the_users_own_settings_in_the_entry_stay():
    expected = ENTRY | {"timeout": 5, "env": {"A": "b"} | ENTRY["env"]}
    old = '{"mcpServers": {"restante": {"command": "old", "timeout": 5, "env": {"A": "b"}}}}'
    assert json.loads(merge("gemini", old))["mcpServers"]["restante"] == expected
    old = "[mcp_servers.restante]\ncommand = 'old'\ntimeout = 5\nenv = {A = 'b'}\n"
    assert tomllib.loads(merge("codex", old).decode())["mcp_servers"]["restante"] == expected


@pytest.mark.parametrize(
    ("host", "old", "cause"),
    [
        ("vscode", '{\n"servers": {\n"a": {}\n"b": {}}}', "line 4"),
        ("vscode", '{"servers": {', "line 1"),
        ("vscode", "{} /* open", "line 1"),
        ("vscode", "[]", "an object"),
        ("vscode", '{"servers": []}', "an object"),
        ("vscode", "[" * 5000, "recursion"),
        ("vscode", "{}".encode("utf-16"), "not UTF-8"),
        ("codex", "a = 1\nb = ", "line 2"),
        ("codex", "mcp_servers = 1", "table"),
    ],
    ids=range(9),
)
def test_what_cannot_be_merged_is_refused_with_its_cause(host, old, cause):
    with pytest.raises(RestanteError, match=cause):
        merge(host, old)


async def test_a_write_keeps_links_modes_broken_files_and_an_edited_skill(msg, owner, tmp_path):
    real, link = tmp_path / "dotfiles.json", tmp_path / ".mcp.json"
    skill = tmp_path / ".claude/skills/restante/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("mine")
    real.write_text("{broken")
    real.chmod(0o640)
    link.symlink_to(real)
    command = ("connect", "claude-code", "--agent", "dave", "--project", tmp_path, "--write")
    assert "invalid_host_config" in (await msg(*command)).err
    assert real.read_text() == "{broken"
    real.write_text("{}")
    (await msg(*command)).ok()
    assert link.is_symlink()
    assert (real.stat().st_mode & 0o777, "restante" in real.read_text()) == (0o640, True)
    assert skill.with_suffix(".md.old").read_text() == "mine"
