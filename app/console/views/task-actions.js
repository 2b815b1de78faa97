// What a task's maker or an owner does to it.
import { html } from "../vendor/preact.js";
import { query } from "../lib/api.js";
import { digestOf } from "../lib/digest.js";
import { useDraft } from "../lib/drafts.js";
import { failure } from "../lib/failures.js";
import { visible } from "../lib/format.js";
import { manages, settleNotices } from "../lib/tasks.js";
import { useAction } from "../lib/writes.js";
import { Composer } from "../ui/composer.js";
import { ask, closeDialog, tell } from "../ui/dialog.js";
import { Markdown } from "../ui/markdown.js";

const QUESTION = "query ($id: ID!) { task: taskGet(id: $id) { state note } }";
const EXTENSIONS = { "1h": "An hour", "4h": "Four hours", "1d": "A day", "7d": "A week" };

/** The attempt that was shown, so that a change meant for one worker never hits the next. */
const asShown = ({ id, attempt }) => ({ id, attempt });
const Title = ({ task }) => html`<p><strong><bdi>${visible(task.title)}</bdi></strong></p>`;

function Answer({ task }) {
  const question = digestOf(`${task.attempt} ${task.note}`);
  const draft = useDraft(`answer.${task.id}.${question}`, { body: "", files: [] });
  const settling = useAction();
  async function send(write, { body, attachments }) {
    // One attempt can ask many questions.
    const { state, note } = (await query(QUESTION, { id: task.id })).task;
    if (state === "NEEDS_INPUT" && note !== task.note)
      throw failure({ code: "INVALID_TRANSITION" });
    return write("taskUpdate", { ...asShown(task), state: "WORKING", note: body, attachments });
  }
  function onSent() {
    settling.run((write) => settleNotices(write, task));
    closeDialog();
  }
  return html`<${Title} task=${task} />
    ${task.note && html`<${Markdown} text=${task.note} />`}
    <${Composer} draft=${draft} label="Answer" verb="Answer and resume" send=${send} onSent=${onSent} first />`;
}

function confirmUpdate(task, { body, change, ...dialog }) {
  ask({
    ...dialog,
    body: html`<${Title} task=${task} />${body}`,
    async act(write, fields) {
      await write("taskUpdate", { ...asShown(task), ...change(fields) });
      // The change is made. A notice that stays is only one more item of mail.
      await settleNotices(write, task).catch(() => {});
    },
  });
}

/** A change of state, with a note for the task's thread. */
const confirmMove = (task, state, effect, dialog) =>
  confirmUpdate(task, {
    ...dialog,
    body: html`<p>${effect}</p>
      <label class="field">Note, if any<input name="note" dir="auto" autocomplete="off" /></label>`,
    change: ({ note }) => ({ state, note: note || null }),
  });

const stopped = ({ assignee }) => `${assignee.handle} is told to stop.`;
const held = ({ state }) => state === "WORKING" || state === "NEEDS_INPUT";

const ACTIONS = [
  {
    label: "Answer…",
    primary: true,
    offered: ({ state }) => state === "NEEDS_INPUT",
    begin: (task) => tell(`Answer ${task.assignee.handle}`, html`<${Answer} task=${task} />`, true),
  },
  {
    label: "Mark done…",
    offered: ({ state, to }, me) => state === "READY" && to.includes(me.handle),
    begin: (task) =>
      confirmMove(task, "DONE", "That is final, and frees the tasks after it.", {
        title: "Have you done this task?",
        verb: "Mark done",
      }),
  },
  {
    label: "Reopen…",
    offered: ({ state }) => state === "FAILED" || state === "CANCELLED",
    begin: (task) =>
      confirmMove(task, "READY", `It is offered to ${task.to.join(", ")} again.`, {
        title: "Reopen this task?",
        verb: "Reopen",
      }),
  },
  {
    label: "Give more time…",
    offered: ({ state, overdue }) => overdue && !["DONE", "FAILED", "CANCELLED"].includes(state),
    begin: (task) =>
      confirmUpdate(task, {
        title: "Give this task more time",
        body: html`<label class="field">
          From now
          <select name="dueAt">
            ${Object.entries(EXTENSIONS).map(([span, text]) => html`<option value=${span}>${text}</option>`)}
          </select>
        </label>`,
        verb: "Save",
        change: ({ dueAt }) => ({ dueAt }),
      }),
  },
  {
    label: "Take back…",
    offered: held,
    begin: (task) =>
      confirmMove(task, "READY", `${stopped(task)} It is offered to ${task.to.join(", ")} again.`, {
        title: "Take this task back?",
        verb: "Take back",
      }),
  },
  {
    label: "Cancel task…",
    offered: ({ state }) => state !== "DONE" && state !== "CANCELLED",
    begin: (task) =>
      confirmMove(
        task,
        "CANCELLED",
        `${held(task) ? stopped(task) : ""} The tasks after it keep waiting, unless it is reopened and done.`,
        { title: "Cancel this task?", verb: "Cancel the task", danger: true },
      ),
  },
];

export function TaskActions({ task, me }) {
  return ACTIONS.filter(({ offered }) => manages(me, task) && offered(task, me)).map(
    ({ label, primary, begin }) =>
      html`<button key=${label} class=${primary ? "primary" : ""} onClick=${() => begin(task)}>${label}</button>`,
  );
}
