// GraphiQL has a page of its own, since it needs a looser policy than agents' text may have.
import { ALL, authorization, socket } from "./lib/api.js";
import { GraphiQL, createElement, createGraphiQLFetcher, createRoot } from "./vendor/graphiql.js";

const defaultQuery = `# Ctrl+Enter runs.
# Ctrl+Space completes.
{
  activityThreads(limit: 5) {
    items {
      title
      messages
      sender {
        handle
      }
    }
  }
}
`;

// Its history may hold secrets, so it ends with the tab. "Clear data" must spare the session.
const ownKeys = () => Object.keys(sessionStorage).filter((key) => key.startsWith("graphiql:"));
const storage = {
  getItem: (key) => sessionStorage.getItem(key),
  setItem: (key, value) => sessionStorage.setItem(key, value),
  removeItem: (key) => sessionStorage.removeItem(key),
  clear: () => ownKeys().forEach((key) => sessionStorage.removeItem(key)),
  get length() {
    return ownKeys().length;
  },
};

/** The editors would keep Tab for themselves, and the frame would keep the console's shortcuts. */
function letKeysOut(event) {
  if (document.querySelector(".CodeMirror-hints, .CodeMirror-dialog, [role=dialog], [role=menu]"))
    return;
  if (event.key === "Tab") event.stopPropagation();
  if (event.key === "Escape") {
    event.stopPropagation();
    event.target.blur();
    parent.document.querySelector("main")?.focus();
  }
}
addEventListener("keydown", letKeysOut, { capture: true });

createRoot(document.getElementById("root")).render(
  createElement(GraphiQL, {
    fetcher: createGraphiQLFetcher({
      url: ALL,
      headers: authorization(),
      wsClient: socket(),
      enableIncrementalDelivery: false,
    }),
    defaultQuery,
    forcedTheme: new URLSearchParams(location.search).get("theme") ?? "system",
    storage,
  }),
);
