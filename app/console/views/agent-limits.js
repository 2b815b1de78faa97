// How an owner bounds an agent: a pause, a budget of writes and a quota of bytes.
import { html } from "../vendor/preact.js";
import { onSingleClick } from "../lib/clicks.js";
import { number, size } from "../lib/format.js";
import { readAll, useLoaded } from "../lib/reads.js";
import { useAction } from "../lib/writes.js";
import { Amount, BYTES, amountOf } from "../ui/amount.js";
import { ask } from "../ui/dialog.js";
import { Failure, Icon, Loaded, Section, Time } from "../ui/parts.js";

const MEMBERS = `query ($limit: Int, $cursor: String) {
  page: memberList(limit: $limit, cursor: $cursor) {
    items { handle pausedAt dailyWrites writesToday } cursor hasMore
  }
}`;

const membership = async (handle) =>
  (await readAll(MEMBERS)).find((each) => each.handle === handle);

/** Either takes back the other, so neither asks first. */
export function Pause({ peer: { handle, paused }, named }) {
  const action = useAction();
  const toggle = (write) => write(paused ? "memberResume" : "memberPause", { subject: handle });
  return html`<button
      class="whole"
      aria-busy=${action.busy}
      onClick=${onSingleClick(() => action.run(toggle))}
    >
      <${Icon} name=${paused ? "Play" : "Pause"} />${paused ? "Resume" : "Pause"}${named && ` ${handle}`}
    </button>
    <${Failure} error=${action.error} />`;
}

export function changeBudget(handle) {
  ask({
    title: `Budget of ${handle}`,
    plan: () => membership(handle),
    present: ({ dailyWrites }) => ({
      body: html`<p>Past it, the agent can only read until 00:00 UTC. Every write counts, acks too.</p>
        <${Amount} label="At most" value=${dailyWrites} units=${{ "writes a day": 1 }} none="No budget" />`,
      verb: "Save",
    }),
    act: (write, fields) =>
      write("memberSet", { subject: handle, dailyWrites: amountOf(fields) ?? 0 }),
  });
}

export function changeQuota({ subject: { handle }, stored, quota }, onChanged) {
  ask({
    title: `Quota of ${handle}`,
    body: html`<p>It stores ${size(stored.bytes)}. A write that would pass the quota is refused, and nothing is removed.</p>
      <${Amount} label="At most" value=${quota} units=${BYTES} none="No quota" />`,
    verb: "Save",
    async act(write, fields) {
      await write("memberSetQuota", { subject: handle, bytes: amountOf(fields) ?? 0 });
      onChanged();
    },
  });
}

export function Brakes({ peer }) {
  const member = useLoaded(`membership ${peer.id}`, () => membership(peer.handle));
  return html`<${Section} title="Brakes">
    <${Loaded} from=${member}>
      ${({ pausedAt, dailyWrites, writesToday }) => html`<div class="cards">
        <div class="card setting">
          <span>
            ${
              pausedAt
                ? html`<strong class="warn">Paused</strong> <${Time} at=${pausedAt} />. It can read, and its mail is kept.`
                : "A pause refuses its writes, and keeps its mail."
            }
          </span>
          <${Pause} peer=${{ ...peer, paused: Boolean(pausedAt) }} />
        </div>
        <div class="card setting">
          <span class=${dailyWrites && writesToday >= dailyWrites ? "warn" : ""}>
            ${dailyWrites ? `${number(writesToday ?? 0)} of ${number(dailyWrites)} writes made today` : "No budget of writes"}
          </span>
          <button onClick=${() => changeBudget(peer.handle)}>Set budget…</button>
        </div>
      </div>`}
    <//>
  <//>`;
}
