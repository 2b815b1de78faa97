import { query } from "./api.js";

/** What a task's row shows, and what its buttons need. */
export const TASK = `id title state to attempt overdue priority startAt dueAt modifiedAt
  thread { id } maker { id handle } assignee { handle }`;

const NOTICES = `query ($thread: ID!) {
  inboxRead(thread: $thread, pending: true, newestFirst: true) { items { itemId task { event note } } }
}`;

export const manages = (me, task) => me.role === "OWNER" || task.maker.id === me.subject;

/** Once its trouble is dealt with, the notices of just that trouble need nobody any more. */
export async function settleNotices(write, task) {
  const troubles = [task.state, task.overdue && "OVERDUE"];
  const items = (await query(NOTICES, { thread: task.thread.id })).inboxRead.items
    .filter(({ task: notice }) => troubles.includes(notice?.event))
    .filter(({ task: notice }) => [null, task.note].includes(notice.note))
    .map(({ itemId }) => ({ itemId, stage: "PROCESSED" }));
  if (items.length) await write("inboxAck", { items });
}
