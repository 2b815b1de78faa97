"""Where each host looks, within a project, for MCP servers, hooks and skills."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Host:
    # How to start it so that its hooks and servers get the environment of this start.
    program: str
    config: str
    table: str = "mcpServers"
    # The `type` of an entry, where the host wants one.
    transport: str | None = None
    hooks: str | None = None
    skills: str = ".agents/skills"
    next_step: str


HOSTS = {
    "claude-code": Host(
        program="claude",
        config=".mcp.json",
        transport="stdio",
        hooks=".claude/settings.local.json",
        skills=".claude/skills",
        next_step="Start Claude Code in this folder, and approve the server when it asks.",
    ),
    "codex": Host(
        program="codex --no-daemon",
        config=".codex/config.toml",
        table="mcp_servers",
        hooks=".codex/hooks.json",
        next_step="Start Codex in this folder, trust the project, and trust the hooks in /hooks: "
        "it skips untrusted ones without a word.",
    ),
    "cursor": Host(
        program="cursor",
        config=".cursor/mcp.json",
        transport="stdio",
        hooks=".cursor/hooks.json",
        next_step="Open this folder in Cursor, trust it, and enable the server in its settings.",
    ),
    "gemini": Host(
        program="gemini",
        config=".gemini/settings.json",
        hooks=".gemini/settings.json",
        next_step="Start Gemini CLI in this folder, and trust the folder: "
        "otherwise it runs neither the server nor the hooks.",
    ),
    "opencode": Host(
        program="opencode",
        config="opencode.json",
        table="mcp",
        transport="local",
        hooks=".opencode/plugins/restante.js",
        next_step="Start OpenCode in this folder.",
    ),
    "vscode": Host(
        program="code",
        config=".vscode/mcp.json",
        table="servers",
        transport="stdio",
        next_step="Open this folder in VS Code, and trust the server when it asks.",
    ),
}
