// The browser's own notifications of new needs, for a reader who is looking elsewhere.
import { useEffect, useRef } from "../vendor/preact.js";
import { useSignal } from "./hooks.js";
import { go } from "./route.js";
import { shelf, shelfChanged } from "./shelf.js";

const MOST_AT_ONCE = 3;

/** A browser has them only over TLS or on loopback. */
export const canNotify = isSecureContext && "Notification" in window;

const wanted = () => canNotify && Notification.permission === "granted" && shelf.get("notify");

export function useNotifying() {
  useSignal(shelfChanged);
  return Boolean(wanted());
}

/** Tabs that give the same `tag` show one notification between them. */
function notify(tag, body) {
  const notification = new Notification("Restante", { tag, body, icon: "icon.svg" });
  notification.onclick = () => {
    focus();
    go("home");
    notification.close();
  };
}

export async function startNotifying() {
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error("The browser blocks notifications from this site. Allow them in its settings.");
  }
  try {
    notify("trial", "This is how you will hear that something needs you.");
  } catch {
    throw new Error(
      "This browser shows no notifications from a page. A webhook can reach a phone.",
    );
  }
  shelf.set("notify", true);
}

export const stopNotifying = () => shelf.set("notify", null);

/** Tells of each of `needs` that was not there the time before. */
export function useNotifications(needs) {
  const known = useRef();
  useEffect(() => {
    if (!needs) return;
    const fresh = known.current ? needs.filter(({ id }) => !known.current.has(id)) : [];
    known.current = new Set(needs.map(({ id }) => id));
    if (!wanted() || document.hasFocus()) return;
    if (fresh.length > MOST_AT_ONCE) notify("many", `${fresh.length} new things need you.`);
    else for (const { id, summary } of fresh) notify(id, summary);
  }, [needs]);
}
