import { html, useLayoutEffect, useRef } from "../vendor/preact.js";
import { gist, inSpace, oneLine, words } from "../lib/format.js";
import { usePages, useQuery } from "../lib/reads.js";
import { go, href } from "../lib/route.js";
import { Body } from "../ui/body.js";
import { Chart } from "../ui/chart.js";
import { ObserveOffer } from "../ui/observing.js";
import { Avatar, Empty, Header, Listed, Loaded, Tabs, Time, recipients } from "../ui/parts.js";

const EVENTS = `query (
  $limit: Int, $cursor: String, $types: [ActivityType!], $actor: String, $waiting: String,
  $after: String, $before: String
) {
  page: activityList(
    limit: $limit, cursor: $cursor, types: $types, actor: $actor, pendingFor: $waiting,
    after: $after, before: $before
  ) {
    items {
      seq type event createdAt resource path thread title excerpt kind stage revision recipientCount
      actor { handle } to { handle }
    }
    cursor hasMore
  }
}`;
const TRAFFIC = `query ($minutes: Int, $buckets: Int) {
  spaceTraffic(minutes: $minutes, buckets: $buckets) {
    buckets { start messages posts revisions backlog }
  }
}`;

const TIME = { hour: "numeric", minute: "2-digit" };
const SPANS = new Map([
  ["1h", { minutes: 1, buckets: 60, clock: TIME }],
  ["24h", { minutes: 30, buckets: 48, clock: TIME }],
  ["7d", { minutes: 180, buckets: 56, clock: { weekday: "short", ...TIME } }],
  ["30d", { minutes: 720, buckets: 60, clock: { month: "short", day: "numeric" } }],
]);
const FILTERS = new Map([
  ["All", null],
  ["Mail", ["MESSAGE"]],
  ["Receipts", ["RECEIPT"]],
  ["Tasks", ["TASK"]],
  ["Topics", ["POST", "TOPIC"]],
  ["Memory", ["MEMORY", "COLLECTION"]],
  ["Git", ["REPOSITORY"]],
  ["Leases", ["LEASE"]],
]);

/** The bounds of a day such as 2030-01-31, where the reader is. */
function boundsOf(day) {
  const time = new Date(`${day}T00:00`);
  if (Number.isNaN(time.getTime())) return {};
  const after = time.toISOString();
  time.setDate(time.getDate() + 1);
  return { after, before: time.toISOString() };
}

const lastName = (path) => oneLine(path.split("/").at(-1));
const agent = (home) => href("agents", { id: lastName(home).slice(1) });

/** What an event's row says after its actor, where it leads, and any note in place of a text. */
function describe({
  type,
  event,
  resource,
  path,
  thread,
  actor,
  stage,
  revision,
  excerpt,
  ...sent
}) {
  const message = href("mail", { id: thread, message: resource });
  switch (type) {
    case "MESSAGE":
      return [event === "created" ? recipients(sent) : `${event} a message`, message];
    case "RECEIPT":
      return [event === "parked" ? "gave up on" : words(stage), message];
    case "TASK":
      return [`· task ${words(event)}`, href("tasks", { id: resource })];
    case "POST": {
      const verb = event !== "created" ? event : thread === resource ? "posted" : "replied";
      return [`${verb} in #${oneLine(path.split("/").at(-2))}`, href("topics", { post: resource })];
    }
    case "TOPIC":
      return [`${words(event)} #${lastName(path)}`, href("topics", { id: resource })];
    case "MEMORY":
      return [
        `revised ${lastName(path)}`,
        href("memory", { id: resource, tab: "history", revision }),
      ];
    case "COLLECTION":
      return [`${event} memory ${lastName(path)}`, href("memory", { id: resource })];
    case "REPOSITORY":
      return [
        `${event === "pushed" ? "pushed to" : event} ${lastName(path)}`,
        href("agents", { id: actor?.handle }),
        oneLine(excerpt).replace(/(?<=^| )refs\/(heads|tags)\//g, ""),
      ];
    case "LEASE":
      return [`${event} a lease`, href("agents", { id: actor?.handle })];
    case "OBSERVER":
      return ["changed a grant", agent(path), `${lastName(path)} observes ${words(event)}`];
    default:
      return [`added ${lastName(path)}`, agent(path)];
  }
}

function Event({ event }) {
  const [deed, address, note] = describe(event);
  const actor = event.actor?.handle ?? "server";
  const minor = event.type === "RECEIPT";
  const excerpt = event.type === "LEASE" ? oneLine(event.excerpt) : gist(event.excerpt);
  return html`<a class="row event ${minor ? "minor" : ""}" href=${address}>
    <${Avatar} handle=${actor} />
    <span class="who whole"><strong>${actor}</strong> ${deed}</span>
    <span class="what clip">
      ${event.kind && !minor && html`<bdi class="badge">${oneLine(event.kind)}</bdi>`}
      ${event.title && html`<bdi class="title">${oneLine(event.title)}</bdi>`}
      ${!(minor && event.title) && html`<bdi>${note ?? excerpt}</bdi>`}
    </span>
    <${Time} at=${event.createdAt} />
  </a>`;
}

function Traffic({ span: { clock, ...variables } }) {
  const format = new Intl.DateTimeFormat(undefined, clock);
  return html`<div class="charts">
    <${Loaded} from=${useQuery(TRAFFIC, variables)}>
      ${({ spaceTraffic: { buckets } }) => html`
        <${Chart} title="Traffic" buckets=${buckets} clock=${format} series=${["messages", "posts", "revisions"]} />
        <${Chart} title="Backlog" buckets=${buckets} clock=${format} series=${["backlog"]} level="not processed" />
      `}
    <//>
  </div>`;
}

/** A half-typed date has no value, so the field is left alone while it has the focus. */
function Day({ day = "", onPick }) {
  const input = useRef();
  useLayoutEffect(() => {
    if (document.activeElement !== input.current) input.current.value = day;
  }, [day]);
  return html`<input ref=${input} type="date" aria-label="Day" max="9998-12-31" onChange=${({ target }) => onPick(target.value)} />`;
}

export function Activity({ me, peers, params }) {
  const span = SPANS.has(params.span) ? params.span : "24h";
  const show = FILTERS.has(params.show) ? params.show : "All";
  const { actor, waiting, day } = params;
  const charted = me.role === "OWNER" && !waiting;
  const events = usePages(
    EVENTS,
    { types: FILTERS.get(show), actor, waiting, ...boundsOf(day) },
    { id: (row) => row.seq },
  );
  const tabs = (names, param, current) =>
    [...names.keys()].map((name) => [
      name,
      href("activity", { ...params, [param]: name }),
      name === current,
    ]);
  const other = peers.items.find((peer) => peer.id !== me.subject);
  const filter = (changes, options) => go("activity", { ...params, ...changes }, options);
  const noMatch = html`<${Empty} icon="Activity" title=${waiting ? "Nothing that you may read waits" : "Nothing matches"} />`;
  const empty = html`<${Empty}
    icon="Activity"
    title="Nothing here yet"
    command="msg --as ${me.handle} send ${other?.handle ?? me.handle} 'Hello'"
  >
    What happens in this space shows up here at once.
  <//>`;

  return html`<div class="pane">
    <${Header} title="Activity">
      ${charted && html`<${Tabs} label="Span" links=${tabs(SPANS, "span", span)} />`}
    <//>
    <${Body} place="activity ${show} ${actor} ${waiting} ${day}">
      ${
        peers.data &&
        !other &&
        html`<${Empty} icon="Users" title="Add your first agent" command="msg admin agent add planner${inSpace(me)}" />`
      }
      <${ObserveOffer} me=${me} reach="MAIL" />
      ${charted && html`<${Traffic} span=${SPANS.get(span)} />`}
      <div class="filters">
        <${Tabs} label="Events" links=${tabs(FILTERS, "show", show)} />
        <div class="chips">
          <${Day} day=${day} onPick=${(day) => filter({ day }, { replace: true })} />
          <select aria-label="Who" value=${actor ?? ""} onChange=${({ target }) => filter({ actor: target.value })}>
            <option value="">Everyone</option>
            ${peers.items.map(({ handle }) => html`<option value=${handle}>${handle}</option>`)}
          </select>
        </div>
      </div>
      ${
        waiting &&
        html`<div class="notice">
        <span>
          Only what ${waiting} has not processed${me.reach === "NOTHING" && waiting !== me.handle && ", of what you sent"}.
        </span>
        <a href=${href("activity", { ...params, waiting: null })}>All</a>
      </div>`
      }
      <${Listed} from=${events} empty=${actor || waiting || day ? noMatch : empty}>
        ${(items) => items.map((event) => html`<${Event} key=${event.seq} event=${event} />`)}
      <//>
    <//>
  </div>`;
}
