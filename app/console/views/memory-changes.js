import { html } from "../vendor/preact.js";
import { size, visible } from "../lib/format.js";
import { usePlace } from "../lib/places.js";
import { ONCE, useQuery } from "../lib/reads.js";
import { Diff } from "../ui/diff.js";
import { Icon, Loaded, State } from "../ui/parts.js";

export const CHANGES = `query ($id: ID!, $from: Long, $to: Long, $limit: Int, $cursor: String) {
  page: memoryDiff(collection: $id, fromRevision: $from, toRevision: $to, limit: $limit, cursor: $cursor) {
    items { path change oldSize newSize oldDigest } cursor hasMore
  }
}`;
const TEXTS = `query ($id: ID!, $from: Long, $to: Long, $path: String!) {
  before: memoryRead(collection: $id, revision: $from, paths: [$path]) { items { text } }
  after: memoryRead(collection: $id, revision: $to, paths: [$path]) { items { text } }
}`;

function Texts({ change, ...range }) {
  return html`<${Loaded} from=${useQuery(TEXTS, { ...range, path: change.path }, ONCE)}>
    ${(data) => {
      const [before, after] = [data.before.items[0], data.after.items[0]];
      return before?.text === null || after?.text === null
        ? html`<p class="aside">A file, from ${size(change.oldSize)} to ${size(change.newSize)}.</p>`
        : html`<${Diff} before=${before?.text ?? null} after=${after?.text ?? null} />`;
    }}
  <//>`;
}

/** One file's difference between two revisions of a collection. Children go in its header. */
export function Change({ id, change, from, to, unfolded = false, children }) {
  const [open, setOpen] = usePlace(`change ${id} ${from} ${to} ${change.path}`, unfolded);
  return html`<section class="change">
    <header>
      <button type="button" class="bare" aria-expanded=${open} onClick=${() => setOpen(!open)}>
        <${Icon} name=${open ? "ChevronDown" : "ChevronRight"} />
        <bdi class="whole mono">${visible(change.path)}</bdi>
      </button>
      <${State} value=${change.change} />
      ${children}
    </header>
    ${open && html`<${Texts} id=${id} from=${from} to=${to} change=${change} />`}
  </section>`;
}
