// The small pieces that every view is made of.
import * as icons from "../vendor/icons.js";
import { h, html, useState } from "../vendor/preact.js";
import { moment, relative, words } from "../lib/format.js";

export function Icon({ name }) {
  return html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    ${icons[name].map(([tag, attributes]) => h(tag, attributes))}
  </svg>`;
}

export function IconButton({ icon, label, ...rest }) {
  return html`<button type="button" class="bare" aria-label=${label} title=${label} ...${rest}>
    <${Icon} name=${icon} />
  </button>`;
}

export function Avatar({ handle }) {
  const hue = [...handle].reduce((sum, letter) => (sum * 133 + letter.codePointAt(0)) % 360, 7);
  return html`<span class="avatar" style=${{ "--hue": hue }} aria-hidden="true">${handle[0]}</span>`;
}

/** The recipients of a row, of which the API gives the first few and the number. */
export function recipients({ to, recipientCount }) {
  if (!to.length) return "on a task"; // its text and notes are for all who read it
  const named = `→ ${to.map(({ handle }) => handle).join(", ")}`;
  return recipientCount > to.length ? `${named} and ${recipientCount - to.length} more` : named;
}

export const Time = ({ at }) =>
  html`<time datetime=${at} title=${moment(at)}>${relative(at)}</time>`;

const TONES = {
  good: ["PROCESSED", "ACTIVE", "SUCCEEDED", "ADDED", "DONE", "STORED"],
  info: ["RECEIVED", "RUNNING", "MODIFIED", "OWNER", "WORKING"],
  warn: ["PENDING", "UNCERTAIN", "EXPIRED", "PUBLIC", "NEEDS_INPUT", "REDACTED"],
  bad: ["FAILED", "FAILING", "DELETED", "REFUSED"],
};

/** One of the API's enum values, in its colour. */
export function State({ value }) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(value));
  return html`<span class="badge ${tone}">${words(value)}</span>`;
}

export function Command({ text }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    await navigator.clipboard.writeText(text);
    setCopied(true);
  }
  return html`<div class="command">
    <code>${text}</code>
    ${
      navigator.clipboard &&
      html`<${IconButton} icon=${copied ? "Check" : "Copy"} label="Copy" onClick=${copy} />`
    }
  </div>`;
}

export function Empty({ icon, title, command, children }) {
  return html`<div class="empty">
    ${icon && html`<${Icon} name=${icon} />`}
    <strong>${title}</strong>
    ${children && html`<p>${children}</p>`} ${command && html`<${Command} text=${command} />`}
  </div>`;
}

export function Failure({ error, retry }) {
  if (!error) return null;
  return html`<div class="notice bad" role="alert">
    <${Icon} name="TriangleAlert" /><span>${error.message}</span>
    ${retry && html`<button type="button" onClick=${retry}>Try again</button>`}
  </div>`;
}

/** Shows a read's error, and calls its child with the data once there is some. */
export function Loaded({ from, children }) {
  return html`<${Failure} error=${from.error} retry=${from.reload} />
    ${from.data ? children(from.data) : !from.error && html`<p class="loading">Loading…</p>`}`;
}

export function More({ of, label = "Show more" }) {
  if (!of.hasMore) return null;
  return html`<button class="more" aria-busy=${of.busy} onClick=${of.more}>${label}</button>`;
}

/** A list from `usePages`: its child draws the items. */
export function Listed({ from, empty, children }) {
  return html`<${Loaded} from=${from}>
    ${({ items, hasMore }) =>
      items.length || hasMore ? html`${children(items)}<${More} of=${from} />` : empty}
  <//>`;
}

/** `columns` maps each heading to the function that gives its cell. */
export function Table({ items, id, columns }) {
  const shown = Object.entries(columns).filter(([, cell]) => cell);
  return html`<div class="scrolls">
    <table class="data">
      <thead>
        <tr>${shown.map(([name]) => html`<th scope="col">${name}</th>`)}</tr>
      </thead>
      <tbody>
        ${items.map(
          (item) => html`<tr key=${id(item)}>
            ${shown.map(([name, cell]) => html`<td data-label=${name}>${cell(item)}</td>`)}
          </tr>`,
        )}
      </tbody>
    </table>
  </div>`;
}

/** `links` holds a label, an address and whether it is the current one, for each. */
export function Tabs({ label, links }) {
  return html`<nav class="tabs" aria-label=${label}>
    ${links.map(([text, to, on]) => html`<a href=${to} aria-current=${on || null}>${text}</a>`)}
  </nav>`;
}

export function Header({ title, back, about, children }) {
  return html`<header class="bar">
    ${
      back &&
      html`<a class="bare back" href=${back} aria-label="Back"><${Icon} name="ArrowLeft" /></a>`
    }
    <h1 dir="auto">${title}</h1>
    ${about && html`<span class="about">${about}</span>`}
    <div class="tools">${children}</div>
  </header>`;
}

export function Section({ title, tools, children }) {
  return html`<section class="section" aria-label=${title}>
    <header><h2>${title}</h2>${tools}</header>
    ${children}
  </section>`;
}

/** A list beside what is picked from it. A phone shows one of the two. */
export function Split({ list, detail, hint, narrow }) {
  return html`<div class="split ${detail ? "picked" : ""} ${narrow ? "narrow" : ""}">
    <div class="pane index">${list}</div>
    <div class="pane">${detail || hint}</div>
  </div>`;
}
