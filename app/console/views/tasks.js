import { html } from "../vendor/preact.js";
import { number, oneLine } from "../lib/format.js";
import { usePages } from "../lib/reads.js";
import { href } from "../lib/route.js";
import { TASK } from "../lib/tasks.js";
import { Body } from "../ui/body.js";
import { Header, Icon, Listed, Section } from "../ui/parts.js";
import { createTask } from "./task-form.js";
import { Dependency, Task, TaskBadges } from "./task.js";

const TASKS = `query ($state: TaskState, $ended: Boolean, $waiting: Boolean!, $limit: Int, $cursor: String) {
  page: taskList(state: $state, newestFirst: $ended, limit: $limit, cursor: $cursor) {
    items {
      ${TASK} blockedBy
      dependencies(limit: 10) @include(if: $waiting) { items { id title state } }
    }
    cursor hasMore
  }
}`;
const MOST_BLOCKERS = 3;

/** Each column's lists. One without `none` to say is left out while it is empty. */
const COLUMNS = {
  waiting: [{ state: "WAITING", title: "Waiting", none: "No task waits for another." }],
  ready: [{ state: "READY", title: "Ready", none: "Nothing to take." }],
  held: [
    { state: "NEEDS_INPUT", title: "Needs input" },
    { state: "WORKING", title: "Working", none: "Nobody is at work." },
  ],
  ended: [
    { state: "FAILED", title: "Failed", ended: true },
    { state: "DONE", title: "Done", ended: true, none: "Nothing is done yet." },
    { state: "CANCELLED", title: "Cancelled", ended: true },
  ],
};

function Blockers({ task: { blockedBy, dependencies } }) {
  const shown = dependencies.items
    .filter(({ id }) => blockedBy.includes(id))
    .slice(0, MOST_BLOCKERS);
  const others = blockedBy.length - shown.length;
  return html`<div class="blockers">
    <small>Waits for</small>
    ${shown.map((task) => html`<${Dependency} key=${task.id} task=${task} />`)}
    ${others > 0 && html`<small>${number(others)} more</small>`}
  </div>`;
}

function Card({ task }) {
  return html`<article class="card">
    <a class="row title whole" href=${href("tasks", { id: task.id })}><bdi>${oneLine(task.title)}</bdi></a>
    <${TaskBadges} task=${task} />
    ${task.dependencies && task.blockedBy.length > 0 && html`<${Blockers} task=${task} />`}
  </article>`;
}

function List({ state, title, ended = false, none }) {
  const variables = { state, ended, waiting: state === "WAITING" };
  const tasks = usePages(TASKS, variables, { limit: ended ? 10 : 25 });
  const count = tasks.items.length;
  if (!none && !count && !tasks.error) return null;
  const tally = count > 0 && html`<span class="count plain">${count}${tasks.hasMore && "+"}</span>`;
  return html`<${Section} title=${title} tools=${tally}>
    <${Listed} from=${tasks} empty=${html`<p class="muted">${none}</p>`}>
      ${(items) => html`<div class="cards">${items.map((task) => html`<${Card} key=${task.id} task=${task} />`)}</div>`}
    <//>
  <//>`;
}

export function Tasks({ me, params }) {
  if (params.id) return html`<${Task} key=${params.id} id=${params.id} me=${me} />`;
  const column = ([name, lists]) =>
    html`<div class="column ${name}">${lists.map((list) => html`<${List} key=${list.state} ...${list} />`)}</div>`;
  return html`<div class="pane">
    <${Header} title="Tasks">
      <button onClick=${() => createTask()}><${Icon} name="Plus" />New task</button>
    <//>
    <${Body} place="tasks" class="board">${Object.entries(COLUMNS).map(column)}<//>
  </div>`;
}
