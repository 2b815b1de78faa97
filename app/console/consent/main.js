// The page on which a person lets an app be an agent. /-/oauth/authorize serves it.
import { html, render } from "../vendor/preact.js";
import { useSignal } from "../lib/hooks.js";
import { token } from "../lib/session.js";
import "../lib/theme.js";
import { Failure } from "../ui/parts.js";
import { SignIn } from "../views/sign-in.js";
import { Consent } from "./form.js";

const root = document.getElementById("root");
const app = JSON.parse(root.dataset.content);

function Refusal() {
  return html`<main class="gate consent">
    <form>
      <img src="icon.svg" alt="" />
      <h1>The app cannot connect</h1>
      <${Failure} error=${{ message: app.problem }} />
      ${app.back && html`<a href=${app.back}>Return to ${app.destination}</a>`}
    </form>
  </main>`;
}

function Page() {
  const session = useSignal(token);
  if (app.problem) return html`<${Refusal} />`;
  if (session) return html`<${Consent} key=${session} app=${app} />`;
  return html`<p class="asking">Sign in to decide whether <strong><bdi>${app.name}</bdi></strong> may connect.</p>
    <${SignIn} />`;
}

render(html`<${Page} />`, root);
