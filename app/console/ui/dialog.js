import { html, useEffect, useLayoutEffect, useRef, useState } from "../vendor/preact.js";
import { useMounted, useSignal } from "../lib/hooks.js";
import { Signal } from "../lib/signal.js";
import { remark, useAction } from "../lib/writes.js";
import { Failure, IconButton } from "./parts.js";

const OUTDATED = ["REVISION_CONFLICT", "GENERATION_CONFLICT", "ITEM_CONFLICT"];
const MOST_TRIES = 8;
export const NOTICING_MILLISECONDS = 600; // a double click must not confirm what has just changed
const REMARK_MILLISECONDS = 10_000;

/** What the page shows on top of its view. */
export const overlay = new Signal(null);
export const closeDialog = () => overlay.set(null);

function Dialog({ title, wide, children }) {
  const element = useRef();
  useLayoutEffect(() => {
    const dialog = element.current;
    const opener = document.activeElement;
    dialog.onclose = closeDialog;
    dialog.showModal();
    // Not the Close button: a second Enter would take away what is shown only once.
    const first =
      dialog.querySelector("[data-first]") ?? dialog.querySelector("input, .actions button");
    (first ?? dialog).focus();
    return () => {
      dialog.onclose = null;
      dialog.close();
      opener?.focus();
    };
  }, []);
  return html`<dialog ref=${element} class=${wide ? "wide" : ""} aria-label=${title} tabindex="-1">
    <header>
      <h2 dir="auto">${title}</h2>
      <${IconButton} icon="X" label="Close" onClick=${closeDialog} />
    </header>
    ${children}
  </dialog>`;
}

export function tell(title, body, wide) {
  overlay.set(html`<${Dialog} key=${Symbol()} title=${title} wide=${wide}>${body}<//>`);
}

function Confirmation({ plan: makePlan, present, holds, act }) {
  const [shown, setShown] = useState(makePlan ? null : {});
  const planning = useAction();
  const action = useAction();
  const mounted = useMounted();
  const tried = useRef(); // after a lost answer, the very same write is made again
  const load = () => planning.run(async () => setShown({ plan: await makePlan() }));
  useEffect(() => void (makePlan && load()), []);

  async function carryOut(write, fields) {
    const asked = overlay.value;
    for (let tries = 1; mounted.current; tries++) {
      try {
        await act(write, fields, tried.current ?? shown.plan);
        return overlay.value === asked && closeDialog(); // unless another has taken its place
      } catch (error) {
        if (!makePlan || !OUTDATED.includes(error.code) || tries === MOST_TRIES) throw error;
      }
      const plan = await makePlan();
      tried.current = holds?.(shown.plan, plan, fields) ? plan : null;
      if (!tried.current) {
        setShown({ plan, renewed: true, sudden: true });
        return void setTimeout(setShown, NOTICING_MILLISECONDS, { plan, renewed: true });
      }
    }
  }
  function submit(event) {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.target));
    if (verb && !shown.sudden) action.run((write) => carryOut(write, fields));
  }

  const { body, verb, danger } = shown ? present(shown.plan) : {};
  return html`<form onSubmit=${submit}>
    ${
      shown?.renewed &&
      html`<div class="notice warn" role="alert">
        This changed while you were looking, so nothing was done. Here is how it stands now.
      </div>`
    }
    ${shown ? body : !planning.error && html`<p class="loading">Loading…</p>`}
    <${Failure} error=${planning.error} retry=${load} />
    <${Failure} error=${action.error} />
    <div class="actions">
      <button type="button" onClick=${closeDialog}>Cancel</button>
      ${verb && html`<button class=${danger ? "danger" : "primary"} disabled=${shown.sudden} aria-busy=${action.busy}>${verb}</button>`}
    </div>
  </form>`;
}

/**
 * Ask before a write. `act(write, fields, plan)` gets the values of the inputs in `body`.
 *
 * Where the effect depends on what is stored, `plan()` reads it, and `present(plan)` gives `body`,
 * `verb` and `danger`; with no verb there is nothing to confirm. If `act` then meets a conflict, the
 * plan is made again. It is carried out if `holds(shown, fresh, fields)`, and otherwise shown.
 */
export function ask({ title, wide, body, verb, danger, ...steps }) {
  tell(
    title,
    html`<${Confirmation} present=${() => ({ body, verb, danger })} ...${steps} />`,
    wide,
  );
}

/** Says what became of a write whose form cannot. Bad news stays until it is dismissed. */
export function Remark() {
  const said = useSignal(remark);
  const dismiss = () => remark.set(null);
  useEffect(() => {
    const timer = said && !said.bad && setTimeout(dismiss, REMARK_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [said]);
  return html`<div class="remark" aria-live="polite">
    ${
      said &&
      html`<div class="notice ${said.bad ? "bad" : ""}">
        <span>${said.text}</span><${IconButton} icon="X" label="Dismiss" onClick=${dismiss} />
      </div>`
    }
  </div>`;
}
