// What waits for the signed-in subject's decision. Each need has a `kind`, an `id` that lasts as
// long as it does, and a `summary` in one line.
import { query } from "./api.js";
import { headline, plural } from "./format.js";
import { readAll } from "./reads.js";
import { shelf } from "./shelf.js";
import { TASK } from "./tasks.js";

const SERVER = "restante.server"; // any agent can send the kinds of its notices
const MOST = 25; // of each kind
const REFUSALS_MILLISECONDS = 7 * 86_400_000;

const WARNINGS = "{ items { id: itemId message { title body createdAt sender { handle } } } }";
const INBOX = `query ($owner: Boolean!) {
  questions: inboxRead(unanswered: true, limit: ${MOST}) {
    items {
      id: itemId
      message {
        id title body options state expiresAt createdAt thread { id } sender { handle } to { handle }
        attachments { id name size mediaType }
      }
    }
    hasMore
  }
  loops: inboxRead(pending: true, kind: "loop.suspected", limit: ${MOST}) @include(if: $owner) ${WARNINGS}
  budgets: inboxRead(pending: true, kind: "budget.spent", limit: ${MOST}) @include(if: $owner) ${WARNINGS}
  newest: inboxRead(pending: true, newestFirst: true, headersOnly: true) { items { task { thread } } }
  pending: inboxPending { count }
}`;
const TASKS = `query ($me: String!, $maker: String) {
  asking: taskList(state: NEEDS_INPUT, maker: $me, limit: ${MOST}) { ...Page }
  failed: taskList(state: FAILED, maker: $maker, newestFirst: true, limit: ${MOST}) { ...Page }
  overdue: taskList(open: true, overdue: true, maker: $maker, limit: ${MOST}) { ...Page }
}
fragment Page on TaskPage { items { ${TASK} note } hasMore }`;
const AUDIT = `{
  secretsAudit(limit: 100) { items { action createdAt subject { id handle } findings { rule } } }
}`;
const WEBHOOK = "state failures consumer format createdAt";
const WEBHOOKS = {
  OWNER: `page: spaceWebhooks(failing: true, limit: $limit, cursor: $cursor) {
    items { id: webhook url: origin problem subject { handle } ${WEBHOOK} } cursor hasMore
  }`,
  MEMBER: `page: webhookList(limit: $limit, cursor: $cursor) { items { id url ${WEBHOOK} } cursor hasMore }`,
};

const anyMore = (pages) => Object.values(pages).some((page) => page.hasMore);

async function readInbox(me) {
  const pages = await query(INBOX, { owner: me.role === "OWNER" });
  const warnings = (kind, page) =>
    (page?.items ?? [])
      .filter(({ message }) => message.sender.handle === SERVER)
      .map((item) => ({ ...item, kind, summary: item.message.title }));
  const questions = pages.questions.items.map(({ id, message }) => ({
    id,
    message,
    kind: "question",
    summary: `${message.sender.handle} asks: ${headline(message.title || message.body)}`,
  }));
  return {
    questions,
    warnings: [...warnings("loop", pages.loops), ...warnings("budget", pages.budgets)],
    newest: pages.newest.items,
    pending: pages.pending.count,
    more: anyMore(pages),
  };
}

/** An owner answers for all failed and overdue tasks, but a task's question is for its maker. */
async function readTasks(me) {
  const pages = await query(TASKS, {
    me: me.handle,
    maker: me.role === "OWNER" ? null : me.handle,
  });
  const troubles = { asking: "needs input", failed: "failed", overdue: "is overdue" };
  const needs = new Map();
  for (const [name, trouble] of Object.entries(troubles)) {
    for (const task of pages[name].items.filter(({ id }) => !needs.has(id))) {
      const summary = `A task ${trouble}: ${headline(task.title)}`;
      needs.set(task.id, { id: `${task.id} ${name} ${task.attempt}`, kind: "task", summary, task });
    }
  }
  return { needs: [...needs.values()], more: anyMore(pages) };
}

/** The audit has no stages, so this browser remembers how far each agent's refusals were seen. */
export const dismissRefusals = ({ subject, at }) => shelf.set(`refusals.${subject.id}`, at);

async function readRefusals(me) {
  if (me.role !== "OWNER") return [];
  const unseen = (await query(AUDIT)).secretsAudit.items.filter(
    ({ action, subject, createdAt }) =>
      action === "REFUSED" &&
      subject.id !== me.subject &&
      Date.now() - new Date(createdAt) < REFUSALS_MILLISECONDS &&
      createdAt > (shelf.get(`refusals.${subject.id}`) ?? ""),
  );
  return [...Map.groupBy(unseen, ({ subject }) => subject.id).values()].map((entries) => {
    const [{ subject, createdAt }] = entries;
    return {
      id: `refusals ${subject.id}`,
      kind: "refusals",
      summary: `${subject.handle} tried to store a secret in ${plural(entries.length, "write")}`,
      subject,
      at: createdAt,
      rules: [...new Set(entries.flatMap(({ findings }) => findings.map(({ rule }) => rule)))],
    };
  });
}

async function readWebhooks(me) {
  const all = await readAll(`query ($limit: Int, $cursor: String) { ${WEBHOOKS[me.role]} }`);
  return all
    .filter(({ state, failures }) => failures && ["ACTIVE", "PENDING"].includes(state))
    .map((webhook) => ({
      id: webhook.id,
      kind: "webhook",
      summary: `A webhook of ${(webhook.subject ?? me).handle} is failing`,
      webhook,
    }));
}

/** One need stands for all pending items that no other need is about. */
function otherMail({ questions, warnings, newest, pending }, tasks) {
  const threads = new Set(tasks.map(({ task }) => task.thread.id));
  const notices = newest.filter(({ task }) => threads.has(task?.thread));
  const count = pending - questions.length - warnings.length - notices.length;
  const summary = `${plural(count, "item")} ${count > 1 ? "wait" : "waits"} in your mail`;
  return count > 0 ? [{ id: "mail", kind: "mail", summary }] : [];
}

/** What a narrow credential may not read is left out. */
const orElse = (reading, nothing) =>
  reading.catch((error) => (error.code === "CREDENTIAL_CEILING" ? nothing : Promise.reject(error)));

/** `more` tells that some kind has more than was read. */
export async function readNeeds(me) {
  const [inbox, tasks, refusals, webhooks] = await Promise.all([
    orElse(readInbox(me), { questions: [], warnings: [], newest: [], pending: 0 }),
    orElse(readTasks(me), { needs: [] }),
    orElse(readRefusals(me), []),
    orElse(readWebhooks(me), []),
  ]);
  const mail = otherMail(inbox, tasks.needs);
  const items = [inbox.questions, inbox.warnings, tasks.needs, refusals, webhooks, mail].flat();
  return { items, more: Boolean(inbox.more || tasks.more) };
}
