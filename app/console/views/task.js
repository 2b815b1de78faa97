import { html } from "../vendor/preact.js";
import { headline, number, oneLine, visible } from "../lib/format.js";
import { usePages, useQuery } from "../lib/reads.js";
import { href, route } from "../lib/route.js";
import { TASK } from "../lib/tasks.js";
import { Attachments, FILE } from "../ui/attachment.js";
import { Body } from "../ui/body.js";
import { Markdown } from "../ui/markdown.js";
import { Header, Listed, Loaded, Section, State, Time } from "../ui/parts.js";
import { TaskActions } from "./task-actions.js";
import { createTask } from "./task-form.js";

const ONE = `query ($id: ID!) {
  task: taskGet(id: $id) { ${TASK} body note after expiresAt attachments { ${FILE} } }
}`;
const BEFORE = `query ($id: ID!, $limit: Int, $cursor: String) {
  task: taskGet(id: $id) {
    page: dependencies(limit: $limit, cursor: $cursor) { items { id title state } cursor hasMore }
  }
}`;

/** Who has the task or may take it, and what presses. */
export function TaskBadges({ task, withState }) {
  const { state, assignee, to, overdue, dueAt, startAt, priority, attempt } = task;
  const ended = state === "DONE" || state === "CANCELLED";
  const starts = state === "WAITING" && new Date(startAt) > Date.now();
  return html`<div class="chips">
    ${withState && html`<${State} value=${state} />`}
    <span class="badge name">${assignee ? assignee.handle : `for ${to.join(", ")}`}</span>
    ${starts && html`<span class="badge">starts <${Time} at=${startAt} /></span>`}
    ${dueAt && !ended && html`<span class="badge ${overdue ? "bad" : ""}">${overdue ? "was due" : "due"} <${Time} at=${dueAt} /></span>`}
    ${priority !== 0 && html`<span class="badge">priority ${number(priority)}</span>`}
    ${attempt > 1 && html`<span class="badge warn">attempt ${attempt}</span>`}
  </div>`;
}

export function Dependency({ task: { id, title, state } }) {
  return html`<div class="dependency">
    <${State} value=${state} /><a class="whole" href=${href("tasks", { id })}><bdi>${oneLine(title)}</bdi></a>
  </div>`;
}

function Before({ id }) {
  return html`<${Section} title="Comes after">
    <${Listed} from=${usePages(BEFORE, { id }, { page: (data) => data.task.page })}>
      ${(items) => html`<div class="card">${items.map((task) => html`<${Dependency} key=${task.id} task=${task} />`)}</div>`}
    <//>
  <//>`;
}

function Details({ task, me }) {
  const { id, title, maker, body, note, after, attachments, expiresAt, modifiedAt } = task;
  return html`${headline(title) !== title && html`<h2 class="whole" dir="auto">${visible(title)}</h2>`}
    <${TaskBadges} task=${task} withState />
    <dl class="facts">
      <div><dt>Made by</dt><dd>${maker.handle}</dd></div>
      <div><dt>Offered to</dt><dd>${task.to.join(", ")}</dd></div>
      <div><dt>Changed</dt><dd><${Time} at=${modifiedAt} /></dd></div>
      ${expiresAt && html`<div><dt>Claim lapses</dt><dd><${Time} at=${expiresAt} /></dd></div>`}
    </dl>
    ${body && html`<${Markdown} text=${body} sought=${route.value.params} />`}
    <${Attachments} files=${attachments} />
    ${after.length > 0 && html`<${Before} id=${id} />`}
    ${note && html`<${Section} title="Last note"><div class="card"><${Markdown} text=${note} /></div><//>`}
    <div class="chips">
      <${TaskActions} task=${task} me=${me} />
      <button onClick=${() => createTask(task)}>Add a task after it…</button>
    </div>`;
}

export function Task({ id, me }) {
  const loaded = useQuery(ONE, { id });
  const task = loaded.data?.task;
  return html`<div class="pane">
    <${Header} title=${task ? headline(task.title) : "Task"}>
      ${task && html`<a href=${href("mail", { id: task.thread.id })}>All notes</a>`}
      <a href=${href("tasks")}>Board</a>
    <//>
    <${Body} place="task ${id}" class="sections readable">
      <${Loaded} from=${loaded}>${() => html`<${Details} task=${task} me=${me} />`}<//>
    <//>
  </div>`;
}
