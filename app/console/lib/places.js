// What the reader had before them: rows, folds and scroll positions. Back and Forward find it again,
// while a link opens a view afresh.
import { useState } from "../vendor/preact.js";
import { route } from "./route.js";
import { token } from "./session.js";

const MOST_KEPT = 300;
const kept = new Map();
token.listen(() => kept.clear());

export function remember(name, value) {
  kept.delete(name);
  kept.set(name, value);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
}

export const recall = (name) => (route.value.revisited ? kept.get(name) : undefined);

/** Like `useState`, for a state that Back brings back. */
export function usePlace(name, initial) {
  const [value, setValue] = useState(() => recall(name) ?? initial);
  remember(name, value);
  return [value, setValue];
}
