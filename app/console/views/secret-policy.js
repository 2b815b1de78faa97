// The form of the policy on secrets, and a trial of it that stores nothing.
import { html, useState } from "../vendor/preact.js";
import { query } from "../lib/api.js";
import { useDraft } from "../lib/drafts.js";
import { oneLine } from "../lib/format.js";
import { same } from "../lib/same.js";
import { remark, useAction } from "../lib/writes.js";
import { namesIn } from "../ui/composer.js";
import { Markdown } from "../ui/markdown.js";
import { Failure, Icon, IconButton, Section, State } from "../ui/parts.js";

export const POLICY =
  "{ policy: secretsPolicy { mode personal ignore patterns { name pattern } } }";
export const FINDINGS = "findings { rule field path line column }";
const PREVIEW = `query ($text: String!, $policy: PolicyChangeInput) {
  preview: secretsPreview(text: $text, policy: $policy) { outcome redacted ${FINDINGS} }
}`;
const MODES = {
  REFUSE: ["Refuse", "Nothing is stored, and the writer is told where the secret is."],
  REDACT: ["Redact", "The write is stored without it. Files and syncs are still refused."],
  OFF: ["Off", "Everything is stored as it is."],
};
const PERSONAL = { EMAIL: "Email addresses", PHONE: "Phone numbers", CARD: "Card numbers" };

/** A list with the edits from `begun` to `edited`, and with what others have done to it meanwhile. */
function merged(begun, edited, current) {
  const lacks = (list) => (entry) => !list.some((other) => same(entry, other));
  const [added, removed] = [edited.filter(lacks(begun)), begun.filter(lacks(edited))];
  return [...current.filter(lacks(removed)), ...added.filter(lacks(current))];
}

/** What saving would change of the `current` policy. Parts that were not edited are left out. */
function changes({ begun, mode, personal, patterns, ignore }, current) {
  const filled = patterns.filter(({ name, pattern }) => name || pattern);
  const list = (name, edited) =>
    same(begun[name], edited) ? null : merged(begun[name], edited, current[name]);
  return {
    mode: mode === begun.mode ? null : mode,
    personal: list("personal", personal),
    patterns: list("patterns", filled),
    ignore: list("ignore", namesIn(ignore)),
  };
}

export function Findings({ findings }) {
  return findings.map(
    ({ rule, field, path, line, column }) => html`<div>
      <code>${rule}</code> in <bdi>${oneLine(path ?? field)}</bdi>, line ${line}, column ${column}
    </div>`,
  );
}

function Patterns({ draft }) {
  const { patterns } = draft.fields;
  const set = (list) => draft.change({ patterns: list });
  const input = (at, key, label, placeholder) => html`<input
    class="mono"
    aria-label=${label}
    placeholder=${placeholder}
    autocomplete="off"
    autocapitalize="none"
    value=${patterns[at][key]}
    onInput=${({ target }) => set(patterns.with(at, { ...patterns[at], [key]: target.value }))}
  />`;
  return html`<fieldset class="patterns">
    <legend>Your own rules, in RE2's syntax</legend>
    ${patterns.map(
      (_, at) => html`<div>
        ${input(at, "name", "Rule's name", "customer")} ${input(at, "pattern", "Pattern", "CU-[0-9]{8}")}
        <${IconButton} icon="X" label="Remove rule" onClick=${() => set(patterns.toSpliced(at, 1))} />
      </div>`,
    )}
    <button type="button" onClick=${() => set([...patterns, { name: "", pattern: "" }])}>
      <${Icon} name="Plus" />Add rule
    </button>
  </fieldset>`;
}

/** Its text may hold a real secret, so it is no draft. */
function Trial({ policy, unsaved }) {
  const [text, setText] = useState("");
  const [tried, setTried] = useState();
  const action = useAction();
  const variables = { text, policy };
  const preview = same(tried?.variables, variables) && tried.preview;
  function submit(event) {
    event.preventDefault();
    action.run(async () => setTried({ variables, ...(await query(PREVIEW, variables)) }));
  }
  return html`<${Section} title="Preview">
    <form class="card" onSubmit=${submit}>
      <textarea
        aria-label="Text to try"
        placeholder="Paste a text to see what would become of it. It is not stored."
        dir="auto"
        rows="4"
        required
        spellcheck=${false}
        value=${text}
        onInput=${({ target }) => setText(target.value)}
      />
      <${Failure} error=${action.error} />
      ${
        preview &&
        html`<div><${State} value=${preview.outcome} /></div>
          <${Findings} findings=${preview.findings} />
          ${preview.outcome === "REDACTED" && html`<${Markdown} text=${preview.redacted} source />`}`
      }
      <footer><button aria-busy=${action.busy}>${unsaved ? "Try with your changes" : "Try"}</button></footer>
    </form>
  <//>`;
}

export function Policy({ policy }) {
  const blank = { ...policy, ignore: policy.ignore.join(", "), begun: policy };
  const draft = useDraft("secrets", blank);
  const action = useAction();
  const { mode, personal, ignore } = draft.fields;
  const tick = (kind, on) =>
    draft.change({ personal: on ? [...personal, kind] : personal.filter((each) => each !== kind) });
  function submit(event) {
    event.preventDefault();
    action.run(async () => {
      const { policy: current } = await query(POLICY); // a change of it is no news, so the view lags
      await draft.submit((write, fields) => write("secretsSetPolicy", changes(fields, current)));
      remark.set({ text: "The policy is saved, and binds every write from now on." });
    });
  }
  return html`<${Section} title="Policy">
      <form class="card policy" onSubmit=${submit}>
        <fieldset class="modes">
          <legend>When a write holds a secret</legend>
          ${Object.entries(MODES).map(
            ([value, [name, about]]) => html`<label class="choice">
              <input type="radio" name="mode" checked=${value === mode} onChange=${() => draft.change({ mode: value })} />
              <span><strong>${name}</strong><br /><span class="muted">${about}</span></span>
            </label>`,
          )}
        </fieldset>
        <fieldset class="ticks">
          <legend>Beside keys and tokens, look for</legend>
          ${Object.entries(PERSONAL).map(
            ([kind, name]) => html`<label class="tick">
              <input type="checkbox" checked=${personal.includes(kind)} onChange=${({ target }) => tick(kind, target.checked)} />
              ${name}
            </label>`,
          )}
        </fieldset>
        <${Patterns} draft=${draft} />
        <label class="field">
          Built-in rules to ignore
          <input
            class="mono"
            placeholder="None"
            autocomplete="off"
            autocapitalize="none"
            value=${ignore}
            onInput=${({ target }) => draft.change({ ignore: target.value })}
          />
        </label>
        <${Failure} error=${action.error} />
        <footer>
          <button class="primary" disabled=${!draft.exists} aria-busy=${action.busy}>Save policy</button>
          ${draft.exists && html`<button type="button" onClick=${() => draft.discard()}>Discard changes</button>`}
        </footer>
      </form>
    <//>
    <${Trial} policy=${changes(draft.fields, policy)} unsaved=${draft.exists} />`;
}
