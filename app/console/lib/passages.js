// From a search hit to its place in the text that is shown.
import { digestOf } from "./digest.js";
import { visible } from "./format.js";

const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });
const SLIGHT = /^([a-z]{1,3}|what|when|where|which|does|have|that|this|with|from|about|.)$/iu;
const ACRONYM_OR_IDEOGRAPH = /^([A-Z]{2,}|\p{Ideographic})$/u;
// Markdown shows every letter and digit in order, but the browser draws a list's numbers.
const SIGNS = /[\p{L}\p{N}]/gu;
const LIST_NUMBERS = /^[ \t>*+-]*\d+[.)]/gm;

const checksum = (text) => digestOf(text).slice(-8);

/** Finds the words that were typed. Slight ones count only where there are no others. */
export function wordPattern(terms) {
  const typed = [...WORDS.segment(terms)]
    .filter((each) => each.isWordLike)
    .map((each) => each.segment);
  const telling = typed.filter((word) => !SLIGHT.test(word) || ACRONYM_OR_IDEOGRAPH.test(word));
  const words = (telling.length ? telling : typed).sort((one, other) => other.length - one.length);
  const escaped = words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  return new RegExp(`(${escaped.join("|") || "(?!)"})`, "giu");
}

/** What a link says of a passage. Its text stays out of the browser's history. */
export const soughtOf = ({ offset, snippet }, terms) => ({
  q: terms,
  at: offset,
  length: snippet.length,
  sum: checksum(snippet),
});

/** The passage's bounds in `text`. If that has changed since, those of the longest word found. */
export function passageIn(text, { q, at, length, sum }) {
  const start = [...text].slice(0, Number(at)).join("").length;
  const end = start + Number(length);
  if (end > start && checksum(text.slice(start, end)) === sum) return { start, end };
  const word = longest([...text.matchAll(wordPattern(q))]);
  return word && { start: word.index, end: word.index + word[0].length };
}

const longest = (matches) => matches.toSorted((one, other) => other[0].length - one[0].length)[0];

/** Where `shown` has got to once it has shown `source`, starting at `at`. */
function advance(shown, source, at) {
  for (const [sign] of visible(source).replace(LIST_NUMBERS, "").matchAll(SIGNS)) {
    const found = shown.indexOf(sign, at);
    if (found >= 0) at = found + sign.length;
  }
  return at;
}

function rangeIn(element, start, end) {
  const [range, nodes] = [new Range(), document.createTreeWalker(element, NodeFilter.SHOW_TEXT)];
  for (let at = 0; at < end && nodes.nextNode(); at += nodes.currentNode.length) {
    const node = nodes.currentNode;
    if (at <= start) range.setStart(node, Math.min(start - at, node.length));
    range.setEnd(node, Math.min(end - at, node.length));
  }
  return range;
}

/** Marks a passage of `text`, and the words in it, in the element that shows it. Gives the best. */
export function highlight(element, text, passage, terms) {
  const shown = element.textContent;
  const before = advance(shown, text.slice(0, passage.start), 0);
  const end = advance(shown, text.slice(passage.start, passage.end), before);
  const start = before + Math.max(shown.slice(before, end).search(SIGNS), 0);
  const words = [...shown.slice(start, end).matchAll(wordPattern(terms))];
  const around = ({ 0: word, index }) =>
    rangeIn(element, start + index, start + index + word.length);
  const whole = rangeIn(element, start, end);
  CSS.highlights.set("passage", new Highlight(whole));
  CSS.highlights.set("word", new Highlight(...words.map(around)));
  return words.length ? around(longest(words)) : whole;
}

export function bringIntoView(range) {
  const box = range.startContainer.parentElement?.closest(".body, dialog .preview");
  if (!box) return;
  const [place, view] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
  const hidden = place.top < view.top || place.bottom > view.top + 0.8 * view.height;
  if (hidden) box.scrollTop += place.top - view.top - view.height / 3;
}
