import { html, useEffect, useRef, useState } from "../vendor/preact.js";
import { onSingleClick } from "../lib/clicks.js";
import { useDraft } from "../lib/drafts.js";
import { useMounted } from "../lib/hooks.js";
import { go } from "../lib/route.js";
import { remark, useAction } from "../lib/writes.js";
import { Attaching, attachedIds } from "./attaching.js";
import { closeDialog, tell } from "./dialog.js";
import { Failure, Icon } from "./parts.js";

/** Only Ctrl+Enter sends. Enter in a one-line field goes on to the next. */
function onKeyDown(event) {
  if (event.key !== "Enter" || event.isComposing) return;
  const form = event.currentTarget;
  if (event.ctrlKey || event.metaKey) {
    event.preventDefault();
    if (!event.repeat) form.requestSubmit(); // the form may hold the next draft by then
  } else if (event.target.matches("input")) {
    event.preventDefault();
    const fields = [...form.querySelectorAll("input:not([hidden]), textarea")];
    fields[fields.indexOf(event.target) + 1]?.focus();
  }
}

/** A one-line field of a draft, for the top of a `Composer`. What does not fit is repeated below. */
export function Line({ draft, name, label, ...rest }) {
  const [input, value] = [useRef(), draft.fields[name]];
  const [cut, setCut] = useState(false);
  useEffect(() => setCut(input.current.scrollWidth > input.current.clientWidth));
  return html`<label class="line">
      <span>${label}</span>
      <input
        ref=${input}
        aria-label=${label}
        autocomplete="off"
        dir="auto"
        value=${value}
        onInput=${({ target }) => draft.change({ [name]: target.value })}
        ...${rest}
      />
    </label>
    ${cut && html`<small class="uncut whole" dir="auto">${value}</small>`}`;
}

/** Takes two clicks, since a draft cannot be brought back. */
function Discard({ draft }) {
  const [armed, setArmed] = useState(false);
  return html`<button
    type="button"
    class="bare ${armed ? "bad" : ""}"
    aria-label=${armed ? null : "Discard draft"}
    title="Discard draft"
    onClick=${() => (armed ? draft.discard() : setArmed(true))}
    onBlur=${() => setArmed(false)}
  >
    <${Icon} name="Trash2" />${armed && "Discard it"}
  </button>`;
}

/**
 * The form of a draft that has a `body`, and may have `files`; children are more of its fields.
 * `send(write, fields)` writes it. `onSent` gets the result, if the form is still on screen.
 */
export function Composer({
  draft,
  label,
  verb,
  send,
  onSent,
  first,
  optional,
  done = "Sent",
  children,
}) {
  const action = useAction();
  const mounted = useMounted();
  const { body, files } = draft.fields;

  function submit(event) {
    event.preventDefault();
    action.run(async () => {
      const attachments = files && (await attachedIds(draft));
      const sent = await draft.submit((write, fields) => send(write, { ...fields, attachments }));
      if (mounted.current) onSent?.(sent);
      else remark.set({ text: `${done}.` });
    });
  }

  return html`<form class="composer" onSubmit=${submit} onKeyDown=${onKeyDown}>
    ${children}
    <textarea
      aria-label=${label}
      placeholder="${label}…"
      dir="auto"
      required=${!optional}
      readOnly=${Boolean(action.busy)}
      data-first=${first || null}
      value=${body}
      onInput=${({ target }) => draft.change({ body: target.value })}
    />
    <${Failure} error=${action.error} />
    ${
      draft.tried &&
      !action.busy &&
      html`<p class="notice">This may have been ${done.toLowerCase()} already. Try again: nothing is done twice.</p>`
    }
    <footer>
      ${files && html`<${Attaching} draft=${draft} />`}
      <span class="hint">Markdown · <kbd>Ctrl</kbd> <kbd>Enter</kbd></span>
      ${draft.exists && html`<${Discard} draft=${draft} />`}
      <button class="primary" aria-busy=${action.busy} onClick=${onSingleClick()}>${verb}</button>
    </footer>
  </form>`;
}

export const namesIn = (text) => text.match(/[^\s,;，、]+/g) ?? [];

/** Writes a message as the signed-in subject: a reply if `replyTo` is given. */
export function MessageComposer({ name, to = "", replyTo, onSent, children }) {
  const draft = useDraft(name, { to, title: "", body: "", files: [] });
  const send = (write, { to, title, body, attachments }) =>
    write(
      "messageSend",
      { to: namesIn(to), title: title || null, body, replyTo, attachments },
      "id thread",
    );
  return html`<${Composer}
    draft=${draft}
    label=${replyTo ? "Reply" : "Message"}
    verb="Send"
    send=${send}
    onSent=${onSent}
    first=${Boolean(draft.fields.to)}
  >
    ${children}
    <${Line}
      draft=${draft}
      name="to"
      label="To"
      required
      list="handles"
      autocapitalize="none"
      data-first=${!draft.fields.to || null}
    />
    ${!replyTo && html`<${Line} draft=${draft} name="title" label="Title" />`}
  <//>`;
}

/** Each recipient that a message is begun for has a draft of its own. */
export function compose(to = "") {
  function onSent({ thread }) {
    closeDialog();
    go("mail", { id: thread });
  }
  tell(
    "New message",
    html`<${MessageComposer} name="new.${to}" to=${to} onSent=${onSent} />`,
    true,
  );
}
