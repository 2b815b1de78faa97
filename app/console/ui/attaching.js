// A file is uploaded as soon as it is picked, so a draft holds only its id and a refusal comes at once.
import { html, useRef } from "../vendor/preact.js";
import { freshId } from "../lib/digest.js";
import { upload } from "../lib/files.js";
import { size, visible } from "../lib/format.js";
import { useSignal } from "../lib/hooks.js";
import { same } from "../lib/same.js";
import { Signal } from "../lib/signal.js";
import { Icon, IconButton } from "./parts.js";

const MOST_FILES = 32;
const LARGEST_FILE = 5 * 2 ** 30;

/** This tab's running uploads, by their files' keys. */
const uploads = new Signal(new Map());
addEventListener("beforeunload", (event) => uploads.value.size && event.preventDefault());

function attach(draft, picked) {
  const key = freshId();
  const listed = () => draft.fields.files.some((file) => file.key === key);
  const amend = (changes) =>
    draft.change({
      files: draft.fields.files.map((file) => (file.key === key ? { ...file, ...changes } : file)),
    });
  const running = { share: 0 };

  async function run() {
    if (picked.size > LARGEST_FILE) throw new Error("A file can have at most 5 GiB.");
    if (draft.fields.files.length > MOST_FILES) throw new Error(`At most ${MOST_FILES} files fit.`);
    return upload(picked, (share) => {
      running.share = share;
      uploads.set(uploads.value);
      return listed();
    });
  }

  uploads.value.set(key, running);
  draft.change({ files: [...draft.fields.files, { key, name: picked.name, size: picked.size }] });
  running.done = run()
    .then(
      (id) => amend({ id }),
      (error) => amend({ problem: error.message }),
    )
    .finally(() => {
      uploads.value.delete(key);
      uploads.set(uploads.value);
    });
}

/** The ids of a draft's files, once all are uploaded. Nothing is sent without one of them. */
export async function attachedIds(draft) {
  const typed = () => ({ ...draft.fields, files: draft.fields.files.map(({ key }) => key) });
  const meant = typed();
  await Promise.all(meant.files.map((key) => uploads.value.get(key)?.done));
  if (!same(typed(), meant)) {
    throw new Error("The draft was changed while its files were uploading, so nothing was sent.");
  }
  return draft.fields.files.map(({ id, name }) => {
    if (id) return id;
    throw new Error(`${visible(name)} is not uploaded. Remove it, and attach it again.`);
  });
}

function Chip({ file, running, remove }) {
  const failed = !file.id && !running;
  const progress = running ? `${Math.floor(100 * running.share)}%` : size(file.size);
  return html`<button type="button" class="chip ${failed ? "bad" : ""}" title="Remove" onClick=${remove}>
    <bdi class="whole">${visible(file.name)}</bdi>
    <span class=${failed ? "whole" : "muted"}>${failed ? (file.problem ?? "Not uploaded.") : progress}</span>
    <${Icon} name="X" />
  </button>`;
}

/** The button that adds to a draft's `files`, and a chip for each. */
export function Attaching({ draft }) {
  const picker = useRef();
  const running = useSignal(uploads);
  const { files } = draft.fields;
  function pick({ target }) {
    for (const file of target.files) attach(draft, file);
    target.value = "";
  }
  return html`<input type="file" multiple hidden ref=${picker} onChange=${pick} />
    <${IconButton} icon="Paperclip" label="Attach files" onClick=${() => picker.current.click()} />
    ${files.map(
      (file) => html`<${Chip}
        key=${file.key}
        file=${file}
        running=${running.get(file.key)}
        remove=${() => draft.change({ files: files.filter((other) => other !== file) })}
      />`,
    )}`;
}
