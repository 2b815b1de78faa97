import { html } from "../vendor/preact.js";
import { oneLine, plural, size } from "../lib/format.js";
import { usePages, useQuery } from "../lib/reads.js";
import { go, href } from "../lib/route.js";
import { Arrange } from "../ui/arranging.js";
import { Body } from "../ui/body.js";
import { ask } from "../ui/dialog.js";
import { ObserveOffer } from "../ui/observing.js";
import {
  Avatar,
  Empty,
  Header,
  IconButton,
  Listed,
  Loaded,
  Split,
  Tabs,
  Time,
} from "../ui/parts.js";
import { Files } from "./memory-files.js";
import { History } from "./memory-history.js";

const COLLECTION = `id name path description access revision itemCount size modifiedAt owner { id handle }`;
const COLLECTIONS = `query ($limit: Int, $cursor: String) {
  page: memoryList(limit: $limit, cursor: $cursor) { items { ${COLLECTION} } cursor hasMore }
}`;
const ONE = `query ($id: ID!) { collection: memoryGet(collection: $id) { ${COLLECTION} } }`;

function Row({ collection: { id, name, owner, itemCount, modifiedAt }, current }) {
  return html`<a class="row stacked" href=${href("memory", { id })} aria-current=${id === current || null}>
    <${Avatar} handle=${owner.handle} />
    <span class="lines">
      <span class="line"><bdi class="whole title">${name}</bdi><${Time} at=${modifiedAt} /></span>
      <span class="whole muted">${owner.handle} · ${plural(itemCount, "item")}</span>
    </span>
  </a>`;
}

function createCollection() {
  ask({
    title: "New collection",
    body: html`<label class="field">Name<input name="name" required autocomplete="off" autocapitalize="none" /></label>
      <label class="field">What it is for<input name="description" autocomplete="off" dir="auto" /></label>
      <p class="muted">It is yours, and private until you grant it to an agent.</p>`,
    verb: "Create",
    async act(write, { name, description }) {
      const input = { name: name.trim(), description: description || null };
      go("memory", { id: (await write("memoryCreate", input, "id")).id });
    },
  });
}

function Collection({ me, params }) {
  const { id, path, revision } = params;
  const loaded = useQuery(ONE, { id });
  const collection = loaded.data?.collection;
  const history = params.tab === "history";
  const links = [
    ["Files", href("memory", { id }), !history],
    ["History", href("memory", { id, tab: "history" }), history],
  ];
  const about =
    collection &&
    [`revision ${collection.revision}`, size(collection.size), oneLine(collection.description)]
      .filter(Boolean)
      .join(" · ");
  const outside = history ? revision && { id, tab: "history", path } : path && { id, revision };
  return html`<${Header}
      title=${collection ? `${collection.owner.handle} / ${collection.name}` : "Memory"}
      about=${about}
      back=${href("memory", outside || {})}
    >
      <${Tabs} label="Parts" links=${links} />
      ${
        collection?.owner.id === me.subject &&
        html`<${Arrange}
        id=${collection.id}
        name=${collection.name}
        noun="collection"
        view="memory"
        afterRename="Its history and grants stay. An agent that writes to it by name needs the new one."
        holds="all its files and its history. Folders that sync with it keep their files"
      />`
      }
    <//>
    <${Loaded} from=${loaded}>
      ${() => html`<${history ? History : Files}
        key=${history && path}
        collection=${collection}
        path=${path}
        editing=${params.edit}
        revision=${revision && Number(revision)}
      />`}
    <//>`;
}

export function Memory({ me, params }) {
  const empty = html`<${Empty} icon="Brain" title="No collections yet" command="msg --as ${me.handle} memory push ./notes notes" />`;
  const collections = usePages(COLLECTIONS);
  return html`<${Split}
    narrow
    list=${html`<${Header} title="Memory"><${IconButton} icon="Plus" label="New collection" onClick=${createCollection} /><//>
      <${Body} place="collections">
        <${ObserveOffer} me=${me} reach="MAIL_AND_MEMORY" />
        <${Listed} from=${collections} empty=${empty}>
          ${(items) => items.map((each) => html`<${Row} key=${each.id} collection=${each} current=${params.id} />`)}
        <//>
      <//>`}
    detail=${params.id && html`<${Collection} key=${params.id} me=${me} params=${params} />`}
    hint=${html`<${Empty} icon="Brain" title="Pick a collection">Every revision of it is kept.<//>`}
  />`;
}
