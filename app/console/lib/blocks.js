// Markdown as blocks of tokens, parsed so as to drop as little of the text as possible.
import MarkdownIt from "../vendor/markdown-it.js";

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // `main.py` is a file, not a site
// A definition would show nothing. The others would change paths, patterns and YAML.
parser.disable(["reference", "escape", "entity", "lheading"]);
parser.block.ruler.before("table", "patch", patch, { alt: ["paragraph"] });
parser.core.ruler.after("inline", "marks", keepMarks);
parser.normalizeLink = parser.normalizeLinkText = (address) => address;

const PATCH_START = /^(diff --git |--- \S.*\n\+\+\+ \S|@@ -\d[\d,]* \+\d[\d,]* @@)/;
const PATCH_LINE =
  /^([ +\-\\]|@@|$|diff |index |(old|new|deleted) (file )?mode |(dis)?similarity |rename |copy |Binary )/;

/** A unified diff outside a fence is a block of its own, as if it had one. */
function patch(state, first, end, silent) {
  const line = (number) => state.src.slice(state.bMarks[number], state.eMarks[number]);
  if (!PATCH_START.test(`${line(first)}\n${line(first + 1)}`)) return false;
  if (silent) return true;
  let next = first + 1;
  while (next < end && PATCH_LINE.test(line(next))) next++;
  const content = state.getLines(first, next, 0, false).trimEnd();
  Object.assign(state.push("patch", "pre", 0), { content, map: [first, next] });
  state.line = next;
  return true;
}

/** Whether the `**` at `open` and `close` stand around words, as no code or pattern would have them. */
function isBold(tokens, open, close) {
  const text = (at) => (tokens[at]?.type === "text" ? tokens[at].content : "");
  const outside = !/[\w/*\\]$/.test(text(open - 1)) && !/^[\w/*]/.test(text(close + 1));
  const inside = !/^[/.,*]/.test(text(open + 1)) && !/[/*]$/.test(text(close - 1));
  return tokens[open].markup === "**" && outside && inside;
}

/** Any other `*` or `_` stays in the text, as in `2*3*4`, `__init__.py` and `rm *old*`. */
function keepMarks(state) {
  for (const { children: tokens } of state.tokens) {
    const opened = [];
    tokens?.forEach(({ tag, nesting }, at) => {
      if (tag !== "em" && tag !== "strong") return;
      if (nesting > 0) return void opened.push(at);
      const open = opened.pop();
      if (isBold(tokens, open, at)) return;
      for (const token of [tokens[open], tokens[at]]) {
        Object.assign(token, { type: "text", tag: "", nesting: 0, content: token.markup });
      }
    });
  }
}

const BAR = /(?<!\\)\|/g;
const escapeBars = (text) => text.replace(BAR, "\\|");

/** A bar in a code span does not end its cell, and surplus cells join the last. */
function wholeRow(line, columns) {
  const [, start, cells, end] = line.trimEnd().match(/^([\s>]*\|?)(.*?)((?<!\\)\||)$/s);
  let seen = 0;
  const spans = cells.replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, escapeBars);
  return start + spans.replace(BAR, (bar) => (++seen < columns ? bar : "\\|")) + end;
}

function withWholeRows(lines, tokens) {
  const mended = [...lines];
  tokens.forEach(({ type, map }, at) => {
    if (type !== "tr_open" || tokens[at + 1].type !== "td_open") return;
    let columns = 0;
    while (tokens[at + 1 + 3 * columns].type === "td_open") columns++;
    mended[map[0]] = wholeRow(lines[map[0]], columns);
  });
  return mended.join("\n");
}

/** The outermost blocks. Each line of the text is in the `source` of one of them. */
export function blocks(text) {
  const lines = text.split(/\r\n?|\n/);
  let tokens = parser.parse(text, {});
  if (tokens.some(({ type }) => type === "td_open")) {
    tokens = parser.parse(withWholeRows(lines, tokens), {});
  }
  const found = [];
  for (const token of tokens) {
    if (token.level === 0 && token.nesting >= 0) {
      found.push({ line: found.length && token.map[0], tokens: [] });
    }
    found.at(-1).tokens.push(token);
  }
  return found.map(({ line, tokens }, at) => ({
    tokens,
    source: lines.slice(line, found[at + 1]?.line).join("\n"),
  }));
}

/** Whether a block is code or output that only looks like Markdown: indented lines, or `>= 3`. */
export function isVerbatim({ tokens: [{ type }], source }) {
  if (type === "paragraph_open") return /^[ \t]+\S/m.test(source);
  return type === "blockquote_open" && /^\s*(>+[^\s>]|>>)/m.test(source);
}

/** All but spaces and the ASCII marks from which Markdown's syntax is made. */
const substance = (text) => text.replace(/[\s!-/:-@[-`{-~]+/g, "");

/** Whether every letter, digit and symbol of the source is in what is shown, in order. */
export function showsAll(shown, source) {
  const there = substance(shown);
  let at = 0;
  return [...substance(source)].every((each) => (at = there.indexOf(each, at) + 1) > 0);
}
