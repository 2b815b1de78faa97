import { html } from "../vendor/preact.js";
import { onSingleClick } from "../lib/clicks.js";
import { oneLine } from "../lib/format.js";
import { useAction } from "../lib/writes.js";
import { Failure, Icon } from "./parts.js";

const exactly = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

function Chosen({ text }) {
  return html`<span class="chip"><${Icon} name="Check" /><bdi>${oneLine(text)}</bdi></span>`;
}

/** A question's options: buttons for a recipient while it can be answered. */
function Options({ message, open, settles }) {
  const action = useAction();
  const { id, sender, options, answer } = message;
  const choose = (choice) =>
    action.run((write) =>
      write("messageSend", { to: [sender.handle], body: "", replyTo: id, choice, done: settles }),
    );
  const shown = (option) => {
    const text = html`<bdi>${oneLine(option)}</bdi>`;
    if (open)
      return html`<button aria-busy=${action.busy} onClick=${onSingleClick(() => choose(option))}>${text}</button>`;
    if (option === answer?.choice) return html`<${Chosen} text=${option} />`;
    return html`<span class="chip muted">${text}</span>`;
  };
  return html`<div class="chips options" role="group" aria-label="Options">${options.map(shown)}</div>
    <${Failure} error=${action.error} />`;
}

/**
 * What only some messages have: options, an answer, a choice, a time of delivery, an expiry. Where a
 * choice `settles`, it also marks the question processed.
 */
export function Terms({ message, me, settles }) {
  const { state, sender, to, deliverAt, expiresAt, options, answer, choice } = message;
  const expired = expiresAt && new Date(expiresAt) <= Date.now();
  const asked = sender.handle !== me.handle && to.some(({ handle }) => handle === me.handle);
  const open = asked && state === "DELIVERED" && !answer && !expired;
  const badges = [
    state === "SCHEDULED" && ["info", `Scheduled for ${exactly(deliverAt)}`],
    state === "WITHDRAWN" && ["warn", "Withdrawn"],
    answer && ["good", `Answered by ${answer.by.handle}${answer.byPerson ? " in person" : ""}`],
    expiresAt && !answer && (expired ? ["warn", "Expired"] : ["", `Expires ${exactly(expiresAt)}`]),
  ].filter(Boolean);
  return html`${choice && html`<div class="chips"><${Chosen} text=${choice} /></div>`}
    ${options && html`<${Options} message=${message} open=${open} settles=${settles} />`}
    ${
      badges.length > 0 &&
      html`<div class="chips">${badges.map(([tone, text]) => html`<span class="badge ${tone}">${text}</span>`)}</div>`
    }`;
}
