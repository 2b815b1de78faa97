// The token is kept for the tab, and handed to open tabs that have none. No cookie ever holds it.
import { Signal } from "./signal.js";

const KEY = "restante.token";
const tabs = new BroadcastChannel(KEY);

export const token = new Signal(sessionStorage.getItem(KEY));
/** Why the last session ended, unless by signing out. */
export const ending = new Signal(null);

function keep(value) {
  if (value === token.value) return;
  if (token.value) sessionStorage.clear(); // GraphiQL's history goes with its session
  if (value) sessionStorage.setItem(KEY, value);
  token.set(value);
}

export function beginSession(value) {
  keep(value);
  tabs.postMessage({ offer: value });
}

function drop({ ended, reason }) {
  if (!ended || ended !== token.value) return;
  ending.set(reason);
  keep(null);
}

export function endSession(ended = token.value, reason = null) {
  tabs.postMessage({ ended, reason });
  drop({ ended, reason });
}

tabs.onmessage = ({ data }) => {
  if (data.ask && token.value) tabs.postMessage({ offer: token.value });
  if (data.offer && !token.value) keep(data.offer);
  drop(data);
};
if (!token.value) tabs.postMessage({ ask: true });
