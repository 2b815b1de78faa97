import { html, useEffect, useRef } from "../vendor/preact.js";
import { oneLine, words } from "../lib/format.js";
import { soughtOf, wordPattern } from "../lib/passages.js";
import { ONCE, usePages } from "../lib/reads.js";
import { go, href } from "../lib/route.js";
import { FileById } from "../ui/attachment.js";
import { Body } from "../ui/body.js";
import { tell } from "../ui/dialog.js";
import { ObserveOffer } from "../ui/observing.js";
import { Empty, Header, Icon, Listed, Tabs, Time } from "../ui/parts.js";

const HITS = `query ($terms: String!, $type: HitType, $mode: QueryMode, $limit: Int, $cursor: String) {
  page: searchQuery(terms: $terms, type: $type, mode: $mode, limit: $limit, cursor: $cursor) {
    items { id type path title section snippet offset modifiedAt datedAt author { handle } }
    cursor hasMore indexBehind notice notIndexed { path reason }
  }
}`;
const TYPES = [
  ["All"],
  ["Mail", "MESSAGE"],
  ["Posts", "POST"],
  ["Memory", "MEMORY"],
  ["Files", "FILE"],
  ["Tasks", "TASK"],
];
const MODES = [["Best answers"], ["All with these words", "ALL"]];
const ICONS = {
  MESSAGE: "Mail",
  POST: "Hash",
  MEMORY: "Brain",
  FILE: "File",
  TASK: "SquareKanban",
};
const TYPING_MILLISECONDS = 400;
const LEAD = 160;
const REASONS = {
  NOT_TEXT: "is not UTF-8 text, so only its name is searched.",
  TOO_LONG: "is long, so only its start is searched.",
  FAILED: "could not be indexed.",
};

/** The text, cut before and after each of the words that were typed. */
const atWords = (text, terms) => text.split(wordPattern(terms));

/** A row has room for the start of a passage, so it starts near the first match. */
function fromMatch(text, terms) {
  const [before, match] = atWords(text, terms);
  const start = match && before.length > LEAD ? text.indexOf(" ", before.length - LEAD) : -1;
  return start > 0 && start < before.length ? `…${text.slice(start)}` : text;
}

function Marked({ text, terms }) {
  const parts = atWords(oneLine(text), terms);
  return html`<bdi>${parts.map((part, index) => (index % 2 ? html`<mark>${part}</mark>` : part))}</bdi>`;
}

// A memory item's id is its collection's, a slash and its path.
const itemPath = (id) => id.slice(id.indexOf("/") + 1);

function opening({ type, id, title }, sought) {
  const link = (view, params) => ({ href: href(view, { ...params, ...sought }) });
  if (type === "MESSAGE") return link("mail", { message: id });
  if (type === "TASK") return link("tasks", { id });
  if (type === "POST") return link("topics", { post: id });
  if (type === "MEMORY") return link("memory", { id: id.split("/")[0], path: itemPath(id) });
  function onClick(event) {
    event.preventDefault();
    tell(oneLine(title), html`<${FileById} id=${id} sought=${sought} />`, true);
  }
  return { href: location.hash, onClick };
}

function Hit({ hit, terms }) {
  const name = hit.type === "MEMORY" ? itemPath(hit.id) : hit.title;
  const title = [name, hit.section].filter(Boolean).join(" > ");
  const [, , home, , collection] = hit.path.split("/");
  const topic = oneLine(hit.path.split("/").at(-2));
  const place = { POST: ` in #${topic}`, MEMORY: ` in ${home.slice(1)} / ${collection}` }[hit.type];
  return html`<a class="row stacked hit" ...${opening(hit, soughtOf(hit, terms))}>
    <${Icon} name=${ICONS[hit.type]} />
    <span class="lines">
      <span class="line">
        <span class="whole muted"><strong>${hit.author?.handle}</strong> · ${words(hit.type)}${place}</span>
        <${Time} at=${hit.datedAt ?? hit.modifiedAt} />
      </span>
      ${title && html`<span class="whole title"><${Marked} text=${title} terms=${terms} /></span>`}
      <span class="snippet"><${Marked} text=${fromMatch(oneLine(hit.snippet), terms)} terms=${terms} /></span>
    </span>
  </a>`;
}

const hitId = ({ id, offset }) => `${id} ${offset}`;

function Hits({ terms, type, mode }) {
  const hits = usePages(HITS, { terms, type, mode }, { ...ONCE, limit: 20, id: hitId });
  const remarks = [
    hits.data?.indexBehind > 0 && "The newest items are still being indexed.",
    hits.data?.notice,
    ...(hits.data?.notIndexed ?? []).map(({ path, reason }) => `${path} ${REASONS[reason]}`),
  ].filter(Boolean);
  const empty = html`<${Empty} icon="Search" title="Nothing matches">Try other words, or another type.<//>`;
  return html`${remarks.map((remark) => html`<div class="notice">${oneLine(remark)}</div>`)}
    <${Listed} from=${hits} empty=${empty}>
      ${(items) => items.map((hit) => html`<${Hit} key=${hitId(hit)} hit=${hit} terms=${terms} />`)}
    <//>`;
}

export function Search({ me, params }) {
  const input = useRef();
  const timer = useRef();
  const terms = params.q?.trim();
  useEffect(() => {
    input.current.focus();
    return () => clearTimeout(timer.current);
  }, []);
  useEffect(() => {
    if (document.activeElement !== input.current || !input.current.value)
      input.current.value = params.q ?? "";
  }, [params.q]);

  function onInput({ target }) {
    clearTimeout(timer.current);
    const search = () => go("search", { ...params, q: target.value }, { replace: true });
    timer.current = setTimeout(search, TYPING_MILLISECONDS);
  }
  const tabs = (choices, param) =>
    choices.map(([name, value]) => [
      name,
      href("search", { ...params, [param]: value }),
      value === params[param],
    ]);

  return html`<div class="pane">
    <${Header} title="Search" />
    <${Body} place="search ${terms} ${params.type} ${params.mode}">
      <${ObserveOffer} me=${me} reach="MAIL" />
      <div class="filters">
        <input
          ref=${input}
          type="search"
          aria-label="Search"
          placeholder="A question, or keywords"
          maxlength="512"
          onInput=${onInput}
        />
        <${Tabs} label="Types" links=${tabs(TYPES, "type")} />
        <${Tabs} label="Which" links=${tabs(MODES, "mode")} />
      </div>
      ${
        terms
          ? html`<${Hits} terms=${terms} type=${params.type} mode=${params.mode} />`
          : html`<${Empty} icon="Search" title="Ask memory, mail, posts, tasks and files" command="msg --as ${me.handle} search 'retry limit'" />`
      }
    <//>
  </div>`;
}
