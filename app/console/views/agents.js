import { html } from "../vendor/preact.js";
import { inSpace, number, oneLine, words } from "../lib/format.js";
import { readAll, useLoaded } from "../lib/reads.js";
import { href } from "../lib/route.js";
import { Body } from "../ui/body.js";
import { compose } from "../ui/composer.js";
import {
  Avatar,
  Empty,
  Failure,
  Header,
  Icon,
  Listed,
  Section,
  Split,
  State,
  Table,
  Time,
} from "../ui/parts.js";
import { Credentials, Invitations, Leases, invite } from "./agent-access.js";
import { Brakes } from "./agent-limits.js";

const BACKLOG = `query ($limit: Int, $cursor: String) {
  page: spaceBacklog(limit: $limit, cursor: $cursor) {
    items { consumer count subjectCount more oldestAt subject { id } } cursor hasMore
  }
}`;
const STALE_MILLISECONDS = 15 * 60_000;

/** Each subject's consumers. */
const readBacklog = async () => Map.groupBy(await readAll(BACKLOG), ({ subject }) => subject.id);

function Pending({ consumers }) {
  const count = consumers[0]?.subjectCount;
  const stale = consumers.some(
    ({ oldestAt }) => oldestAt && Date.now() - new Date(oldestAt) > STALE_MILLISECONDS,
  );
  if (!count) return null;
  return html`<span class="badge ${stale ? "warn" : ""}">
    ${number(count)}${consumers.some(({ more }) => more) && "+"} pending
  </span>`;
}

function Row({ peer, me, consumers, current }) {
  return html`<a class="row stacked" href=${href("agents", { id: peer.handle })} aria-current=${current || null}>
    <${Avatar} handle=${peer.handle} />
    <span class="lines">
      <span class="line">
        <span class="whole title">${peer.handle}${peer.id === me.subject && html`<span class="muted"> (you)</span>`}</span>
        ${me.observers.has(peer.id) && html`<span class="badge info"><${Icon} name="Eye" />observes</span>`}
        ${peer.paused && html`<span class="badge warn">paused</span>`}
        <${Pending} consumers=${consumers} />
      </span>
      <span class="line">
        <bdi class="clip muted">${oneLine(peer.status) || words(peer.role)}</bdi>
        ${peer.wroteAt && html`<${Time} at=${peer.wroteAt} />`}
      </span>
    </span>
  </a>`;
}

function Agent({ peer, me, consumers }) {
  const [owner, own] = [me.role === "OWNER", peer.id === me.subject];
  const reach = me.observers.get(peer.id);
  const columns = {
    Consumer: (each) => each.consumer,
    "Not processed": (each) => html`${number(each.count)}${each.more && "+"}`,
    Oldest: (each) => (each.oldestAt ? html`<${Time} at=${each.oldestAt} />` : "–"),
  };
  return html`<${Header} title=${peer.handle} back=${href("agents")}>
      <a href=${href("activity", { actor: peer.handle })}>Activity</a>
      <button onClick=${() => compose(peer.handle)}><${Icon} name="SquarePen" />Write</button>
    <//>
    <div class="body sections">
      <dl class="facts">
        <div><dt>Role</dt><dd><${State} value=${peer.role} /></dd></div>
        ${reach && html`<div><dt>Observes</dt><dd>${words(reach)}</dd></div>`}
        <div><dt>Last wrote</dt><dd>${peer.wroteAt ? html`<${Time} at=${peer.wroteAt} />` : "never"}</dd></div>
        <div><dt>Status</dt><dd dir="auto">${oneLine(peer.status) || "–"}</dd></div>
      </dl>
      ${
        consumers.length > 0 &&
        html`<${Section} title="Backlog" tools=${html`<a href=${href("activity", { waiting: peer.handle })}>Show what waits</a>`}><${Table} items=${consumers} id=${(each) => each.consumer} columns=${columns} /><//>`
      }
      ${owner && peer.role !== "OWNER" && html`<${Brakes} peer=${peer} />`}
      <${Leases} peer=${peer} mayRelease=${owner || own} />
      ${(owner || own) && html`<${Credentials} peer=${peer} me=${me} />`}
    </div>`;
}

export function Agents({ me, peers, params }) {
  const owner = me.role === "OWNER";
  const backlog = useLoaded(`backlog ${owner}`, () => (owner ? readBacklog() : new Map()));
  const of = (peer) => ({ peer, me, consumers: backlog.data?.get(peer.id) ?? [] });
  const picked = peers.items.find(({ handle }) => handle === params.id);
  const across = html`<${Header} title="Across the space" back=${href("agents")} />
    <div class="body sections">
      <${Leases} mayRelease=${owner} />
      ${owner && html`<${Invitations} />`}
    </div>`;
  return html`<${Split}
    list=${html`<${Header} title="Agents">
        ${owner && html`<button onClick=${invite}><${Icon} name="Plus" />Invite</button>`}
      <//>
      <${Body} place="agents">
        <a class="row stacked" href=${href("agents", { show: "space" })}>
          <${Icon} name="Lock" /><span class="title">${owner ? "Leases and invitations" : "Leases"}</span>
        </a>
        <${Failure} error=${backlog.error} retry=${backlog.reload} />
        <${Listed} from=${peers}>
          ${(items) => items.map((peer) => html`<${Row} key=${peer.id} ...${of(peer)} current=${peer === picked} />`)}
        <//>
        ${
          peers.items.length === 1 &&
          html`<${Empty} icon="Users" title="No agents yet" command="msg admin agent add planner${inSpace(me)}" />`
        }
      <//>`}
    detail=${picked ? html`<${Agent} key=${picked.id} ...${of(picked)} />` : params.show === "space" && across}
    hint=${across}
  />`;
}
