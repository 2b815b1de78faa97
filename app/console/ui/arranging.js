// Renaming and deleting a collection or a topic.
import { html } from "../vendor/preact.js";
import { visible } from "../lib/format.js";
import { go } from "../lib/route.js";
import { ask } from "./dialog.js";
import { IconButton } from "./parts.js";

/** `view` lists its kind. `afterRename` says what becomes of the old name, and `holds` what goes. */
export function Arrange({ id, name, noun, view, afterRename, holds }) {
  const rename = () =>
    ask({
      title: `Rename ${visible(name)}`,
      body: html`<label class="field">
          Name<input name="name" required defaultValue=${name} autocomplete="off" autocapitalize="none" />
        </label>
        <p class="muted">${afterRename}</p>`,
      verb: "Rename",
      act: (write, fields) => write("contentMove", { id, name: fields.name.trim() }),
    });
  const remove = () =>
    ask({
      title: `Delete ${visible(name)}?`,
      body: html`<p>It goes to the trash with ${holds}. For 30 days it can be brought back from there.</p>`,
      verb: "Delete",
      danger: true,
      async act(write) {
        await write("contentDelete", { id });
        go(view);
      },
    });
  return html`<span class="chips">
    <${IconButton} icon="SquarePen" label="Rename this ${noun}" onClick=${rename} />
    <${IconButton} icon="Trash2" label="Delete this ${noun}" onClick=${remove} />
  </span>`;
}
