import { html, useState } from "../vendor/preact.js";
import { query } from "../lib/api.js";
import { oneLine, size } from "../lib/format.js";
import { useQuery } from "../lib/reads.js";
import { Amount, SECONDS, amountOf, amountText } from "../ui/amount.js";
import { Body } from "../ui/body.js";
import { ask } from "../ui/dialog.js";
import { Header, Icon, Loaded, Section, Table } from "../ui/parts.js";
import { changeQuota } from "./agent-limits.js";

const KINDS = {
  mail: "Mail and tasks",
  posts: "Posts",
  memory: "Memory",
  memoryHistory: "Memory history",
  files: "Files",
  git: "Git",
  trash: "Trash",
};
const USAGE = `{
  usage: spaceUsage {
    quota stored { bytes ${Object.keys(KINDS).join(" ")} }
    subjects { quota subject { id handle } stored { bytes } }
    largest { resource type path bytes }
  }
}`;
const RETENTION = "{ retention: retentionGet { mailSeconds historySeconds } }";
const KEPT = {
  mailSeconds: {
    what: "Processed mail and finished tasks",
    loss: "Older ones are removed within the hour, with their attachments. Unprocessed mail stays.",
  },
  historySeconds: {
    what: "Replaced memory revisions",
    loss: "Those replaced longer ago are removed within the hour. A collection's newest stays.",
  },
};
const NEARLY_FULL = 0.9;

function changeRetention(name, seconds) {
  const { what, loss } = KEPT[name];
  ask({
    title: what,
    body: html`<${Amount} label="Keep them for" value=${seconds} units=${SECONDS} none="For ever" />
      <p class="notice warn">${loss} Only a backup brings them back.</p>`,
    verb: "Save",
    danger: true,
    // The operation sets both times, so the other is given as it is now.
    act: async (write, fields) =>
      write("retentionSet", { ...(await query(RETENTION)).retention, [name]: amountOf(fields) }),
  });
}

function Retention() {
  const setting = ([name, seconds]) => html`<div class="card setting" key=${name}>
    <span>
      ${KEPT[name].what} are kept${" "}
      <strong>${seconds ? `for ${amountText(seconds, SECONDS)}` : "for ever"}</strong>.
    </span>
    <button onClick=${() => changeRetention(name, seconds)}>Change…</button>
  </div>`;
  return html`<${Section} title="Retention">
    <${Loaded} from=${useQuery(RETENTION)}>
      ${({ retention }) => html`<div class="cards">${Object.entries(retention).map(setting)}</div>`}
    <//>
  <//>`;
}

function Used({ stored: { bytes }, quota }) {
  if (!quota) return size(bytes);
  return html`<span class=${bytes >= NEARLY_FULL * quota ? "bad" : ""}>${size(bytes)} of ${size(quota)}</span>
    <meter value=${bytes} max=${quota} high=${NEARLY_FULL * quota} optimum="0" />`;
}

function Usage({ usage, peers, recount }) {
  const idle = peers.items
    .filter(({ id }) => !usage.subjects.some(({ subject }) => subject.id === id))
    .map((subject) => ({ subject, stored: { bytes: 0 } }));
  const subjectColumns = {
    Agent: (each) => html`<bdi>${each.subject.handle}</bdi>`,
    Stores: (each) => html`<${Used} ...${each} />`,
    "": (each) =>
      html`<button class="link" onClick=${() => changeQuota(each, recount)}>Set quota</button>`,
  };
  const placeColumns = {
    Place: (each) => html`<code><bdi>${oneLine(each.path)}</bdi></code>`,
    Type: (each) => each.type,
    Holds: (each) => size(each.bytes),
  };
  const kind = ([name, title]) =>
    html`<div><dt>${title}</dt><dd>${size(usage.stored[name])}</dd></div>`;
  return html`<${Section} title="Usage">
      <dl class="card facts">
        <div><dt>In all</dt><dd><strong><${Used} ...${usage} /></strong></dd></div>
        ${Object.entries(KINDS).map(kind)}
      </dl>
    <//>
    <${Section} title="By agent">
      <${Table} items=${[...usage.subjects, ...idle]} id=${({ subject }) => subject.id} columns=${subjectColumns} />
    <//>
    ${
      usage.largest.length > 0 &&
      html`<${Section} title="Fullest places that you may read">
        <${Table} items=${usage.largest} id=${({ resource }) => resource} columns=${placeColumns} />
      <//>`
    }`;
}

export function Storage({ peers }) {
  const [version, setVersion] = useState(0); // a count reads the whole space, so news starts none
  const counted = useQuery(USAGE, {}, { version });
  const recount = () => setVersion((last) => last + 1);
  return html`<div class="pane">
    <${Header} title="Storage">
      <button onClick=${recount}><${Icon} name="RotateCcw" />Count again</button>
    <//>
    <${Body} place="storage" class="sections readable">
      <${Retention} />
      <${Loaded} from=${counted}>${({ usage }) => html`<${Usage} usage=${usage} peers=${peers} recount=${recount} />`}<//>
    <//>
  </div>`;
}
