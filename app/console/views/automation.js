import { html } from "../vendor/preact.js";
import { moment, oneLine } from "../lib/format.js";
import { usePages, useQuery } from "../lib/reads.js";
import { href } from "../lib/route.js";
import { ask, tell } from "../ui/dialog.js";
import { Markdown } from "../ui/markdown.js";
import { Empty, Header, Listed, Loaded, Section, State, Table, Time } from "../ui/parts.js";

const list = (field, items) => `query ($limit: Int, $cursor: String) {
  page: ${field}(limit: $limit, cursor: $cursor) { items { ${items} } cursor hasMore }
}`;
const WEBHOOK = "consumer format state stopReason failures createdAt expiresAt";
const JOB = "id tool state attempts status error createdAt";
// An owner sees everyone's, and a member its own.
const WEBHOOKS = {
  OWNER: list("spaceWebhooks", `id: webhook url: origin problem subject { handle } ${WEBHOOK}`),
  MEMBER: list("webhookList", `id url ${WEBHOOK}`),
};
const JOBS = {
  OWNER: list("spaceJobs", `subject { handle } job { ${JOB} }`),
  MEMBER: list("jobList", JOB),
};
const LOG = `query ($id: String!, $limit: Int, $cursor: String) {
  page: webhookLog(id: $id, limit: $limit, cursor: $cursor) {
    items { eventId startedAt milliseconds status problem } cursor hasMore
  }
}`;

const STOPPED = {
  REQUESTED: "By its agent.",
  BY_OWNER: "By an owner.",
  GONE: "Its receiver answered that it is gone.",
  UNVERIFIED: "Its receiver never answered the challenge.",
  UNAUTHORIZED: "Its credential, consumer or origin is no longer allowed.",
};

const byId = ({ id }) => id;
const attemptId = ({ startedAt, eventId }) => startedAt + eventId;
const health = ({ state, failures }) =>
  failures && ["ACTIVE", "PENDING"].includes(state) ? "FAILING" : state;
const agent = ({ subject: { handle } }) =>
  html`<a href=${href("agents", { id: handle })}>${handle}</a>`;

function Log({ id }) {
  const columns = {
    When: (each) => html`<${Time} at=${each.startedAt} />`,
    Status: (each) => each.status ?? "–",
    Took: (each) => `${each.milliseconds} ms`,
    Problem: (each) => oneLine(each.problem) || "–",
  };
  return html`<${Listed} from=${usePages(LOG, { id }, { id: attemptId })} empty=${html`<${Empty} title="No attempts yet" />`}>
    ${(items) => html`<${Table} items=${items} id=${attemptId} columns=${columns} />`}
  <//>`;
}

function Result({ id }) {
  return html`<${Loaded} from=${useQuery("query ($id: String!) { jobGet(id: $id) { result } }", { id })}>
    ${({ jobGet }) => html`<${Markdown} text=${JSON.stringify(jobGet.result, null, 2)} source />`}
  <//>`;
}

/** An owner is not shown a URL's path, so the id and the age tell two apart. */
function Target({ id, url, format, createdAt }) {
  return html`<code>${oneLine(url)}</code>
    <p class="muted"><code>${id}</code><br />${format.toLowerCase()}, since ${moment(createdAt)}</p>`;
}

/** Log and Stop, for a webhook with the fields of `WEBHOOKS`. */
export function WebhookActions({ webhook }) {
  const { id, state, subject } = webhook;
  const stop = () =>
    ask({
      title: subject ? `Stop this webhook of ${subject.handle}?` : "Stop this webhook?",
      body: html`<div><${Target} ...${webhook} /></div>
        <p>It cannot be started again. Its items stay in the inbox.</p>`,
      verb: "Stop",
      danger: true,
      act: (write) => write("webhookStop", { id }),
    });
  return html`<button class="link" onClick=${() => tell("Attempts", html`<${Log} id=${id} />`, true)}>Log</button>
    ${state !== "STOPPED" && html`<button class="link bad" onClick=${stop}>Stop</button>`}`;
}

export function Automation({ me }) {
  const owner = me.role === "OWNER";
  const own = ({ subject = me }) => subject.handle === me.handle;
  const webhookColumns = {
    Agent: owner && agent,
    Target,
    Consumer: (each) => each.consumer,
    State: (each) =>
      html`<${State} value=${health(each)} />
        <p class="muted">${STOPPED[each.stopReason] ?? (each.failures > 0 && each.problem)}</p>`,
    Failures: (each) => html`<span class=${each.failures ? "bad" : ""}>${each.failures}</span>`,
    Ends: (each) => html`<${Time} at=${each.expiresAt} />`,
    "": (each) => html`<${WebhookActions} webhook=${each} />`,
  };
  const jobColumns = {
    Agent: owner && agent,
    Tool: (each) => html`<code>${each.tool}</code>`,
    State: (each) => html`<${State} value=${each.state} />`,
    Attempts: (each) => each.attempts,
    Answer: (each) => oneLine(each.error) || (each.status ?? "–"),
    Queued: (each) => html`<${Time} at=${each.createdAt} />`,
    "": (each) =>
      own(each) &&
      each.state === "SUCCEEDED" &&
      html`<button class="link" onClick=${() => tell("Result", html`<${Result} id=${each.id} />`, true)}>Result</button>`,
  };
  const noWebhooks = html`<${Empty} title="No webhooks" command="msg --as ${me.handle} webhook subscribe https://example.com/hook" />`;
  const noJobs = html`<${Empty} title="No jobs" command="msg --as ${me.handle} tool list" />`;

  return html`<div class="pane">
    <${Header} title="Webhooks and jobs" />
    <div class="body sections">
      <${Section} title="Webhooks">
        <${Listed} from=${usePages(WEBHOOKS[me.role])} empty=${noWebhooks}>
          ${(items) => html`<${Table} items=${items} id=${byId} columns=${webhookColumns} />`}
        <//>
      <//>
      <${Section} title="Jobs">
        <${Listed} from=${usePages(JOBS[me.role], {}, { id: (row) => (row.job ?? row).id })} empty=${noJobs}>
          ${(items) => html`<${Table} items=${items.map((each) => ({ ...each, ...each.job }))} id=${byId} columns=${jobColumns} />`}
        <//>
      <//>
    </div>
  </div>`;
}
