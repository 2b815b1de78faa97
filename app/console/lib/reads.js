// Reads that stay current. What is on screen stays there until its replacement has arrived.
import { useLayoutEffect, useMemo, useState } from "../vendor/preact.js";
import { query } from "./api.js";
import { news } from "./live.js";
import { readFurther, reread } from "./lists.js";
import { recall, remember } from "./places.js";

const REST_PER_READ = 3; // a long list is read again less often, so it costs a bounded share
const LONGEST_REST_MILLISECONDS = 5000;
const HIDDEN_REST_MILLISECONDS = 3000;
const GONE = ["NOT_FOUND", "PERMISSION_DENIED"];

/**
 * Keep `read(data)` loaded under `key`, which names it across the console. It is read again on news
 * or, given a `version`, only when that changes. Reads take turns, so none replaces a newer one.
 * A hidden tab reads only what is wanted `evenHidden`, and less often.
 */
export function useLoaded(key, read, { version, evenHidden } = {}) {
  const [, redraw] = useState();
  const state = useMemo(
    () => ({ queue: Promise.resolve(), busy: true, readAt: 0, rest: 0, data: recall(key) }),
    [key],
  );
  state.read = read;

  const run = (step) =>
    (state.queue = state.queue.then(async () => {
      if (state.left) return;
      const began = performance.now();
      try {
        Object.assign(state, { data: await step(state.data), error: null });
      } catch (error) {
        Object.assign(state, { data: GONE.includes(error.code) ? undefined : state.data, error });
      }
      const rest = REST_PER_READ * (performance.now() - began);
      state.readAt = performance.now();
      state.rest = Math.min(rest, LONGEST_REST_MILLISECONDS);
      state.busy = false;
      if (state.left) return;
      remember(key, state.data);
      redraw({});
    }));

  function reload() {
    if (state.due) return;
    state.due = true;
    run((data) => {
      state.due = false;
      return state.read(data);
    });
  }

  function reloadOnceRested() {
    if (document.hidden && !evenHidden) return;
    const rest = state.rest + (document.hidden ? HIDDEN_REST_MILLISECONDS : 0);
    clearTimeout(state.timer);
    state.timer = setTimeout(reload, state.readAt + rest - performance.now());
  }

  function extend(step) {
    state.busy = true;
    redraw({});
    run(step);
  }

  useLayoutEffect(reload, [state, version]);
  useLayoutEffect(() => {
    const stop = news.listen(() => (version === undefined || state.error) && reloadOnceRested());
    return () => {
      state.left = true;
      stop();
    };
  }, [state]);
  return { data: state.data, error: state.error, busy: state.busy, reload, extend };
}

/** The options of a read whose answer never changes. */
export const ONCE = { version: 0 };

export function useQuery(document, variables, options) {
  const key = JSON.stringify([document, variables]);
  return useLoaded(key, () => query(document, variables), options);
}

/**
 * A list. The document takes `$limit` and `$cursor`, and names its page `page`. `id` tells its rows
 * apart, so that those on screen stay when new ones push them down. A page that lies deeper in the
 * answer is found by the option `page`.
 */
export function usePages(document, variables, options = {}) {
  const { limit = 50, id = (row) => row.id, page = (data) => data.page, version } = options;
  const source = {
    id,
    page: async (cursor, limit) => page(await query(document, { ...variables, limit, cursor })),
  };
  const key = JSON.stringify([document, variables]);
  const loaded = useLoaded(key, (list) => reread(source, list, limit), { version });
  const more = () => loaded.extend((list) => readFurther(source, list, limit));
  return { ...loaded, items: loaded.data?.items ?? [], hasMore: loaded.data?.hasMore, more };
}

/** Every row of a list, for a document as `usePages` takes it. */
export async function readAll(document, variables) {
  const rows = [];
  for (let page = { hasMore: true }; page.hasMore; rows.push(...page.items)) {
    ({ page } = await query(document, { ...variables, limit: 200, cursor: page.cursor }));
  }
  return rows;
}
