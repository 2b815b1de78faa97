import { html, useLayoutEffect, useRef } from "../vendor/preact.js";
import { oneLine, plural, visible } from "../lib/format.js";
import { dismissRefusals } from "../lib/needs.js";
import { canNotify, startNotifying, stopNotifying, useNotifying } from "../lib/notifications.js";
import { href } from "../lib/route.js";
import { useAction } from "../lib/writes.js";
import { Attachments } from "../ui/attachment.js";
import { Body } from "../ui/body.js";
import { NOTICING_MILLISECONDS } from "../ui/dialog.js";
import { Markdown } from "../ui/markdown.js";
import { Empty, Failure, Header, Icon, Loaded, Time } from "../ui/parts.js";
import { Terms } from "../ui/terms.js";
import { Pause, changeBudget } from "./agent-limits.js";
import { WebhookActions } from "./automation.js";
import { FirstAgent } from "./first-agent.js";
import { TaskActions } from "./task-actions.js";
import { TaskBadges } from "./task.js";

/** A card that has just moved takes no click: that was meant for what stood there before. */
function Need({ place, icon, title, at, children }) {
  const card = useRef();
  useLayoutEffect(() => {
    card.current.animate({ pointerEvents: ["none", "none"] }, NOTICING_MILLISECONDS);
  }, [place]);
  return html`<article class="card" ref=${card}>
    <header><${Icon} name=${icon} /><h2 class="whole">${title}</h2>${at && html`<${Time} at=${at} />`}</header>
    ${children}
  </article>`;
}

function Question({ need: { message }, place, me }) {
  const { id, thread, sender, title, body, attachments, createdAt } = message;
  const heading = html`${sender.handle} asks${title && html`: <bdi>${visible(title)}</bdi>`}`;
  return html`<${Need} place=${place} icon="Reply" title=${heading} at=${createdAt}>
    <${Markdown} text=${body} />
    <${Attachments} files=${attachments} />
    <${Terms} message=${message} me=${me} settles />
    <footer><a href=${href("mail", { id: thread.id, message: id })}>Open the thread</a></footer>
  <//>`;
}

function Dismiss({ act }) {
  const action = useAction();
  return html`<button aria-busy=${action.busy} onClick=${() => action.run(act)}>Dismiss</button>
    <${Failure} error=${action.error} />`;
}

/** The server's notice of a loop or a spent budget, whose title names the agents. */
function Warning({ need: { id, kind, message }, place, peers }) {
  const handles = message.title.match(/(?<=@)[^\s,]+/g);
  const agents = peers.items.filter(({ handle }) => handles.includes(handle));
  const acknowledge = (write) => write("inboxAck", { items: [{ itemId: id, stage: "PROCESSED" }] });
  return html`<${Need} place=${place} icon="TriangleAlert" title=${message.title} at=${message.createdAt}>
    <p class="muted">
      ${kind === "loop" ? "That may be real work, so nothing was stopped." : "A spent budget refuses writes until the day ends in UTC."}
    </p>
    <footer>
      ${
        kind === "loop"
          ? agents.map((peer) => html`<${Pause} key=${peer.id} peer=${peer} named />`)
          : html`<button onClick=${() => changeBudget(handles[0])}>Change its budget…</button>`
      }
      <${Dismiss} act=${acknowledge} />
      <a href=${href("activity", { actor: handles[0] })}>See the activity</a>
    </footer>
  <//>`;
}

function Task({ need: { task }, place, me }) {
  const title = html`<a href=${href("tasks", { id: task.id })}><bdi>${visible(task.title)}</bdi></a>`;
  return html`<${Need} place=${place} icon="SquareKanban" title=${title} at=${task.modifiedAt}>
    <${TaskBadges} task=${task} withState />
    ${task.note && html`<${Markdown} text=${task.note} />`}
    <footer><${TaskActions} task=${task} me=${me} /></footer>
  <//>`;
}

function Refusals({ need, place }) {
  return html`<${Need} place=${place} icon="KeyRound" title=${need.summary} at=${need.at}>
    <p class="muted">Nothing was stored, but the agent has seen it. Found: <code>${need.rules.join(", ")}</code></p>
    <footer>
      <${Dismiss} act=${() => dismissRefusals(need)} />
      <a href=${href("secrets")}>See the audit</a>
    </footer>
  <//>`;
}

function Webhook({ need: { summary, webhook }, place }) {
  const { url, failures, problem } = webhook;
  return html`<${Need} place=${place} icon="Webhook" title=${summary}>
    <p class="muted">
      ${plural(failures, "attempt")} in a row failed to reach <code>${oneLine(url)}</code>. ${problem}
    </p>
    <footer><${WebhookActions} webhook=${webhook} /></footer>
  <//>`;
}

function Mail({ need, place }) {
  const title = html`<a href=${href("mail", { show: "mine" })}>${need.summary}</a>`;
  return html`<${Need} place=${place} icon="Mail" title=${title} />`;
}

const CARDS = {
  question: Question,
  loop: Warning,
  budget: Warning,
  task: Task,
  refusals: Refusals,
  webhook: Webhook,
  mail: Mail,
};

export function Home({ me, peers, needs }) {
  const notifying = useNotifying();
  const switching = useAction();
  const alone = me.role === "OWNER" && peers.items.length === 1;
  const calm = html`<${Empty} icon="CheckCheck" title="Nothing needs you">
    Questions, stuck tasks and agents that misbehave show up here at once.
  <//>`;
  const card = (need, place) =>
    html`<${CARDS[need.kind]} key=${need.id} ...${{ need, place, me, peers }} />`;
  return html`<div class="pane">
    <${Header} title="Needs you">
      ${
        canNotify &&
        html`<button onClick=${() => switching.run(notifying ? stopNotifying : startNotifying)}>
          <${Icon} name=${notifying ? "BellOff" : "Bell"} />${notifying ? "Stop notifying" : "Notify me"}
        </button>`
      }
    <//>
    <${Body} place="home" class="sections readable">
      <${Failure} error=${switching.error} />
      ${alone && html`<${FirstAgent} me=${me} />`}
      <${Loaded} from=${needs}>
        ${({ items, more }) => html`
          ${items.length ? html`<div class="cards">${items.map(card)}</div>` : !alone && calm}
          ${more && html`<p class="muted">There are more. They move up as you deal with these.</p>`}
        `}
      <//>
    <//>
  </div>`;
}
