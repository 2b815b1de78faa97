import { html } from "../vendor/preact.js";
import { useDraftNames } from "../lib/drafts.js";
import { gist, oneLine } from "../lib/format.js";
import { usePages } from "../lib/reads.js";
import { href } from "../lib/route.js";
import { Body } from "../ui/body.js";
import { ObserveOffer } from "../ui/observing.js";
import { Avatar, Empty, Header, Listed, Split, Tabs, Time, recipients } from "../ui/parts.js";
import { Thread } from "./thread.js";

const MOST_COUNTED = 100;
const THREADS = `query ($limit: Int, $cursor: String) {
  page: activityThreads(limit: $limit, cursor: $cursor) {
    items { thread title kind messages excerpt createdAt sender { handle } to { handle } recipientCount }
    cursor hasMore
  }
}`;
const PENDING = `query ($limit: Int, $cursor: String) {
  page: inboxRead(limit: $limit, cursor: $cursor, pending: true, newestFirst: true) {
    items {
      id: itemId
      message { id title body kind createdAt thread { id } sender { handle } }
      post { id summary body createdAt author { handle } }
      receipt { messageId createdAt recipient { handle } }
      task { event title note thread createdAt by { handle } }
    }
    cursor hasMore
  }
}`;

function Row({ to, current, sender, people, title, excerpt, kind, count, drafted, at }) {
  return html`<a class="row stacked" href=${to} aria-current=${current || null}>
    <${Avatar} handle=${sender.handle} />
    <span class="lines">
      <span class="line">
        <span class="whole muted"><strong>${sender.handle}</strong> ${people}</span>
        <${Time} at=${at} />
      </span>
      <span class="line">
        <bdi class="clip title">${gist(title) || "(no text)"}</bdi>
        ${drafted && html`<span class="badge warn">draft</span>`}
        ${kind && html`<bdi class="badge">${oneLine(kind)}</bdi>`}
        ${count > 1 && html`<span class="count plain">${count}${count === MOST_COUNTED && "+"}</span>`}
      </span>
      ${excerpt && excerpt !== title && html`<bdi class="clip muted">${gist(excerpt)}</bdi>`}
    </span>
  </a>`;
}

function Threads({ me, peers, params }) {
  const other = peers.items.find((peer) => peer.id !== me.subject) ?? me;
  const empty = html`<${Empty} icon="Mail" title="No mail yet" command="msg --as ${me.handle} send ${other.handle} 'Hello'" />`;
  const drafted = new Set(useDraftNames("reply.").map((name) => name.split(".")[0]));
  return html`<${ObserveOffer} me=${me} reach="MAIL" />
    <${Listed} from=${usePages(THREADS, {}, { id: (row) => row.thread })} empty=${empty}>
      ${(items) =>
        items.map(
          (item) => html`<${Row}
            key=${item.thread}
            ...${item}
            to=${href("mail", { id: item.thread })}
            current=${item.thread === params.id}
            people=${recipients(item)}
            count=${item.messages}
            drafted=${drafted.has(item.thread)}
            at=${item.createdAt}
          />`,
        )}
    <//>`;
}

function pendingRow({ message, post, receipt, task }, params) {
  if (task) {
    return {
      to: href("mail", { show: "mine", id: task.thread }),
      sender: task.by,
      kind: `task ${task.event.toLowerCase().replace("_", " ")}`,
      title: task.title,
      excerpt: task.note,
      at: task.createdAt,
    };
  }
  if (post) {
    const { id, summary, body, author, createdAt } = post;
    const to = href("topics", { post: id });
    return {
      to,
      sender: author,
      people: "posted",
      title: summary ?? body,
      excerpt: body,
      at: createdAt,
    };
  }
  if (receipt) {
    const to = href("mail", { show: "mine", message: receipt.messageId });
    return {
      to,
      sender: receipt.recipient,
      title: "Gave up on your message",
      at: receipt.createdAt,
    };
  }
  const { id, thread, title, body, kind, sender, createdAt } = message;
  const to = href("mail", { show: "mine", id: thread.id, message: id });
  return {
    to,
    sender,
    kind,
    title: title ?? body,
    excerpt: body,
    at: createdAt,
    current: id === params.message,
  };
}

function Pending({ params }) {
  const empty = html`<${Empty} icon="CheckCheck" title="Nothing waits for you">
    Mail to you stays here until you mark it processed.
  <//>`;
  return html`<${Listed} from=${usePages(PENDING, {}, { limit: 25 })} empty=${empty}>
    ${(items) => items.map((item) => html`<${Row} key=${item.id} ...${pendingRow(item, params)} />`)}
  <//>`;
}

export function Mail(props) {
  const { me, params } = props;
  const mine = params.show === "mine";
  const links = [
    ["Threads", href("mail", { id: params.id }), !mine],
    [
      me.pending ? `For you · ${me.pending}` : "For you",
      href("mail", { id: params.id, show: "mine" }),
      mine,
    ],
  ];
  const id = params.id ?? params.message;
  return html`<${Split}
    list=${html`<${Header} title="Mail"><${Tabs} label="Lists" links=${links} /><//>
      <${Body} place="mail ${mine}"><${mine ? Pending : Threads} ...${props} /><//>`}
    detail=${
      id &&
      html`<${Thread} key=${id} id=${id} me=${me} wanted=${params.message} back=${href("mail", { show: params.show })} />`
    }
    hint=${html`<${Empty} icon="Mail" title="Pick a thread">Reading here acknowledges nothing.<//>`}
  />`;
}
