// Written by `msg connect opencode --write`, and removed by `msg disconnect opencode`.
import { execFile } from "node:child_process";

const [program, ...words] = COMMAND;
const editTools = EDIT_TOOLS;

export const Restante = async ({ client, directory }) => {
  const briefings = new Map();
  const halted = new Set();
  const wentOn = new Set();

  // Resolves to what the model should be told, or to nothing. It never rejects.
  const hook = (event, sessionID, details = {}, options = []) =>
    new Promise((resolve) => {
      const { stdin } = execFile(program, [...words, ...options], (_, output) => resolve(output));
      const common = { hook_event_name: event, session_id: sessionID, cwd: directory };
      stdin.on("error", () => {}).end(JSON.stringify({ ...common, ...details }));
    })
      .then((output) => JSON.parse(output).text)
      .catch(() => {});

  // Mail is for the agent, not for its subagents.
  const mains = new Map();
  const isMain = (id) => {
    if (!mains.has(id)) {
      const found = client.session.get({ path: { id } });
      mains.set(id, found.then(({ data }) => !data?.parentID).catch(() => false));
    }
    return mains.get(id);
  };

  // A turn that mail starts keeps the agent and the model of the last one.
  const settings = new Map();

  const prompt = (id, text, noReply) => ({
    path: { id },
    body: { ...settings.get(id), noReply, parts: [{ type: "text", text }] },
  });

  const wake = async (id) => {
    const text = await hook("idle", id, { host_process: process.pid }, ["--wake"]);
    if (text) await client.session.promptAsync(prompt(id, text, false));
  };

  return {
    "chat.message": async ({ sessionID }, { message }) => {
      settings.set(sessionID, { agent: message.agent, model: message.model });
      halted.delete(sessionID);
      wentOn.delete(sessionID);
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID || !(await isMain(sessionID))) return;
      if (!briefings.has(sessionID)) briefings.set(sessionID, hook("start", sessionID));
      const text = await briefings.get(sessionID);
      if (text) system.push(text);
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!editTools.includes(tool)) return;
      const refusal = await hook("edit", sessionID, { tool_name: tool, tool_input: args });
      if (refusal) throw new Error(refusal);
    },
    "tool.execute.after": async ({ sessionID }, result) => {
      if (!result || !(await isMain(sessionID))) return;
      wentOn.delete(sessionID);
      const text = await hook("news", sessionID, { tool_response: result.content ?? result.output });
      if (!text) return;
      // An MCP tool's result comes in the protocol's form.
      if (Array.isArray(result.content)) result.content.push({ type: "text", text });
      else result.output += `\n\n${text}`;
    },
    // The last point that a turn waits for. It goes on if a message has been added by then.
    "experimental.text.complete": async ({ sessionID }) => {
      if (wentOn.has(sessionID) || !(await isMain(sessionID))) return;
      const text = await hook("news", sessionID);
      if (!text) return;
      await client.session.prompt(prompt(sessionID, text, true)).catch(() => {});
      wentOn.add(sessionID);
    },
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID;
      // A turn that a person or an error ended is not started again.
      if (type === "session.error") halted.add(id);
      if (type === "session.idle" && !halted.has(id) && (await isMain(id))) wake(id).catch(() => {});
    },
  };
};
