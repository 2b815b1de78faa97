// Going back in a collection. Each dialog shows what will change as of the newest revision, and the
// write expects that revision, so nothing goes that was not shown.
import { html, useState } from "../vendor/preact.js";
import { query } from "../lib/api.js";
import { plural, shellWord, size, visible } from "../lib/format.js";
import { withEdit } from "../lib/patches.js";
import { readAll } from "../lib/reads.js";
import { go } from "../lib/route.js";
import { same } from "../lib/same.js";
import { ask, tell } from "../ui/dialog.js";
import { Diff } from "../ui/diff.js";
import { Command } from "../ui/parts.js";
import { CHANGES, Change } from "./memory-changes.js";

const HEAD = "query ($id: ID!) { memoryGet(collection: $id) { revision revisionId } }";
const ITEM = "items { digest size text file metadata }";
const VERSIONS = `query ($id: ID!, $paths: [String!], $before: Long, $after: Long, $now: Long) {
  before: memoryRead(collection: $id, revision: $before, paths: $paths) { ${ITEM} }
  after: memoryRead(collection: $id, revision: $after, paths: $paths) { ${ITEM} }
  now: memoryRead(collection: $id, revision: $now, paths: $paths) { ${ITEM} }
}`;
const MOST_PATHS = 200; // that one restore can name
const EFFECTS = { DELETED: "deleted", MODIFIED: "changed", ADDED: "brought back" };

/** The arguments by which a write expects the revision that is the newest now. */
async function readHead(id) {
  const { revision, revisionId } = (await query(HEAD, { id })).memoryGet;
  return { collection: id, expectedRevision: revision, expectedRevisionId: revisionId };
}

const show = (id, { revision }) => go("memory", { id, tab: "history", revision });

function readOnly({ name, owner }, revision, paths = []) {
  const words = ["msg", "--as", owner.handle, "memory", "restore", name, `${revision}`, ...paths];
  tell(
    "You may only read this collection",
    html`<p>Observing changes nothing. Its owner's profile can go back to revision ${revision}:</p>
      <${Command} text=${words.map(shellWord).join(" ")} />`,
  );
}

function Restoration({ id, revision, plan: { head, changes } }) {
  const [whole, setWhole] = useState(false);
  const [spared, setSpared] = useState(new Set());
  const toggle = (path) => setSpared(spared.symmetricDifference(new Set([path])));
  const groups = Map.groupBy(changes, ({ change }) => change);
  const kinds = Object.keys(EFFECTS).filter((kind) => groups.has(kind));
  const sorted = kinds.flatMap((kind) => groups.get(kind));
  const choosing = changes.length <= MOST_PATHS;
  const counts = kinds.map((kind) => {
    const { length } = groups.get(kind).filter(({ path }) => !(choosing && spared.has(path)));
    return length ? `${plural(length, "file")} will be ${EFFECTS[kind]}. ` : "";
  });
  return html`<p><strong>${counts.join("") || "Nothing will change."}</strong></p>
    <p class="muted">
      Agents that sync this collection get the same changes in their folders. Revision
      ${" "}${head.expectedRevision} stays in the history. ${choosing && "Untick a file to leave it as it is."}
    </p>
    <div class="preview">
      ${(whole ? sorted : sorted.slice(0, MOST_PATHS)).map(
        (
          change,
        ) => html`<${Change} key=${change.path} id=${id} change=${change} from=${head.expectedRevision} to=${revision}>
          ${
            choosing &&
            html`<input
            type="checkbox"
            name="/${change.path}"
            aria-label="Restore ${change.path}"
            checked=${!spared.has(change.path)}
            onChange=${() => toggle(change.path)}
          />`
          }
        <//>`,
      )}
      ${
        !whole &&
        !choosing &&
        html`<button type="button" class="more" onClick=${() => setWhole(true)}>Show all ${plural(changes.length, "file")}</button>`
      }
    </div>`;
}

const ticked = (changes, fields) => changes.filter(({ path }) => `/${path}` in fields);

/** A restore takes a name for the folder of that name too. This is a change that it would add. */
function swept(changes, fields) {
  const folders = ticked(changes, fields).map(({ path }) => `${path}/`);
  return changes.find(
    ({ path }) => !(`/${path}` in fields) && folders.some((each) => path.startsWith(each)),
  );
}

export function restore(collection, revision) {
  if (collection.access !== "WRITE") return readOnly(collection, revision);
  const { id } = collection;
  let choosing;
  ask({
    title: `Restore revision ${revision}?`,
    wide: true,
    async plan() {
      const head = await readHead(id);
      return {
        head,
        changes: await readAll(CHANGES, { id, from: head.expectedRevision, to: revision }),
      };
    },
    present(plan) {
      choosing = plan.changes.length <= MOST_PATHS;
      if (!plan.changes.length)
        return { body: html`<p>The files are already as they were then.</p>` };
      return {
        body: html`<${Restoration} id=${id} revision=${revision} plan=${plan} />`,
        verb: "Restore",
        danger: plan.changes.some(({ change }) => change !== "ADDED"),
      };
    },
    // What an agent writes to other files meanwhile is left alone.
    holds: (shown, fresh, fields) =>
      choosing
        ? same(ticked(shown.changes, fields), ticked(fresh.changes, fields)) &&
          !swept(fresh.changes, fields)
        : same(shown.changes, fresh.changes),
    async act(write, fields, { head, changes }) {
      const paths = choosing ? ticked(changes, fields).map(({ path }) => path) : null;
      if (paths?.length === 0) throw new Error("Tick at least one file.");
      const inTheWay = choosing && swept(changes, fields);
      if (inTheWay) {
        throw new Error(
          `${visible(inTheWay.path)} is in a folder that has a ticked file's name. Tick both, or neither.`,
        );
      }
      show(id, await write("memoryRestore", { ...head, revision, paths }, "revision"));
    },
  });
}

/** `now` and `result` are the item, or undefined where there is none. */
async function planUndo(id, revision, path) {
  const head = await readHead(id);
  const range = { before: revision - 1, after: revision, now: head.expectedRevision };
  const read = await query(VERSIONS, { id, paths: [path], ...range });
  const [before, after, now] = [read.before, read.after, read.now].map(({ items }) => items[0]);
  if (same(now, after) || same(now, before)) return { head, now, result: before };
  const texts = [now, after, before].map((item) => item?.text ?? null);
  const text = texts.includes(null) ? undefined : withEdit(...texts);
  if (text === undefined) return { head, now, result: before, later: "lost" };
  const { metadata } = same(now.metadata, after.metadata) ? before : now;
  return { head, now, result: { ...now, text, metadata }, later: "kept" };
}

function presentUndo(path, { now, result, later }) {
  const name = html`<bdi class="mono">${visible(path)}</bdi>`;
  if (same(now, result)) return { body: html`<p>${name} no longer has this change.</p>` };
  const [effect, verb] = !result
    ? ["deletes", "Delete"]
    : !now
      ? ["brings back", "Bring back"]
      : ["changes", "Undo"];
  const [before, after] = [now, result].map((item) => (item ? item.text : ""));
  const body = html`<p>This ${effect} ${name}, and no other file. ${later === "kept" && "Its later edits stay."}</p>
    ${later === "lost" && html`<p class="notice warn">The file was changed again later, and that is undone too.</p>`}
    <div class="preview change">
      ${
        before === null || after === null
          ? html`<p class="aside">A file, from ${size(now?.size ?? 0)} to ${size(result?.size ?? 0)}.</p>`
          : html`<${Diff} before=${now ? before : null} after=${result ? after : null} />`
      }
    </div>`;
  return later === "lost"
    ? { body, verb: `${verb}, and lose the later changes`, danger: true }
    : { body, verb, danger: !result };
}

/** Take back what one revision did to one file. */
export function undo(collection, revision, path) {
  if (collection.access !== "WRITE") return readOnly(collection, revision - 1, ["--", path]);
  const { id } = collection;
  ask({
    title: `Undo this change of revision ${revision}?`,
    wide: true,
    plan: () => planUndo(id, revision, path),
    present: (plan) => presentUndo(path, plan),
    holds: (shown, fresh) => same(shown.now, fresh.now),
    async act(write, _, { head, result }) {
      const { text, file, metadata } = result ?? {};
      const change = result ? { items: [{ path, text, file, metadata }] } : { delete: [path] };
      const note = `Undid a change of revision ${revision}`;
      show(
        id,
        await write("memoryPublish", { ...head, mode: "DELTA", note, ...change }, "revision"),
      );
    },
  });
}
