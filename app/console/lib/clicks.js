/** A handler that ignores the rest of a double click, when something else may be under the pointer. */
export const onSingleClick = (act) => (event) =>
  event.detail > 1 ? event.preventDefault() : act?.();
