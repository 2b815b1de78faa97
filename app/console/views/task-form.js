import { html } from "../vendor/preact.js";
import { useDraft } from "../lib/drafts.js";
import { oneLine } from "../lib/format.js";
import { ONCE, usePages } from "../lib/reads.js";
import { go } from "../lib/route.js";
import { Composer, Line, namesIn } from "../ui/composer.js";
import { closeDialog, tell } from "../ui/dialog.js";
import { IconButton } from "../ui/parts.js";

const OPEN = `query ($limit: Int, $cursor: String) {
  page: taskList(open: true, newestFirst: true, limit: $limit, cursor: $cursor) {
    items { id title } cursor hasMore
  }
}`;

/** Picks among the newest open tasks. An older one has "Add a task after it" on its page. */
function After({ draft }) {
  const { after } = draft.fields;
  const open = usePages(OPEN, {}, { limit: 200, ...ONCE }).items;
  const others = open.filter(({ id }) => !after.some((task) => task.id === id));
  const add = ({ target }) =>
    draft.change({ after: [...after, others.find(({ id }) => id === target.value)] });
  const drop = (id) => draft.change({ after: after.filter((task) => task.id !== id) });
  if (!after.length && !others.length) return null;
  return html`<div class="line after">
    <span>After</span>
    <div class="chips">
      ${after.map(
        ({ id, title }) => html`<div class="picked" key=${id}>
          <bdi class="whole">${oneLine(title)}</bdi>
          <${IconButton} icon="X" label="Not after ${oneLine(title)}" onClick=${() => drop(id)} />
        </div>`,
      )}
      <select aria-label="After" value="" onChange=${add}>
        <option value="">Add a task that must be done first…</option>
        ${others.map(({ id, title }) => html`<option key=${id} value=${id}>${oneLine(title)}</option>`)}
      </select>
    </div>
  </div>`;
}

function send(write, { title, to, due, after, body, attachments }) {
  const input = {
    title,
    to: namesIn(to),
    dueAt: due ? new Date(due).toISOString() : null,
    after: after.map(({ id }) => id),
    body,
    attachments,
  };
  return write("taskCreate", input, "id");
}

function TaskForm({ before }) {
  const after = before ? [{ id: before.id, title: before.title }] : [];
  const blank = { title: "", to: "", due: "", after, body: "", files: [] };
  const draft = useDraft(`task.${before?.id ?? ""}`, blank);
  function onSent({ id }) {
    closeDialog();
    go("tasks", { id });
  }
  return html`<${Composer} draft=${draft} label="Details" verb="Create task" send=${send} onSent=${onSent} optional>
    <${Line} draft=${draft} name="title" label="Title" required />
    <${Line} draft=${draft} name="to" label="To" required list="handles" autocapitalize="none" placeholder="Agents or groups" />
    <${Line} draft=${draft} name="due" label="Due" type="datetime-local" />
    <${After} draft=${draft} />
  <//>`;
}

/** The new task comes after the task `before`, if that is given. */
export const createTask = (before) =>
  tell("New task", html`<${TaskForm} before=${before} />`, true);
