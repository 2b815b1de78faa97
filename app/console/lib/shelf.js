// What must outlast a tab and a session: drafts, and the ids of writes whose answer was lost.
// Each subject has its own shelf in the browser's storage, shared by all tabs.
import { Signal } from "./signal.js";

let prefix = "restante.nobody.";
const unsaved = new Map(); // what the browser had no room for lasts as long as the tab

/** Set whenever this tab or another changes the shelf. */
export const shelfChanged = new Signal();
addEventListener("storage", () => shelfChanged.set());
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

export const shelf = {
  open(subject) {
    prefix = `restante.${subject}.`;
  },

  get(name) {
    return unsaved.get(prefix + name) ?? JSON.parse(localStorage.getItem(prefix + name));
  },

  /** Null removes it. */
  set(name, value) {
    const key = prefix + name;
    unsaved.delete(key);
    try {
      if (value === null) localStorage.removeItem(key);
      else localStorage.setItem(key, JSON.stringify(value));
    } catch {
      unsaved.set(key, value);
    }
    shelfChanged.set();
  },

  /** The rest of each name that begins with `start`. */
  names(start = "") {
    const keys = new Set([...Object.keys(localStorage), ...unsaved.keys()]);
    const whole = prefix + start;
    return [...keys].filter((key) => key.startsWith(whole)).map((key) => key.slice(whole.length));
  },

  clear() {
    for (const name of shelf.names()) shelf.set(name, null);
  },
};
