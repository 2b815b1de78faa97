// A bound that a dialog asks for: a number and its unit, or nothing for no bound.
import { html } from "../vendor/preact.js";
import { number } from "../lib/format.js";

export const BYTES = { GB: 1e9, MB: 1e6, kB: 1e3, bytes: 1 };
export const SECONDS = { days: 86_400, hours: 3600, minutes: 60, seconds: 1 };

/** The largest of `units` in which `value` is whole. */
const unitOf = (value, units) => Object.entries(units).find(([, size]) => value % size === 0);

export function amountText(value, units) {
  const [name, size] = unitOf(value, units);
  return `${number(value / size)} ${value === size ? name.replace(/s$/, "") : name}`;
}

/** What was entered in an `Amount`, in the smallest unit, or null. */
export const amountOf = ({ amount, unit }) => (amount ? Math.ceil(amount * unit) : null);

/** `none` says what an empty field means. */
export function Amount({ label, value, units, none }) {
  const [, size] = unitOf(value ?? 0, units);
  return html`<div class="amount">
      <label class="field">
        ${label}
        <input name="amount" type="number" min="1" step="any" placeholder=${none} defaultValue=${value ? value / size : ""} />
      </label>
      <select name="unit" aria-label="Unit">
        ${Object.entries(units).map(([name, each]) => html`<option value=${each} defaultSelected=${each === size}>${name}</option>`)}
      </select>
    </div>
    <p class="muted">Leave it empty for “${none}”.</p>`;
}
