// A text field turns every line end into \n. These keep a file's own, and its byte-order mark.
import { structuredPatch } from "../vendor/diff.js";

const LINE_END = /\r\n?|\n/g;
const MARK = /^\ufeff?/;

export const asTyped = (stored) => stored.replace(MARK, "").replace(LINE_END, "\n");

/** `typed`, with the lines that it kept of `stored` as they were, and the others like most of those. */
export function asStored(typed, stored) {
  const ends = stored.match(LINE_END) ?? [];
  const kinds = [...Map.groupBy(ends, (end) => end).values()];
  const usual = kinds.sort((one, other) => other.length - one.length)[0]?.[0] ?? "\n";
  if (kinds.length > 1) {
    const { hunks } = structuredPatch("", "", asTyped(stored), typed, "", "", { context: 0 });
    for (const { newStart, newLines, oldLines } of hunks) {
      ends.splice(newStart - 1, oldLines, ...Array(newLines).fill(usual));
    }
  }
  let line = 0;
  return stored.match(MARK)[0] + typed.replaceAll("\n", () => ends[line++] ?? usual);
}
