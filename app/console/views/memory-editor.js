// Writing a file of a collection. A draft keeps the text that it began from, with its digest, so a
// save never replaces a version that was not shown.
import { html, useMemo } from "../vendor/preact.js";
import { query } from "../lib/api.js";
import { useDraft, useDraftNames } from "../lib/drafts.js";
import { size, visible } from "../lib/format.js";
import { asStored, asTyped } from "../lib/line-ends.js";
import { withEdit } from "../lib/patches.js";
import { go, href } from "../lib/route.js";
import { Composer } from "../ui/composer.js";
import { ask } from "../ui/dialog.js";
import { Diff } from "../ui/diff.js";
import { Empty, Icon } from "../ui/parts.js";

export const ITEM = `query ($id: ID!, $revision: Long, $path: String!) {
  memoryRead(collection: $id, revision: $revision, paths: [$path]) {
    items { path text file size digest revision }
  }
}`;

const readItem = async (id, path) => (await query(ITEM, { id, path })).memoryRead.items[0];
const baseOf = (item) => ({ base: item?.text ?? "", digest: item?.digest ?? null });

/** What was written since the draft began, and the ways to go on from there. */
function Conflict({ draft, item }) {
  const { body, base, digest } = draft.fields;
  const combined = useMemo(
    () => (item?.text == null ? undefined : withEdit(asTyped(item.text), asTyped(base), body)),
    [item, base, body],
  );
  const goOn = (body) => draft.change({ ...baseOf(item), body });
  return html`<section class="conflict" aria-label="The other version">
    <p class="notice warn" role="status">
      This file was ${item ? `written in revision ${item.revision}` : "deleted"} while you were editing. Your text is below, not saved.
    </p>
    <div class="preview change">
      ${
        item?.text === null
          ? html`<p class="aside">It is now a file of ${size(item.size)}.</p>`
          : html`<${Diff} before=${digest && base} after=${item?.text ?? null} />`
      }
    </div>
    <div class="chips">
      ${digest && combined !== undefined && html`<button onClick=${() => goOn(combined)}>Add this to my text</button>`}
      <button onClick=${() => goOn(body)}>Go on with only my text</button>
    </div>
  </section>`;
}

/** `item` is the file as it is now, if there is one. */
export function Editor({ id, path, item }) {
  const blank = { body: asTyped(item?.text ?? ""), ...baseOf(item) };
  const draft = useDraft(`memory.${id}.${path}`, blank);
  if (item?.text === null && !draft.exists)
    return html`<${Empty} icon="File" title="This is a stored file, which cannot be edited here" />`;
  const { body, base, digest } = draft.fields;
  // After a lost answer, the version that is new may be this very draft.
  const outdated = digest !== blank.digest && item?.text !== asStored(body, base);
  const save = (write, { body, base, digest }) =>
    write("memoryWrite", { collection: id, items: [{ path, text: asStored(body, base), digest }] });
  return html`<div class="subbar file">
      <bdi class="whole mono">${visible(path)}</bdi>
      <a href=${href("memory", { id, path: item && path })}>Close</a>
    </div>
    <div class="body editor">
      ${outdated && html`<${Conflict} draft=${draft} item=${item} />`}
      <${Composer} optional draft=${draft} label="Text" verb="Save" done="Saved" send=${save} onSent=${() => go("memory", { id, path }, { replace: true })} />
    </div>`;
}

/** The files of a collection that have a draft, some of which may not exist yet. */
export function Drafts({ id }) {
  return useDraftNames(`memory.${id}.`).map(
    (
      path,
    ) => html`<a key=${path} class="row leaf" style=${{ "--depth": 0 }} href=${href("memory", { id, path, edit: 1 })}>
      <${Icon} name="SquarePen" /><bdi class="whole">${visible(path)}</bdi><span class="badge warn">draft</span>
    </a>`,
  );
}

export function createFile(id) {
  ask({
    title: "New file",
    body: html`<label class="field">
      Path<input name="path" required placeholder="notes/today.md" autocomplete="off" autocapitalize="none" />
    </label>`,
    verb: "Write it",
    async act(_, fields) {
      const path = fields.path.trim();
      const item = await readItem(id, path); // refuses a bad path before a text is typed for it
      if (item) throw new Error(`${visible(item.path)} exists already. Choose another path.`);
      go("memory", { id, path, edit: 1 });
    },
  });
}

export function deleteFile(id, path) {
  const present = (item) => ({
    body: html`<p>Agents that sync this collection lose it from their folders. It stays in the history.</p>
      ${item.text !== null && html`<div class="preview change"><${Diff} before=${item.text} after=${null} /></div>`}`,
    verb: "Delete",
    danger: true,
  });
  ask({
    title: `Delete ${visible(path)}?`,
    wide: true,
    plan: () => readItem(id, path),
    present: (item) => (item ? present(item) : { body: html`<p>It is gone already.</p>` }),
    async act(write, _, { digest }) {
      await write("memoryWrite", { collection: id, items: [{ path, delete: true, digest }] });
      go("memory", { id });
    },
  });
}
