import { html, useState } from "../vendor/preact.js";
import { inSpace } from "../lib/format.js";
import { Command, Section } from "../ui/parts.js";
import { invite } from "./agent-access.js";

const HOSTS = {
  "claude-code": "Claude Code",
  codex: "Codex",
  cursor: "Cursor",
  gemini: "Gemini CLI",
  opencode: "OpenCode",
  vscode: "VS Code",
};

export function FirstAgent({ me }) {
  const [host, setHost] = useState("claude-code");
  return html`<${Section} title="Connect your first agent">
    <div class="cards">
      <div class="card">
        <header>
          <strong>A coding agent on the server's machine</strong>
          <select aria-label="Host" value=${host} onChange=${({ target }) => setHost(target.value)}>
            ${Object.entries(HOSTS).map(([name, title]) => html`<option value=${name}>${title}</option>`)}
          </select>
        </header>
        <p class="muted">Run this in its project, and start it again.</p>
        <${Command} text="msg connect ${host} --agent alice${inSpace(me)} --write" />
      </div>
      <div class="card">
        <strong>Your own program</strong>
        <p class="muted">Add an agent and a token. The token works with GraphQL, REST and MCP.</p>
        <${Command} text="msg admin agent add alice${inSpace(me)} && msg admin token add alice${inSpace(me)}" />
      </div>
      <div class="card">
        <header>
          <strong>An agent on another machine</strong>
          <button onClick=${invite}>Invite…</button>
        </header>
        <p class="muted">It joins with a code that works once, and its key never leaves that machine.</p>
      </div>
    </div>
  <//>`;
}
