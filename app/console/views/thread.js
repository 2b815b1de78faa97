import { html, useState } from "../vendor/preact.js";
import { headline, oneLine, plural, visible } from "../lib/format.js";
import { ONCE, usePages, useQuery } from "../lib/reads.js";
import { route } from "../lib/route.js";
import { Attachments, FILE } from "../ui/attachment.js";
import { MessageComposer } from "../ui/composer.js";
import { Answering, Conversation } from "../ui/conversation.js";
import { Markdown, useSource } from "../ui/markdown.js";
import { Terms } from "../ui/terms.js";
import { Avatar, Header, Icon, Loaded, Time } from "../ui/parts.js";

const MESSAGE = `
  id title body kind metadata createdAt thread { id } sender { handle } to { handle }
  state deliverAt expiresAt options choice answer { choice at byPerson by { handle } }
  attachments { ${FILE} } receipts { items { stage parked recipient { handle } } }`;
const MESSAGES = `query ($id: ID!, $limit: Int, $cursor: String) {
  page: messageThread(id: $id, limit: $limit, cursor: $cursor, newestFirst: true) {
    items { ${MESSAGE} } cursor hasMore
  }
}`;
const ONE = `query ($id: ID!) { message: messageGet(id: $id) { ${MESSAGE} } }`;
const FIRST = `query ($id: ID!) { messageThread(id: $id, limit: 1) { items { id title body thread { id } } } }`;
const FIRST_RECIPIENTS = 12;

const STAGES = {
  NONE: ["Circle", "none", ""],
  RECEIVED: ["Check", "received", "info"],
  PROCESSED: ["CheckCheck", "processed", "good"],
  PARKED: ["TriangleAlert", "gave up", "bad"],
};

/** A recipient sees only its own stage, so the others have none here. */
function Recipient({ handle, stage }) {
  if (!stage) return html`<span class="badge name">${handle}</span>`;
  const [icon, word, tone] = STAGES[stage];
  return html`<span class="badge name ${tone}"><${Icon} name=${icon} />${handle} · ${word}</span>`;
}

function Recipients({ message: { to, receipts } }) {
  const [whole, setWhole] = useState(false);
  const stages = new Map(
    receipts?.items.map((each) => [each.recipient.handle, each.parked ? "PARKED" : each.stage]),
  );
  const shown = to.filter(
    ({ handle }, at) => whole || at < FIRST_RECIPIENTS || stages.get(handle) === "PARKED",
  );
  return html`${shown.map(({ handle }) => html`<${Recipient} handle=${handle} stage=${stages.get(handle)} />`)}
  ${
    shown.length < to.length &&
    html`<button class="link" onClick=${() => setWhole(true)}>and ${to.length - shown.length} more</button>`
  }`;
}

function Message({ entry: message, me, opening, wanted, reply }) {
  const [source, sourceButton] = useSource();
  const { id, sender, title, kind, metadata, attachments } = message;
  const heading = id === opening?.id ? null : opening?.title;
  return html`<article class="message ${wanted ? "wanted" : ""}" data-id=${id}>
    <${Avatar} handle=${sender.handle} />
    <header>
      <strong class="whole">${sender.handle}</strong>
      ${message.to.length > 0 && html`<span class="muted">to</span>`}
      <${Recipients} message=${message} />
      <span class="tools">
        ${kind && html`<bdi class="badge">${oneLine(kind)}</bdi>`}
        <${Time} at=${message.createdAt} />
        ${sourceButton}${reply}
      </span>
    </header>
    <div class="content">
      ${title && title !== heading && html`<h2 dir="auto">${visible(title)}</h2>`}
      <${Markdown} text=${message.body} source=${source} sought=${wanted && route.value.params} />
      <${Terms} message=${message} me=${me} />
      <${Attachments} files=${attachments} />
      ${
        metadata &&
        html`<details>
        <summary>Metadata</summary>
        <${Markdown} text=${JSON.stringify(metadata, null, 2)} source />
      </details>`
      }
      ${source && html`<code class="muted">${id}</code>`}
    </div>
  </article>`;
}

function Fetched({ id, children }) {
  return html`<${Loaded} from=${useQuery(ONE, { id })}>${({ message }) => children(message)}<//>`;
}

function Reply({ entry: { id, sender, to, title, body }, me, name, onSent }) {
  const everyone = new Set([sender, ...to].map(({ handle }) => handle));
  const others = [...everyone].filter((handle) => handle !== me.handle).join(", ");
  return html`<${MessageComposer} name=${name} replyTo=${id} to=${others || me.handle} onSent=${onSent}>
    <${Answering} author=${sender} text=${body || title} />
  <//>`;
}

/** `id` is the thread, or any message in it. */
export function Thread({ id, me, wanted, back }) {
  const pages = usePages(MESSAGES, { id }, { limit: 30 });
  const count = pages.items.length;
  const first = useQuery(FIRST, { id }, ONCE);
  const opening = first.data?.messageThread.items[0];
  const title = opening && headline(opening.title || opening.body);
  const about = count > 0 && plural(count, "message") + (pages.hasMore ? " shown" : "");
  const thread = opening?.thread.id ?? id;
  return html`<${Header} title=${title || "Thread"} about=${about} back=${back} />
    <${Loaded} from=${first}>
      ${() => html`<${Conversation} ...${{ thread, pages, wanted, Fetched, Reply, me, opening }} Entry=${Message} />`}
    <//>`;
}
