import { applyPatch, structuredPatch } from "../vendor/diff.js";

/** The text `other` with the edit from `before` to `after`, unless its own edits are in the way. */
export function withEdit(other, before, after) {
  for (const context of [3, 1]) {
    const patch = structuredPatch("", "", before, after, "", "", { context, timeout: 300 });
    const text = patch && applyPatch(other, patch, { autoConvertLineEndings: false });
    if (typeof text === "string") return text;
  }
}
