import { html, render } from "./vendor/preact.js";
import { useSignal } from "./lib/hooks.js";
import { route } from "./lib/route.js";
import { token } from "./lib/session.js";
import { Shell } from "./shell.js";
import { overlay } from "./ui/dialog.js";
import { SignIn } from "./views/sign-in.js";

token.listen(() => overlay.set(null));

function Console() {
  const session = useSignal(token);
  const signingIn = useSignal(route).view === "sign-in";
  return session && !signingIn ? html`<${Shell} key=${session} />` : html`<${SignIn} />`;
}

render(html`<${Console} />`, document.getElementById("root"));
