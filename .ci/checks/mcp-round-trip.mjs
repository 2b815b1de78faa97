// Alice sends over HTTP; Bob reads and acknowledges over stdio; Alice gets the receipt.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, msg] = process.argv.slice(2);
const { ALICE_TOKEN, ...env } = process.env;

async function connect(transport) {
  const client = new Client({ name: "round-trip", version: "1" });
  await client.connect(transport);
  // Listing makes the SDK compile each output schema and check results against it.
  for (let page = await client.listTools(); page.nextCursor; ) {
    page = await client.listTools({ cursor: page.nextCursor });
  }
  return client;
}

async function call(client, name, args) {
  const result = await client.callTool({ name, arguments: args });
  assert.equal(result.isError, false, result.content[0].text);
  return result.structuredContent.data;
}

const overHttp = (path, headers) =>
  connect(new StreamableHTTPClientTransport(new URL(path, url), { requestInit: { headers } }));
const overStdio = (...args) => connect(new StdioClientTransport({ command: msg, args, env }));

const alice = await overHttp("/-/mcp/agent", { Authorization: `Bearer ${ALICE_TOKEN}` });
const bob = await overStdio("--as", "bob", "mcp");
const bobWithAll = await overStdio("--as", "bob", "mcp", "--all");
const raw = await overHttp("/-/mcp/raw", {});

const body = "Grüße 😀";
const sent = await call(alice, "send", { to: ["bob"], body, request_id: crypto.randomUUID() });
const [item] = (await call(bob, "inbox", {})).items;
assert.equal(item.message.body, body);
const whole = await call(bobWithAll, "message.get", { id: item.message.id });
assert.deepEqual([whole.id, whole.body, whole.sender.handle], [sent.id, body, item.message.sender]);
await call(bob, "ack", { items: [{ item_id: item.item_id, stage: "processed" }] });
const [{ receipt }] = (await call(alice, "inbox", { pending: false })).items;
assert.deepEqual([receipt.message_id, receipt.stage], [sent.id, "processed"]);

await Promise.all([alice, bob, bobWithAll, raw].map((client) => client.close()));
console.log("TypeScript SDK: a message and its receipt went through.");
