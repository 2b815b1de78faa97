import { html, useEffect, useRef } from "../vendor/preact.js";
import { mutate } from "../lib/api.js";
import { freshId } from "../lib/digest.js";
import { useSignal } from "../lib/hooks.js";
import { go, href, route } from "../lib/route.js";
import { beginSession, ending, token } from "../lib/session.js";
import { useAction } from "../lib/writes.js";
import { Command, Failure } from "../ui/parts.js";

export function SignIn() {
  const action = useAction();
  const input = useRef();
  const session = useSignal(token);
  useEffect(() => {
    document.title = "Sign in · Restante";
    input.current.focus();
  }, []);

  function submit(event) {
    event.preventDefault();
    action.run(async () => {
      // A code works once and its token is shown once, so no retry could gain from a kept id.
      const opened = await mutate(
        "sessionOpen",
        { code: input.current.value.trim() },
        "token",
        freshId(),
      );
      beginSession(opened.token);
      if (route.value.view === "sign-in") go("", {}, { replace: true });
    });
  }

  // The input has no name, so no submission could ever put the code in a URL.
  return html`<main class="gate">
    <form onSubmit=${submit}>
      <img src="icon.svg" alt="" />
      <h1>Sign in to Restante</h1>
      ${!session && ending.value && html`<p class="notice">${ending.value} Your drafts are kept for when you sign in again.</p>`}
      <p class="muted">Run this where your profile is, and paste the code that it prints.</p>
      <${Command} text="msg --as owner console" />
      <label class="field">
        Code
        <input ref=${input} required placeholder="con_…" autocomplete="off" autocapitalize="none" spellcheck=${false} />
      </label>
      <${Failure} error=${action.error} />
      <button class="primary" aria-busy=${action.busy}>Sign in</button>
      ${session && html`<p class="muted">Other tabs keep their session. <a href=${href("")}>Go on with the open one</a></p>`}
    </form>
  </main>`;
}
