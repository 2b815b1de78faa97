import { html } from "../vendor/preact.js";
import { shellWord, size, visible } from "../lib/format.js";
import { usePlace } from "../lib/places.js";
import { usePages, useQuery } from "../lib/reads.js";
import { href, route } from "../lib/route.js";
import { FileById } from "../ui/attachment.js";
import { Body } from "../ui/body.js";
import { Markdown, useSource } from "../ui/markdown.js";
import { Empty, Icon, IconButton, Listed, Loaded, Split } from "../ui/parts.js";
import { Drafts, Editor, ITEM, createFile, deleteFile } from "./memory-editor.js";

const NAMES = `query ($id: ID!, $revision: Long, $part: String, $limit: Int, $cursor: String) {
  page: memoryRead(
    collection: $id, revision: $revision, pathContains: $part, namesOnly: true, limit: $limit, cursor: $cursor
  ) {
    items { path size } cursor hasMore
  }
}`;

function treeOf(items) {
  const root = { folders: new Map(), items: [] };
  for (const item of items) {
    let folder = root;
    for (const name of item.path.split("/").slice(0, -1)) {
      if (!folder.folders.has(name)) folder.folders.set(name, { folders: new Map(), items: [] });
      folder = folder.folders.get(name);
    }
    folder.items.push(item);
  }
  return root;
}

function Folder({ name, place, depth, ...rest }) {
  const [open, setOpen] = usePlace(`fold ${place}`, true);
  return html`<details open=${open} onToggle=${({ target }) => setOpen(target.open)}>
    <summary class="row leaf" style=${{ "--depth": depth }}>
      <${Icon} name="ChevronRight" /><bdi class="whole">${visible(name)}</bdi>
    </summary>
    <${Tree} place=${place} depth=${depth + 1} ...${rest} />
  </details>`;
}

function Tree({ folder, place, depth, link, current }) {
  const indent = { "--depth": depth };
  return html`${[...folder.folders].map(
    ([name, inner]) =>
      html`<${Folder} key=${name} name=${name} folder=${inner} place="${place}/${name}" ...${{ depth, link, current }} />`,
  )}
  ${folder.items.map(
    ({ path, size: bytes }) => html`<a
      key=${path}
      class="row leaf"
      style=${indent}
      href=${link(path)}
      aria-current=${path === current || null}
    >
      <${Icon} name="File" /><bdi class="whole">${visible(path.split("/").at(-1))}</bdi>
      <small>${size(bytes)}</small>
    </a>`,
  )}`;
}

function Item({ id, revision, version, path, writable, editing }) {
  const sought = route.value.params;
  const [source, sourceButton] = useSource();
  const markdown = /\.(md|markdown)$/i.test(path);
  return html`<${Loaded} from=${useQuery(ITEM, { id, revision, path }, { version })}>
    ${({
      memoryRead: {
        items: [item],
      },
    }) => {
      if (writable && editing) return html`<${Editor} id=${id} path=${path} item=${item} />`;
      if (!item) return html`<${Empty} icon="File" title="This revision has no such item" />`;
      return html`<div class="subbar file">
          <bdi class="whole mono">${visible(path)}</bdi>
          <a href=${href("memory", { id, tab: "history", path })}>Its versions</a>
          ${writable && item.text !== null && html`<a href=${href("memory", { id, path, edit: 1 })}>Edit</a>`}
          ${writable && html`<button class="link bad" aria-label="Delete this file" onClick=${() => deleteFile(id, path)}>Delete</button>`}
          ${markdown && item.text && sourceButton}
        </div>
        <${Body} class="document" place="item ${id} ${revision} ${path}">
          ${
            item.text === null
              ? html`<${FileById} id=${item.file} sought=${sought} />`
              : item.text === ""
                ? html`<p class="muted">This file is empty.</p>`
                : html`<${Markdown} text=${item.text} source=${source || !markdown} sought=${sought} />`
          }
        <//>`;
    }}
  <//>`;
}

export function Files({ collection, path, revision, editing }) {
  const { id, owner, name } = collection;
  const shown = revision ?? collection.revision;
  const writable = collection.access === "WRITE" && revision === undefined;
  const [typed, setTyped] = usePlace(`filter ${id}`, "");
  const part = typed.trim() || null;
  const options = { limit: 200, id: (row) => row.path, version: shown };
  const names = usePages(NAMES, { id, revision, part }, options);
  const link = (path) => href("memory", { id, revision, path });
  const command = `msg --as ${owner.handle} memory push ./notes ${shellWord(name)}`;
  return html`${
    shown !== collection.revision &&
    html`<div class="notice">
      <span>This is revision ${shown} of ${collection.revision}.</span>
      <a href=${href("memory", { id, path })}>Show the newest</a>
    </div>`
  }
    <${Split}
      narrow
      list=${html`<${Body} class="tree" place="tree ${id} ${revision} ${part}">
        <div class="finder">
          <input type="search" aria-label="Filter files" placeholder="Part of a name" value=${typed} onInput=${({ target }) => setTyped(target.value)} />
          ${writable && html`<${IconButton} icon="Plus" label="New file" onClick=${() => createFile(id)} />`}
        </div>
        ${writable && html`<${Drafts} id=${id} />`}
        <${Listed} from=${names} empty=${part ? html`<${Empty} title="No path has that in it" />` : html`<${Empty} title="No items" command=${command} />`}>
          ${(items) => html`<${Tree} key=${part} folder=${treeOf(items)} place="${id} ${part}" depth=${0} link=${link} current=${path} />`}
        <//>
      <//>`}
      detail=${path && html`<${Item} key=${path} version=${shown} ...${{ id, revision, path, writable, editing }} />`}
      hint=${html`<${Empty} icon="File" title="Pick a file" />`}
    />`;
}
