// Every write of the console. Its request id is shelved until the server has answered, so the same
// write made again, even from another tab or session, is a retry and does nothing twice.
import { useRef, useState } from "../vendor/preact.js";
import { mutate } from "./api.js";
import { digestOf, freshId } from "./digest.js";
import { moment } from "./format.js";
import { useMounted } from "./hooks.js";
import { news } from "./live.js";
import { shelf } from "./shelf.js";
import { Signal } from "./signal.js";

const RETRY_MILLISECONDS = 3_600_000;

/** The newest thing to say about a write: `{ text, bad }`. */
export const remark = new Signal(null);

/** Run the mutation `field` under a given request id, and say so if that had been done before. */
export async function writeAs(id, field, input, selection = "") {
  const result = await mutate(field, input, `replayed committedAt ${selection}`, id);
  if (result.replayed) {
    const when = moment(result.committedAt);
    remark.set({ text: `Your earlier try went through, on ${when}. Nothing was done twice.` });
  }
  return result;
}

/**
 * A repeat is a retry for an hour, and until another of these writes succeeds. After that it is meant
 * anew: of "pause, resume, pause", the last must not replay the first.
 */
async function write(field, input, selection) {
  const name = `request.${digestOf(JSON.stringify([field, input]))}`;
  const shelved = shelf.get(name);
  const retry = shelved && Date.now() - shelved.at < RETRY_MILLISECONDS;
  const request = { id: retry ? shelved.id : freshId(), at: Date.now() };
  const earlier = shelf.names("request.").map((rest) => `request.${rest}`);
  shelf.set(name, request);
  try {
    const result = await writeAs(request.id, field, input, selection);
    for (const each of [name, ...earlier]) shelf.set(each, null);
    return result;
  } catch (error) {
    // A refusal of this try says nothing of an earlier one, unless it is about that one.
    const settled = retry ? error.code === "TOKEN_DELIVERY_UNAVAILABLE" : !error.unsure;
    shelf.set(name, settled ? null : request);
    throw error;
  }
}

/** A deed of the user's. `run(work)` calls `work(write)`, with `write(field, input, selection)`. */
export function useAction() {
  const [state, setState] = useState({});
  const running = useRef(false);
  const mounted = useMounted();

  async function run(work) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work(write);
      setState({});
    } catch (error) {
      setState({ error });
      if (!mounted.current) remark.set({ text: error.message, bad: true });
    } finally {
      running.current = false;
      news.set();
    }
  }
  return { ...state, run };
}
