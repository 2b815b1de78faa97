// A draft is all the fields of a form, and the request id under which they will be written. The id
// stays through edits, so whatever is done after a lost answer, one draft is written at most once.
import { freshId } from "./digest.js";
import { useSignal } from "./hooks.js";
import { same } from "./same.js";
import { shelf, shelfChanged } from "./shelf.js";
import { writeAs } from "./writes.js";

/** The rest of the name of each draft whose name begins with `start`. */
export const draftNames = (start = "") => shelf.names(`draft.${start}`);

export function useDraftNames(start) {
  useSignal(shelfChanged);
  return draftNames(start);
}

class Draft {
  #key;
  #blank;

  constructor(name, blank) {
    this.#key = `draft.${name}`;
    this.#blank = blank;
  }

  get #stored() {
    return shelf.get(this.#key);
  }

  get exists() {
    return this.#stored !== null;
  }

  /** Whether it was sent without an answer yet. */
  get tried() {
    return Boolean(this.#stored?.tried);
  }

  get fields() {
    return { ...this.#blank, ...this.#stored?.fields };
  }

  change(changes) {
    const { id = freshId(), tried } = this.#stored ?? {};
    const fields = { ...this.fields, ...changes };
    shelf.set(this.#key, same(fields, this.#blank) && !tried ? null : { id, tried, fields });
  }

  discard() {
    shelf.set(this.#key, null);
  }

  /** Calls `work(write, fields)`, which writes once. The draft then goes, unless edited meanwhile. */
  async submit(work) {
    const { fields } = this;
    const { id = freshId(), tried } = this.#stored ?? {};
    const amend = (changes) =>
      this.#stored?.id === id && shelf.set(this.#key, { ...this.#stored, ...changes });
    const beginAnew = () => amend({ id: freshId(), tried: false });

    shelf.set(this.#key, { id, tried: true, fields });
    try {
      const result = await work((...request) => writeAs(id, ...request), fields);
      if (this.#stored?.id === id && same(this.fields, fields)) this.discard();
      else beginAnew();
      return result;
    } catch (error) {
      if (error.code === "IDEMPOTENCY_CONFLICT") beginAnew();
      else if (!error.unsure) amend({ tried });
      throw error;
    }
  }
}

/** The draft called `name`. `blank` has each field as it is before any edit. */
export function useDraft(name, blank) {
  useSignal(shelfChanged);
  return new Draft(name, blank);
}
