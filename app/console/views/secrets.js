import { html } from "../vendor/preact.js";
import { usePages, useQuery } from "../lib/reads.js";
import { Body } from "../ui/body.js";
import { Empty, Header, Listed, Loaded, Section, State, Table, Time } from "../ui/parts.js";
import { FINDINGS, Findings, POLICY, Policy } from "./secret-policy.js";

const AUDIT = `query ($limit: Int, $cursor: String) {
  page: secretsAudit(limit: $limit, cursor: $cursor) {
    items { createdAt operation action subject { handle } ${FINDINGS} } cursor hasMore
  }
}`;
const COLUMNS = {
  When: (each) => html`<${Time} at=${each.createdAt} />`,
  Agent: (each) => html`<bdi>${each.subject.handle}</bdi>`,
  Write: (each) => each.operation,
  Was: (each) => html`<${State} value=${each.action} />`,
  Found: (each) => html`<${Findings} findings=${each.findings} />`,
};

const entryId = (entry) => JSON.stringify(entry);

export function Secrets() {
  const empty = html`<${Empty} title="No write was refused or redacted" />`;
  return html`<div class="pane">
    <${Header} title="Secrets" />
    <${Body} place="secrets" class="sections readable">
      <${Loaded} from=${useQuery(POLICY)}>${({ policy }) => html`<${Policy} policy=${policy} />`}<//>
      <${Section} title="Audit">
        <${Listed} from=${usePages(AUDIT, {}, { id: entryId })} empty=${empty}>
          ${(items) => html`<${Table} items=${items} id=${entryId} columns=${COLUMNS} />`}
        <//>
      <//>
    <//>
  </div>`;
}
