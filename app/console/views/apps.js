import { html } from "../vendor/preact.js";
import { oneLine } from "../lib/format.js";
import { usePages } from "../lib/reads.js";
import { href } from "../lib/route.js";
import { ask } from "../ui/dialog.js";
import { Empty, Time } from "../ui/parts.js";
import { TableView } from "../ui/table-view.js";

const list = (field) => `query ($limit: Int, $cursor: String) {
  page: ${field}(kind: APP, limit: $limit, cursor: $cursor) {
    items { id subject label createdAt expiresAt ceiling { operations resources } app { destination approver } }
    cursor hasMore
  }
}`;
// An owner sees everyone's, and a member its own.
const APPS = { OWNER: list("memberCredentials"), MEMBER: list("identityCredentialList") };

/** In the words of the consent page. */
const reach = ({ ceiling: { operations, resources } }) =>
  operations ? "Read only" : resources ? "Only the agent's own" : "Everything the agent may";

export function Apps({ me, peers }) {
  const handle = (id) => peers.items.find((peer) => peer.id === id)?.handle ?? id;
  const agent = (id) => html`<a href=${href("agents", { id: handle(id) })}>${handle(id)}</a>`;
  const disconnect = ({ id, label, subject, app }) =>
    ask({
      title: "Disconnect this app?",
      body: html`<p>
        <bdi>${oneLine(label)}</bdi> at <code>${oneLine(app.destination)}</code> stops acting
        as ${handle(subject)} at once. The agent keeps its mail and memory.
      </p>`,
      verb: "Disconnect",
      danger: true,
      act: (write) =>
        write(subject === me.subject ? "identityRevoke" : "memberRevoke", { credentialId: id }),
    });
  const columns = {
    "Calls itself": (each) => html`<bdi>${oneLine(each.label)}</bdi>`,
    "Runs at": (each) => html`<code>${oneLine(each.app.destination)}</code>`,
    "Acts as": (each) => agent(each.subject),
    Reach: reach,
    "Approved by": (each) => agent(each.app.approver),
    Since: (each) => html`<${Time} at=${each.createdAt} />`,
    Ends: (each) => html`<${Time} at=${each.expiresAt} />`,
    "": (each) =>
      html`<button class="link bad" onClick=${() => disconnect(each)}>Disconnect</button>`,
  };
  const empty = html`<${Empty} icon="Plug" title="No connected apps">
    In a hosted chat app, add a connector with the URL <code class="whole">${location.origin}/-/mcp/agent</code>.
  <//>`;
  return html`<${TableView} title="Connected apps" from=${usePages(APPS[me.role])} columns=${columns} empty=${empty} />`;
}
