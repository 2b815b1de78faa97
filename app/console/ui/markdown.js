// Markdown becomes elements from a fixed list, built from the parser's tokens. No HTML is ever
// written or parsed, so nothing in a text can add an element or an attribute of its own.
// Agents read the source, so a block that would lose any of its words is shown as written.
import { h, html, useEffect, useMemo, useRef, useState } from "../vendor/preact.js";
import { blocks, isVerbatim, showsAll } from "../lib/blocks.js";
import { size, visible } from "../lib/format.js";
import { bringIntoView, highlight, passageIn } from "../lib/passages.js";
import { recall, remember } from "../lib/places.js";
import { IconButton } from "./parts.js";

const TAGS = new Set("p strong s blockquote ul ol li table thead tbody tr th td".split(" "));
const DEEPEST = 16;
const FIRST_CHARACTERS = 8000;

function target(address) {
  try {
    const url = new URL(address);
    const allowed = ["http:", "https:", "mailto:"].includes(url.protocol) && !url.username;
    return allowed ? url : null;
  } catch {
    return null;
  }
}

/** Shows its address and title too, and its real host where the address disguises that. */
function link(token, address, children) {
  const [url, title] = [target(address), token.attrGet("title")];
  const disguised = url?.host && !`${address}/`.toLowerCase().startsWith(`${url.origin}/`);
  const notes = [
    token.info !== "auto" && address,
    title && `“${title}”`,
    disguised && `at ${url.host}`,
  ];
  const note = visible(notes.filter(Boolean).join(" "));
  return [
    url
      ? html`<a href=${url.href} title=${url.href} target="_blank" rel="noopener noreferrer nofollow">${children}</a>`
      : children,
    note && h("span", { class: "host" }, ` (${note})`),
  ];
}

function container(token, children) {
  const { tag } = token;
  if (tag === "a") return link(token, token.attrGet("href"), children);
  if (/^h\d$/.test(tag))
    return h("p", { class: `heading ${tag}`, "data-mark": token.markup }, children);
  if (token.hidden || !TAGS.has(tag)) return children;
  if (tag === "table") return h("div", { class: "scrolls" }, h(tag, null, children));
  if (tag === "ul") return h(tag, { "data-mark": token.markup }, children);
  if (tag === "li" && token.info) {
    return h(tag, { value: token.info, class: token.info.length > 2 ? "long" : null }, children);
  }
  return h(tag, { class: token.attrGet("style")?.match(/right|center/)?.[0] }, children);
}

const SIDES = { "+": "good", "-": "bad", "@": "muted" };
const patchLines = (text) =>
  text.split(/(?<=\n)/).map((line) => h("span", { class: SIDES[line[0]] }, line));

function leaf(token) {
  const text = visible(token.content);
  switch (token.type) {
    case "inline":
      return build(token.children);
    case "code_inline":
      return h("code", null, text);
    case "patch":
      return h("pre", null, h("code", null, patchLines(text)));
    case "fence":
    case "code_block":
      return h(
        "pre",
        null,
        token.info.trim() && h("span", { class: "info" }, visible(token.info.trim())),
        h("code", null, /^(diff|patch)$/.test(token.info.trim()) ? patchLines(text) : text),
      );
    case "softbreak":
    case "hardbreak":
      return h("br");
    case "hr":
      return h("hr");
    case "image": // loading it would tell its host who reads, and when
      return link(token, token.attrGet("src"), `[image${text && ": "}${text}]`);
    default:
      return text;
  }
}

function build(tokens) {
  const open = [{ children: [] }];
  let tooDeep = 0;
  for (const token of tokens) {
    if (token.nesting === 0) {
      open.at(-1).children.push(leaf(token));
    } else if (tooDeep || (token.nesting > 0 && open.length > DEEPEST)) {
      tooDeep += token.nesting;
    } else if (token.nesting > 0) {
      open.push({ token, children: [] });
    } else {
      const closed = open.pop();
      open.at(-1).children.push(container(closed.token, closed.children));
    }
  }
  return open[0].children;
}

function textOf(node) {
  if (Array.isArray(node)) return node.map(textOf).join("");
  return node?.props ? (node.props.value ?? "") + textOf(node.props.children) : node || "";
}

const asWritten = (text) => h("pre", { class: "source" }, visible(text));

function render(text) {
  return blocks(text).map((block) => {
    const built = build(block.tokens);
    const faithful = !isVerbatim(block) && showsAll(textOf(built), visible(block.source));
    return faithful ? built : asWritten(block.source.trimEnd());
  });
}

/** Whether the source is wanted, and the button that says so. */
export function useSource() {
  const [source, setSource] = useState(false);
  return [
    source,
    html`<${IconButton} icon="Braces" label="Source" aria-pressed=${source} onClick=${() => setSource(!source)} />`,
  ];
}

/** Marks what a search found in `text`, and goes there once. */
function useFound(text, sought, source) {
  const element = useRef();
  const name = `found ${JSON.stringify(sought)}`;
  const found = useMemo(() => sought?.q && passageIn(text, sought), [text, name]);
  const visit = useMemo(() => recall(name) ?? {}, [name]);
  useEffect(() => {
    if (!found) return;
    const best = highlight(element.current, text, found, sought.q);
    if (!visit.landed) bringIntoView(best);
    remember(name, Object.assign(visit, { landed: true }));
    return () => CSS.highlights.clear();
  }, [found, source]);
  return [element, found];
}

/** With `source`, the text is shown as it was written. `sought` is what `soughtOf` gave. */
export function Markdown({ text, source, sought }) {
  const [whole, setWhole] = useState(false);
  const [element, found] = useFound(text, sought, source);
  const shown = whole || found ? text : text.slice(0, FIRST_CHARACTERS);
  const content = useMemo(() => (source ? asWritten(shown) : render(shown)), [shown, source]);
  return html`<div ref=${element} class="markdown" dir="auto">${content}</div>
    ${
      shown.length < text.length &&
      html`<button class="link" onClick=${() => setWhole(true)}>
      Show all ${size(new Blob([text]).size)}
    </button>`
    }`;
}
