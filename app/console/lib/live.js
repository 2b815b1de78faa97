// Tells views when to read again. One subscription only rings the bell, and rests between rings,
// so a console costs the server about the same however busy the space is.
import { query, socket } from "./api.js";
import { Signal } from "./signal.js";

const REST_MILLISECONDS = 750;
const RETRY_MILLISECONDS = 3000;
const POLL_MILLISECONDS = 15_000; // statuses, credentials, webhooks and jobs are not in the feed

const NEWS = `subscription ($cursor: String) { activity(cursor: $cursor, limit: 1) { cursor } }`;

export const news = new Signal();
export const connected = new Signal(true);

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const ring = () => news.set();

/** Follow the space until the returned function is called. */
export function followSpace() {
  const client = socket({ lazyCloseTimeout: 2 * RETRY_MILLISECONDS });
  let following = true;

  async function awaitNews() {
    const rested = pause(REST_MILLISECONDS);
    const { activityList } = await query("{ activityList(limit: 1) { onward } }");
    if (!following) return;
    connected.set(true);
    ring(); // after taking the position, so that nothing falls between the two
    const variables = { cursor: activityList.onward };
    for await (const { errors } of client.iterate({ query: NEWS, variables })) {
      if (errors) throw errors;
      break;
    }
    await rested;
  }

  (async () => {
    while (following) {
      await awaitNews().catch(async () => {
        if (following) connected.set(false);
        ring(); // a read finds out whether the session has ended
        await pause(RETRY_MILLISECONDS);
      });
    }
  })();

  const poll = setInterval(ring, POLL_MILLISECONDS);
  document.addEventListener("visibilitychange", ring);
  return () => {
    following = false;
    clearInterval(poll);
    document.removeEventListener("visibilitychange", ring);
    client.dispose().catch(() => {}); // it may never have connected
  };
}
