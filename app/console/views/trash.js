import { html } from "../vendor/preact.js";
import { oneLine, words } from "../lib/format.js";
import { usePages } from "../lib/reads.js";
import { ask } from "../ui/dialog.js";
import { Empty, Time } from "../ui/parts.js";
import { TableView } from "../ui/table-view.js";

const TRASH = `query ($limit: Int, $cursor: String) {
  page: contentTrash(limit: $limit, cursor: $cursor) {
    items { id: resource type path name deletedAt removeAt deletedBy { handle } } cursor hasMore
  }
}`;

const Path = ({ path }) => html`<code><bdi>${oneLine(path)}</bdi></code>`;

function restore({ id, type, path, name }) {
  ask({
    title: `Restore this ${words(type)}?`,
    body: html`<p><${Path} path=${path} /> comes back with its history, and for all who could read it.</p>
      <label class="field">Name<input name="name" required dir="auto" autocomplete="off" defaultValue=${name} /></label>`,
    verb: "Restore",
    act: (write, fields) =>
      write("contentUndelete", { id, name: fields.name === name ? null : fields.name }),
  });
}

function remove({ id, type, path }) {
  ask({
    title: `Remove this ${words(type)} for good?`,
    body: html`<p><${Path} path=${path} /> goes with everything in it. There is no undo.</p>`,
    verb: "Remove for good",
    danger: true,
    act: (write) => write("contentDelete", { id, forever: true }),
  });
}

const COLUMNS = {
  Was: (each) => html`<${Path} path=${each.path} />`,
  Type: (each) => words(each.type),
  "Deleted by": (each) => html`<bdi>${each.deletedBy.handle}</bdi>`,
  Deleted: (each) => html`<${Time} at=${each.deletedAt} />`,
  Goes: (each) => html`<${Time} at=${each.removeAt} />`,
  "": (each) => html`<button class="link" onClick=${() => restore(each)}>Restore</button>
    <button class="link bad" onClick=${() => remove(each)}>Remove</button>`,
};

export function Trash() {
  const empty = html`<${Empty} icon="Trash2" title="The trash is empty">
    A deleted collection, file, topic or repository stays here for 30 days.
  <//>`;
  return html`<${TableView} title="Trash" about="What you could restore" from=${usePages(TRASH)} columns=${COLUMNS} empty=${empty} />`;
}
