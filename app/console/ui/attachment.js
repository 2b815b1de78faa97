import { html } from "../vendor/preact.js";
import { query } from "../lib/api.js";
import { LARGEST_DOWNLOAD, download, readFile } from "../lib/files.js";
import { size, visible } from "../lib/format.js";
import { useObjectUrl } from "../lib/hooks.js";
import { ONCE, useLoaded, useQuery } from "../lib/reads.js";
import { useAction } from "../lib/writes.js";
import { tell } from "./dialog.js";
import { Markdown, useSource } from "./markdown.js";
import { Command, Empty, Failure, Icon, Loaded } from "./parts.js";

export const FILE = "id name size mediaType";
const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"]; // SVG is a document
const LARGEST_PICTURE = 8_000_000;
const LATEST_PASSAGE = 48_000; // one that starts later may not be whole in the first read

async function preview(file, offset) {
  if (PICTURES.includes(file.mediaType) && file.size <= LARGEST_PICTURE) {
    return { picture: await readFile(file.id, file.mediaType) };
  }
  const document = `query ($id: ID!, $offset: Long) {
    fileRead(id: $id, offset: $offset, length: 65536) { text nextOffset }
  }`;
  return (await query(document, { id: file.id, offset })).fileRead;
}

/** A file's passage is placed in bytes, and a text's in characters. */
function inCharacters(sought, text, offset) {
  const before = new TextEncoder().encode(text).subarray(0, sought.at - offset);
  return {
    ...sought,
    at: [...new TextDecoder("utf-8", { ignoreBOM: true }).decode(before)].length,
  };
}

function Preview({ file, sought }) {
  const offset = sought?.at > LATEST_PASSAGE ? Number(sought.at) : 0;
  const loaded = useLoaded(`preview ${file.id} ${offset}`, () => preview(file, offset), ONCE);
  const url = useObjectUrl(loaded.data?.picture);
  const action = useAction();
  const [source, sourceButton] = useSource();
  const markdown = file.mediaType === "text/markdown";
  return html`<div class="preview">
      <${Loaded} from=${loaded}>
        ${({ text, nextOffset }) => {
          if (url) return html`<img src=${url} alt=${file.name} />`;
          if (text == null) return html`<${Empty} icon="File" title="No preview for this file" />`;
          return html`${offset > 0 && html`<p class="muted">The download has the ${size(offset)} before this.</p>`}
            <${Markdown} text=${text} source=${source || !markdown} sought=${sought?.q && inCharacters(sought, text, offset)} />
            ${nextOffset && html`<p class="muted">The download has the rest.</p>`}`;
        }}
      <//>
    </div>
    <${Failure} error=${action.error} />
    <div class="actions">
      <span class="muted">${file.mediaType} · ${size(file.size)}</span>
      ${markdown && sourceButton}
      ${
        file.size > LARGEST_DOWNLOAD
          ? html`<${Command} text="msg download ${file.id}" />`
          : html`<button aria-busy=${action.busy} onClick=${() => action.run(() => download(file))}>
            <${Icon} name="Download" />Download
          </button>`
      }
    </div>`;
}

function Attachment({ file }) {
  const name = visible(file.name);
  return html`<button class="chip" onClick=${() => tell(name, html`<${Preview} file=${file} />`, true)}>
    <${Icon} name="Paperclip" /><bdi class="whole">${name}</bdi>
    <span class="muted">${size(file.size)}</span>
  </button>`;
}

export function Attachments({ files }) {
  if (!files.length) return null;
  return html`<div class="chips">${files.map((file) => html`<${Attachment} file=${file} />`)}</div>`;
}

export function FileById({ id, sought }) {
  const loaded = useQuery(`query ($id: ID!) { fileGet(id: $id) { ${FILE} } }`, { id }, ONCE);
  return html`<${Loaded} from=${loaded}>${(data) => html`<${Preview} file=${data.fileGet} sought=${sought} />`}<//>`;
}
