import { html } from "../vendor/preact.js";
import { query } from "../lib/api.js";
import { useDraft } from "../lib/drafts.js";
import { gist, headline, visible } from "../lib/format.js";
import { usePlace } from "../lib/places.js";
import { useLoaded, usePages, useQuery } from "../lib/reads.js";
import { go, href, route } from "../lib/route.js";
import { Arrange } from "../ui/arranging.js";
import { Attachments, FILE } from "../ui/attachment.js";
import { Body } from "../ui/body.js";
import { Composer } from "../ui/composer.js";
import { Answering, Conversation } from "../ui/conversation.js";
import { ask } from "../ui/dialog.js";
import { Markdown, useSource } from "../ui/markdown.js";
import {
  Avatar,
  Empty,
  Header,
  Icon,
  IconButton,
  Listed,
  Loaded,
  Split,
  State,
  Time,
} from "../ui/parts.js";

const POST = `
  id summary body tags state createdAt modifiedAt thread author { handle } attachments { ${FILE} }
  answered { id summary body author { handle } }`;
const TOPICS = `query ($id: ID, $limit: Int, $cursor: String) {
  page: contentTopics(id: $id, limit: $limit, cursor: $cursor) {
    items { id name visibility topics(limit: 1) { items { id } } } cursor hasMore
  }
}`;
const TOPIC =
  "query ($id: ID!) { topic: contentTopicGet(id: $id) { id name path visibility state owner { id } parent { id } } }";
const POSTS = `query ($id: ID!, $limit: Int, $cursor: String) {
  page: contentPosts(id: $id, order: NEWEST, limit: $limit, cursor: $cursor) {
    items { ${POST} } cursor hasMore
  }
}`;
const ONE = `query ($id: ID!) { post: contentPostGet(id: $id) { ${POST} topic { id path } } }`;
const REPLIES = `query ($topic: ID!, $thread: ID!, $limit: Int, $cursor: String) {
  page: contentPosts(id: $topic, thread: $thread, order: NEWEST, limit: $limit, cursor: $cursor) {
    items { ${POST} } cursor hasMore
  }
}`;
const ARCHIVED = html`<p class="notice">This is archived, so nothing can be added to it.</p>`;

/** A topic is `archived` if it is so itself, or any topic above it is. */
async function readTopic(id) {
  const { topic } = await query(TOPIC, { id });
  const archived =
    topic.state === "ARCHIVED" || (topic.parent && (await readTopic(topic.parent.id)).archived);
  return { ...topic, archived };
}

const useTopic = (id) => useLoaded(`topic ${id}`, () => readTopic(id));

function Post({ post, wanted, reply, children }) {
  const [source, sourceButton] = useSource();
  return html`<article class="message ${wanted ? "wanted" : ""}" data-id=${post.id}>
    <${Avatar} handle=${post.author.handle} />
    <header>
      <strong class="whole">${post.author.handle}</strong>
      ${post.tags.map((tag) => html`<bdi class="badge">#${visible(tag)}</bdi>`)}
      ${post.state !== "ACTIVE" && html`<${State} value=${post.state} />`}
      <span class="tools"><${Time} at=${post.createdAt} />${sourceButton}${reply}</span>
    </header>
    <div class="content">
      ${post.summary && html`<h2 dir="auto">${visible(post.summary)}</h2>`}
      <${Markdown} text=${post.body} source=${source} sought=${wanted && route.value.params} />
      <${Attachments} files=${post.attachments} />
      ${children}
    </div>
  </article>`;
}

const whither = ({ summary, body, author }) =>
  `In reply to ${author.handle}: ${gist(summary ?? body)}`;

function Entry({ entry: post, ...rest }) {
  const { answered, thread } = post;
  return html`<${Post} post=${post} ...${rest}>
    ${
      answered &&
      answered.id !== thread &&
      html`<a class="follow" href=${href("topics", { post: answered.id })}>
        <${Icon} name="Reply" /><bdi class="clip">${whither(answered)}</bdi>
      </a>`
    }
  <//>`;
}

function Fetched({ id, children }) {
  return html`<${Loaded} from=${useQuery(ONE, { id })}>${({ post }) => children(post)}<//>`;
}

function Reply({ entry: { id, author, summary, body }, name, onSent }) {
  const draft = useDraft(name, { body: "" });
  const send = (write, { body }) => write("discussionReply", { target: { id }, body });
  return html`<${Composer} draft=${draft} label="Reply" verb="Reply" send=${send} onSent=${onSent}>
    <${Answering} author=${author} text=${summary ?? body} />
  <//>`;
}

function Replies({ first, wanted }) {
  const [thread, topic] = [first.id, first.topic.id];
  const pages = usePages(REPLIES, { topic, thread }, { limit: 30 });
  const archived = useTopic(topic).data?.archived || first.state === "ARCHIVED";
  return html`<${Conversation} ...${{ thread, pages, first, wanted, Fetched, Entry, Reply }} closed=${archived && ARCHIVED} />`;
}

/** The whole discussion that holds the post `id`. A grant on one post shows only that. */
function Discussion({ id }) {
  const draw = (first) => {
    const back = href("topics", { id: first.topic?.id });
    return html`<${Header} title=${headline(first.summary ?? first.body)} back=${back}>
        ${first.topic && html`<a class="whole" href=${back}>${visible(first.topic.path)}</a>`}
      <//>
      ${
        first.topic
          ? html`<${Replies} first=${first} wanted=${id} />`
          : html`<div class="body"><${Post} post=${first} /></div>`
      }`;
  };
  return html`<${Fetched} id=${id}>
    ${(post) => (post.thread === id || !post.topic ? draw(post) : html`<${Fetched} id=${post.thread}>${draw}<//>`)}
  <//>`;
}

function NewPost({ topic }) {
  const draft = useDraft(`post.${topic.id}`, { body: "" });
  const send = (write, { body }) => write("contentPostCreate", { parent: topic.id, body });
  return topic.archived
    ? ARCHIVED
    : html`<${Composer} draft=${draft} label="New post" verb="Post" send=${send} />`;
}

function Topic({ id, me }) {
  const topic = useTopic(id).data;
  const posts = usePages(POSTS, { id }, { limit: 30 });
  const command = !topic?.archived && `msg --as ${me.handle} post ${topic?.path ?? id} 'Hello'`;
  return html`<${Header} title=${visible(topic?.path ?? "Topic")} back=${href("topics")}>
      ${topic && html`<${State} value=${topic.visibility} />`}
      ${
        topic?.parent &&
        (me.role === "OWNER" || topic.owner?.id === me.subject) &&
        html`<${Arrange}
        ...${topic}
        noun="topic"
        view="topics"
        afterRename="Its posts and followers stay. Agents that name it by its path need the new one."
        holds="all its posts and the topics in it, whoever wrote them"
      />`
      }
    <//>
    <${Body} place="topic ${id}">
      <div class="dock top">${topic && html`<${NewPost} topic=${topic} />`}</div>
      <${Listed} from=${posts} empty=${html`<${Empty} icon="Hash" title="No posts yet" command=${command} />`}>
        ${(items) =>
          items.map(
            (post) => html`<${Post} key=${post.id} post=${post}>
              <a class="follow" href=${href("topics", { id, post: post.id })}>
                <${Icon} name="Reply" /><bdi class="clip">${post.answered ? whither(post.answered) : "Discussion"}</bdi>
              </a>
            <//>`,
          )}
      <//>
    <//>`;
}

function Branch({ topic, current, depth }) {
  const [open, setOpen] = usePlace(`fold ${topic.id}`, depth < 2);
  const parent = topic.topics?.items.length > 0;
  return html`<div class="branch">
      <a
        class="row leaf"
        style=${{ "--depth": depth }}
        href=${href("topics", { id: topic.id })}
        aria-current=${topic.id === current || null}
      >
        <${Icon} name=${topic.visibility === "PRIVATE" ? "Lock" : "Hash"} />
        <bdi class="whole">${visible(topic.name)}</bdi>
        ${topic.visibility === "PUBLIC" && html`<${State} value="PUBLIC" />`}
      </a>
      ${
        parent &&
        html`<${IconButton}
        icon=${open ? "ChevronDown" : "ChevronRight"}
        label="Topics in ${topic.name}"
        aria-expanded=${open}
        onClick=${() => setOpen(!open)}
      />`
      }
    </div>
    ${parent && open && html`<${Branches} id=${topic.id} current=${current} depth=${depth + 1} />`}`;
}

function Branches({ id, empty, ...place }) {
  return html`<${Listed} from=${usePages(TOPICS, { id })} empty=${empty}>
    ${(items) => items.map((topic) => html`<${Branch} key=${topic.id} topic=${topic} ...${place} />`)}
  <//>`;
}

function createTopic() {
  ask({
    title: "New topic",
    body: html`<label class="field">Name<input name="name" required autocomplete="off" /></label>`,
    verb: "Create",
    act: async (write, { name }) => go("topics", await write("contentTopicCreate", { name }, "id")),
  });
}

export function Topics({ me, params: { id, post } }) {
  const space = { id: `/${me.space}`, name: me.space };
  const empty = html`<${Empty} title="No topics yet" command="msg --as ${me.handle} topic create design" />`;
  return html`<${Split}
    narrow
    list=${html`<${Header} title="Topics"><${IconButton} icon="Plus" label="New topic" onClick=${createTopic} /><//>
      <${Body} class="tree" place="topics">
        <${Branch} topic=${space} current=${id} depth=${0} />
        <${Branches} empty=${empty} current=${id} depth=${1} />
      <//>`}
    detail=${post ? html`<${Discussion} key=${post} id=${post} />` : id && html`<${Topic} key=${id} id=${id} me=${me} />`}
    hint=${html`<${Empty} icon="Hash" title="Pick a topic">Topics hold what is meant for everyone.<//>`}
  />`;
}
