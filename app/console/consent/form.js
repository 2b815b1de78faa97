import { html, useEffect, useState } from "../vendor/preact.js";
import { mutate } from "../lib/api.js";
import { freshId } from "../lib/digest.js";
import { useQuery } from "../lib/reads.js";
import { token } from "../lib/session.js";
import { useAction } from "../lib/writes.js";
import { Failure, Icon, Loaded } from "../ui/parts.js";

const CHOICES = `query ($request: String!) {
  me: identityWhoami { handle space role }
  choices: oauthChoices(request: $request) { agents mayCreate }
}`;
const NEW = "+"; // no handle
const DAY = 24 * 3600;
const REACHES = [
  ["EVERYTHING", "Everything the agent may", "Its mail, tasks and memory, and the topics and files of the space."],
  ["HOME", "Only the agent's own", "Its mail, tasks, files and memory. No topics, and nothing that others share."],
  ["READING", "Read only", "What the agent may read. It cannot send, ack or write."],
];
const LIFETIMES = { "1 year": 365 * DAY, "30 days": 30 * DAY, "1 day": DAY };

function suggested(name, taken) {
  const word = name.toLowerCase().match(/[a-z][a-z0-9]+/)?.[0].slice(0, 24) ?? "app";
  let handle = word;
  for (let number = 2; taken.includes(handle); number++) handle = `${word}-${number}`;
  return handle;
}

function Asker({ app }) {
  return html`<h1>Connect <bdi>${app.name}</bdi>?</h1>
    <dl>
      <dt>Published by</dt>
      <dd>${app.publisher ? html`<strong>${app.publisher}</strong>` : "Unknown: the app chose its own name"}</dd>
      <dt>Access goes to</dt>
      <dd><strong>${app.destination}</strong>${app.local && ", a program on this computer"}</dd>
    </dl>
    <p class="muted">Go on only if you have just asked this app to connect.</p>`;
}

function Decision({ app, me, choices: { agents, mayCreate } }) {
  const action = useAction();
  // An app must not get another's agent, with its mail and memory, just by taking its name.
  const [agent, setAgent] = useState(mayCreate ? NEW : me.handle);

  function submit(event) {
    event.preventDefault();
    const { handle = agent, reach, seconds } = Object.fromEntries(new FormData(event.target));
    const input = { request: app.request, handle: handle.trim(), create: agent === NEW, reach, ttlSeconds: +seconds };
    // The code is delivered only once, so a retry gains nothing from the same request id.
    action.run(async () => location.assign((await mutate("oauthApprove", input, "redirect", freshId())).redirect));
  }

  return html`<form onSubmit=${submit}>
    <img src="icon.svg" alt="" />
    <${Asker} app=${app} />
    <label class="field">
      It acts as
      <select value=${agent} onChange=${(event) => setAgent(event.target.value)}>
        ${mayCreate && html`<option value=${NEW}>A new agent</option>`}
        ${agents.map((handle) => html`<option value=${handle}>@${handle}</option>`)}
        <option value=${me.handle}>@${me.handle} (you)</option>
      </select>
    </label>
    ${
      agent === NEW &&
      html`<label class="field">
        Handle<input name="handle" required defaultValue=${suggested(app.name, agents)} autocomplete="off" autocapitalize="none" />
      </label>`
    }
    ${
      agent === me.handle &&
      me.role === "OWNER" &&
      html`<p class="notice bad"><${Icon} name="TriangleAlert" />
        <span>You are an owner. The app will see what you see, and speak in your name.</span></p>`
    }
    <fieldset>
      <legend>It may reach</legend>
      ${REACHES.map(
        ([value, title, about], index) => html`<label class="choice">
          <input type="radio" name="reach" value=${value} defaultChecked=${index === 0} />
          <span><strong>${title}</strong><br /><span class="muted">${about}</span></span>
        </label>`,
      )}
    </fieldset>
    <label class="field">
      For
      <select name="seconds">
        ${Object.entries(LIFETIMES).map(([text, seconds]) => html`<option value=${seconds}>${text}</option>`)}
      </select>
    </label>
    <${Failure} error=${action.error} />
    <div class="actions">
      <button type="button" onClick=${() => location.assign(app.back)}>Deny</button>
      <button class="primary" aria-busy=${action.busy}>Connect</button>
    </div>
    <p class="muted">
      Signed in as @${me.handle} in /${me.space}. To let the app be another agent, sign in with the
      code from <code>msg --as NAME console</code>.
    </p>
  </form>`;
}

export function Consent({ app }) {
  const loaded = useQuery(CHOICES, { request: app.request }, { live: false });
  useEffect(() => {
    document.title = "Connect an app · Restante";
  }, []);
  // Forgets the session in this tab alone, so that an open console stays signed in.
  const signInAgain = () => token.set(null);
  return html`<main class="gate consent">
    <${Loaded} from=${loaded}>${(data) => html`<${Decision} app=${app} ...${data} />`}<//>
    <button class="link" onClick=${signInAgain}>Sign in with another code</button>
  </main>`;
}
