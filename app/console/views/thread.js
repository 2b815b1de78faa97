import { html, useLayoutEffect, useRef } from "../vendor/preact.js";
import { gist, oneLine, plural, visible } from "../lib/format.js";
import { useAction, usePages, useQuery } from "../lib/hooks.js";
import { Attachment, FILE } from "../ui/attachment.js";
import { MessageComposer } from "../ui/composer.js";
import { Markdown, useSource } from "../ui/markdown.js";
import { Terms } from "../ui/terms.js";
import { Avatar, Failure, Header, Icon, Loaded, More, Time } from "../ui/parts.js";

const MESSAGE = `
  id title body kind metadata createdAt thread { id } sender { handle } to { handle }
  state deliverAt expiresAt options choice answer { choice at byPerson by { handle } }
  attachments { ${FILE} } receipts { items { stage recipient { handle } } }`;
const MESSAGES = `query ($id: ID!, $limit: Int, $cursor: String) {
  page: messageThread(id: $id, limit: $limit, cursor: $cursor, newestFirst: true) {
    items { ${MESSAGE} } cursor hasMore
  }
}`;
const ONE = `query ($id: ID!) { message: messageGet(id: $id) { ${MESSAGE} } }`;
const PENDING = `query ($thread: ID!) {
  inboxRead(thread: $thread, pending: true, headersOnly: true, limit: 200) { items { itemId } }
}`;

const STAGES = {
  NONE: ["Circle", "none", ""],
  RECEIVED: ["Check", "received", "info"],
  PROCESSED: ["CheckCheck", "processed", "good"],
};

/** A recipient sees only its own stage, so the others have none here. */
function Recipient({ handle, stage }) {
  if (!stage) return html`<span class="badge">${handle}</span>`;
  const [icon, word, tone] = STAGES[stage];
  return html`<span class="badge ${tone}"><${Icon} name=${icon} />${handle} · ${word}</span>`;
}

function Message({ message, me, heading, wanted }) {
  const [source, sourceButton] = useSource();
  const { sender, title, kind, metadata, attachments } = message;
  const stages = new Map(
    message.receipts?.items.map((each) => [each.recipient.handle, each.stage]),
  );
  return html`<article class="message ${wanted ? "wanted" : ""}">
    <${Avatar} handle=${sender.handle} />
    <header>
      <strong>${sender.handle}</strong><span class="muted">to</span>
      ${message.to.map(({ handle }) => html`<${Recipient} handle=${handle} stage=${stages.get(handle)} />`)}
      <span class="tools">
        ${kind && html`<bdi class="badge">${oneLine(kind)}</bdi>`}
        <${Time} at=${message.createdAt} />
        ${sourceButton}
      </span>
    </header>
    <div class="content">
      ${title && title !== heading && html`<h2 dir="auto">${visible(title)}</h2>`}
      <${Markdown} text=${message.body} source=${source} />
      <${Terms} message=${message} me=${me} />
      ${
        attachments.length > 0 &&
        html`<div class="chips">${attachments.map((file) => html`<${Attachment} file=${file} />`)}</div>`
      }
      ${
        metadata &&
        html`<details>
        <summary>Metadata</summary>
        <${Markdown} text=${JSON.stringify(metadata, null, 2)} source />
      </details>`
      }
      ${source && html`<code class="muted">${message.id}</code>`}
    </div>
  </article>`;
}

/** The message that a link led to, where it is older than those loaded. */
function Earlier({ id, me }) {
  return html`<${Loaded} from=${useQuery(ONE, { id })}>
    ${({ message }) => html`<${Message} message=${message} me=${me} wanted />`}
  <//>`;
}

/** The one place that acknowledges, and only what was sent to the signed-in subject. */
export function MarkProcessed({ thread }) {
  const action = useAction();
  const pending = useQuery(PENDING, { thread }).data?.inboxRead.items ?? [];
  const items = pending.map(({ itemId }) => ({ itemId, stage: "PROCESSED" }));
  if (!items.length) return null;
  return html`<div class="notice">
      <span>${plural(items.length, "item")} here ${items.length > 1 ? "wait" : "waits"} for you.</span>
      <button aria-busy=${action.busy} onClick=${() => action.run((write) => write("inboxAck", { items }))}>
        <${Icon} name="CheckCheck" />Mark processed
      </button>
    </div>
    <${Failure} error=${action.error} />`;
}

/** Opens at the wanted message or the end, and keeps to the end while the reader is there. */
function useScrolling(newest, wanted) {
  const box = useRef();
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current.scrollTop = box.current.scrollHeight;
  }, [newest]);
  useLayoutEffect(() => {
    const found = box.current.querySelector(".wanted");
    if (found) found.scrollIntoView();
    else if (wanted) box.current.scrollTop = 0;
  }, [Boolean(newest), wanted]);
  const onScroll = ({ target }) =>
    (atEnd.current = target.scrollHeight - target.scrollTop - target.clientHeight < 80);
  return { ref: box, onScroll };
}

export function Thread({ id, me, wanted, back }) {
  const pages = usePages(MESSAGES, { id }, { limit: 30 });
  const messages = pages.items.toReversed();
  const [first, newest] = [messages[0], messages.at(-1)];
  const others = [newest?.sender ?? me, ...(newest?.to ?? [])]
    .map(({ handle }) => handle)
    .filter((handle) => handle !== me.handle);
  const title = first && (oneLine(first.title) || gist(first.body));
  const about = first && plural(messages.length, "message") + (pages.hasMore ? " shown" : "");

  return html`<${Header} title=${title || "Thread"} about=${about} back=${back} />
    <div class="body" ...${useScrolling(newest?.id, wanted)}>
      <${Loaded} from=${pages}>
        ${() => html`
          ${wanted && !messages.some(({ id }) => id === wanted) && html`<${Earlier} id=${wanted} me=${me} />`}
          <${More} of=${pages} label="Show earlier messages" />
          ${messages.map(
            (message) => html`<${Message}
              key=${message.id}
              message=${message}
              me=${me}
              heading=${message === first ? null : first.title}
              wanted=${message.id === wanted}
            />`,
          )}
        `}
      <//>
    </div>
    ${
      newest &&
      html`<div class="dock">
      <${MarkProcessed} thread=${newest.thread.id} />
      <${MessageComposer}
        draft=${newest.thread.id}
        replyTo=${newest.id}
        to=${[...new Set(others)].join(", ") || me.handle}
      />
    </div>`
    }`;
}
