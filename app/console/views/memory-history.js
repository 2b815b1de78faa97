import { html } from "../vendor/preact.js";
import { oneLine, visible } from "../lib/format.js";
import { usePlace } from "../lib/places.js";
import { ONCE, usePages, useQuery } from "../lib/reads.js";
import { href } from "../lib/route.js";
import { Body } from "../ui/body.js";
import { Empty, Icon, Listed, Loaded, Split, Time } from "../ui/parts.js";
import { CHANGES, Change } from "./memory-changes.js";
import { restore, undo } from "./memory-restore.js";

const REVISIONS = `query ($id: ID!, $path: String, $limit: Int, $cursor: String) {
  page: memoryHistory(collection: $id, path: $path, limit: $limit, cursor: $cursor) {
    items { revision note added modified deleted createdAt author { handle } } cursor hasMore
  }
}`;
const SIZES = `query ($id: ID!, $from: Long, $to: Long, $path: String!) {
  before: memoryRead(collection: $id, revision: $from, paths: [$path]) { items { size } }
  after: memoryRead(collection: $id, revision: $to, paths: [$path]) { items { size } }
}`;
const OPEN_AT_FIRST = 8;

function AllChanges({ range, draw }) {
  const changes = usePages(CHANGES, range, { ...ONCE, id: ({ path }) => path });
  return html`<${Listed} from=${changes} empty=${html`<${Empty} title="The collection began empty" />`}>
    ${(items) => items.map(draw)}
  <//>`;
}

/** Read by its path, since a revision may have changed thousands of others. */
function FileChange({ range, path, draw }) {
  return html`<${Loaded} from=${useQuery(SIZES, { ...range, path }, ONCE)}>
    ${(data) => {
      const [before, after] = [data.before.items[0], data.after.items[0]];
      const change = !before ? "ADDED" : after ? "MODIFIED" : "DELETED";
      return draw({ path, change, oldSize: before?.size ?? 0, newSize: after?.size ?? 0 }, 0);
    }}
  <//>`;
}

function Changes({ collection, revision, path }) {
  const { id } = collection;
  const range = { id, from: Math.max(revision - 1, 0), to: revision };
  const draw = (
    change,
    index,
  ) => html`<${Change} key=${change.path} change=${change} unfolded=${index < OPEN_AT_FIRST} ...${range}>
    <button class="link" onClick=${() => undo(collection, revision, change.path)}>Undo</button>
  <//>`;
  return html`<div class="subbar">
      <strong class="clip">Revision ${revision}</strong>
      <a href=${href("memory", { id, revision })}>Browse files</a>
      ${
        revision < collection.revision &&
        html`<button onClick=${() => restore(collection, revision)}><${Icon} name="RotateCcw" />Restore</button>`
      }
    </div>
    <${Body} class="changes" place="changes ${id} ${revision}">
      <${path ? FileChange : AllChanges} range=${range} path=${path} draw=${draw} />
    <//>`;
}

function Row({ to, current, revision, note, author, createdAt, added, modified, deleted }) {
  return html`<a class="row stacked" href=${to} aria-current=${current || null}>
    <span class="number">${revision}</span>
    <span class="lines">
      <bdi class="title ${current ? "whole" : "clip"}">${oneLine(note) || (revision ? `Revision ${revision}` : "Created")}</bdi>
      <span class="line">
        <span class="clip muted">${author.handle} · <${Time} at=${createdAt} /></span>
        <small class="tally">
          ${added > 0 && html`<span class="good" title="added">+${added}</span>`}
          ${modified > 0 && html`<span class="info" title="modified">~${modified}</span>`}
          ${deleted > 0 && html`<span class="bad" title="deleted">−${deleted}</span>`}
        </small>
      </span>
    </span>
  </a>`;
}

export function History({ collection, path, revision }) {
  const { id } = collection;
  const options = { id: (row) => row.revision, version: collection.revision };
  const revisions = usePages(REVISIONS, { id, path }, options);
  // With none picked, it shows the one that was the newest when the view opened.
  const [opened] = usePlace(`newest ${id} ${path}`, collection.revision);
  const shown = revision ?? revisions.items.find((row) => row.revision <= opened)?.revision;
  const changes =
    shown !== undefined &&
    html`<${Changes} key=${shown} collection=${collection} revision=${shown} path=${path} />`;
  const link = (revision, path) => href("memory", { id, tab: "history", path, revision });
  return html`<${Split}
    narrow
    list=${html`<${Body} place="history ${id} ${path}">
      ${
        path &&
        html`<div class="notice">
        <span>Only <bdi>${visible(path)}</bdi></span><a href=${link(revision)}>All</a>
      </div>`
      }
      <${Listed} from=${revisions}>
        ${(items) =>
          items.map(
            (item) =>
              html`<${Row} key=${item.revision} ...${item} to=${link(item.revision, path)} current=${item.revision === shown} />`,
          )}
      <//>
    <//>`}
    detail=${revision !== undefined && changes}
    hint=${changes}
  />`;
}
