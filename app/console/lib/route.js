// Routes live in the fragment, as in #/memory?id=r_1&path=notes.md, and never reach the server.
import { Signal } from "./signal.js";

function parse() {
  const [view, search] = location.hash.replace(/^#\/?/, "").split("?");
  const params = Object.fromEntries(new URLSearchParams(search));
  const revisited = history.state === "visited"; // so Back or Forward led here
  history.replaceState("visited", "");
  return { view: view || "home", params, revisited };
}

export const route = new Signal(parse());
addEventListener("hashchange", () => route.set(parse()));

export function href(view, params = {}) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return given.length ? `#/${view}?${new URLSearchParams(given)}` : `#/${view}`;
}

export function go(view, params, { replace = false } = {}) {
  if (replace) location.replace(href(view, params));
  else location.assign(href(view, params));
}
