import { html } from "../vendor/preact.js";
import { onSingleClick } from "../lib/clicks.js";
import { number, oneLine, plural, words } from "../lib/format.js";
import { usePages } from "../lib/reads.js";
import { useAction } from "../lib/writes.js";
import { Failure, Icon } from "./parts.js";

const PENDING = `query ($thread: ID!, $limit: Int, $cursor: String) {
  page: inboxRead(thread: $thread, pending: true, newestFirst: true, limit: $limit, cursor: $cursor) {
    items {
      id: itemId message { id } post { id }
      receipt { recipient { handle } message { title body } }
      task { event title note by { handle } }
    }
    cursor hasMore
  }
}`;
const MOST_ITEMS = 200; // of one ack
const MOST_NOTICES = 3;

/** What an item says that has no entry in the conversation. */
function notice({ receipt, task }) {
  if (receipt) {
    const { recipient, message } = receipt;
    return `${recipient.handle} gave up on: ${(message?.title ?? message?.body ?? "").slice(0, 120)}`;
  }
  return task && `${task.by.handle} · task ${words(task.event)}: ${task.title}. ${task.note ?? ""}`;
}

/** The one place that acknowledges: only the signed-in subject's items, and only those `seen`. */
export function Waiting({ thread, seen }) {
  const action = useAction();
  const pending = usePages(PENDING, { thread }, { limit: MOST_ITEMS });
  const notices = pending.items.filter(notice).slice(-MOST_NOTICES).reverse();
  const read = pending.items.filter(({ message, post }) => seen.has((message ?? post)?.id));
  const shown = [...notices, ...read].slice(0, MOST_ITEMS);
  const [count, others] = [pending.items.length, pending.items.length - shown.length];
  const items = shown.map(({ id }) => ({ itemId: id, stage: "PROCESSED" }));
  if (!count) return null;
  return html`<div class="notice waiting">
      ${notices.map((item) => html`<p key=${item.id}><bdi>${oneLine(notice(item))}</bdi></p>`)}
      <span>
        ${pending.hasMore && "Over "}${plural(count, "item")} here ${count > 1 ? "wait" : "waits"} for you.
        ${others > 0 && html`${" "}<span class="unseen">${number(others)} not seen yet.</span>`}
      </span>
      <button
        disabled=${!shown.length}
        aria-busy=${action.busy}
        onClick=${onSingleClick(() => action.run((write) => write("inboxAck", { items })))}
      >
        <${Icon} name="CheckCheck" />Mark ${shown.length > 0 && others > 0 && `${shown.length} `}processed
      </button>
    </div>
    <${Failure} error=${action.error} />`;
}
