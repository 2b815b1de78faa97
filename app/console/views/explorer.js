import { html } from "../vendor/preact.js";
import { useSignal } from "../lib/hooks.js";
import { theme } from "../lib/theme.js";
import { Header } from "../ui/parts.js";

export function Explorer({ me }) {
  return html`<div class="pane">
    <${Header} title="GraphiQL" about="Queries, mutations and subscriptions run as ${me.handle}. Esc leaves the editor.">
      <a href="/-/schema.graphql" target="_blank" rel="noopener">Schema</a>
    <//>
    <iframe title="GraphiQL" src="graphiql.html?theme=${useSignal(theme)}" />
  </div>`;
}
