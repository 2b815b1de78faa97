import { structuredPatch } from "../vendor/diff.js";
import { html, useMemo, useState } from "../vendor/preact.js";
import { plural, visible } from "../lib/format.js";

const FIRST_LINES = 400;
const COMPARING = { context: 3, timeout: 300 };
const SIDES = { "+": "added", "-": "removed", "\\": "hunk" };

function* rows(hunks) {
  for (const hunk of hunks) {
    let [before, after] = [hunk.oldStart, hunk.newStart];
    if (Math.max(before, after) > 1) yield { side: "hunk", text: "⋯" };
    for (const line of hunk.lines) {
      const mark = line[0];
      yield {
        side: SIDES[mark],
        before: " -".includes(mark) && before++,
        after: " +".includes(mark) && after++,
        mark,
        text: visible(line.slice(1)).replace("\r", "␍"),
      };
    }
  }
}

function sameText(before, after) {
  if (before === null) return "A new file, with nothing in it.";
  return after === null ? "The file had nothing in it." : "Only its metadata differs.";
}

/** Null stands for a file that is not there. */
export function Diff({ before, after }) {
  const [whole, setWhole] = useState(false);
  const lines = useMemo(() => {
    const patch = structuredPatch("", "", before ?? "", after ?? "", "", "", COMPARING);
    return patch && [...rows(patch.hunks)];
  }, [before, after]);
  if (!lines) return html`<p class="aside">These texts differ too much to compare by line.</p>`;
  if (!lines.length) return html`<p class="aside">${sameText(before, after)}</p>`;
  const shown = whole ? lines : lines.slice(0, FIRST_LINES);
  return html`<table class="diff">
      <tbody>
        ${shown.map(
          (line) => html`<tr class=${line.side}>
            <th>${line.before}</th><th>${line.after}</th><th>${line.mark}</th><td>${line.text}</td>
          </tr>`,
        )}
      </tbody>
    </table>
    ${
      shown.length < lines.length &&
      html`<button type="button" class="more" onClick=${() => setWhole(true)}>
      Show all ${plural(lines.length, "line")}
    </button>`
    }`;
}
