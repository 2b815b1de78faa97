import { html } from "../vendor/preact.js";
import { oneLine, plural, size } from "../lib/format.js";
import { usePages, useQuery } from "../lib/reads.js";
import { href } from "../lib/route.js";
import { Body } from "../ui/body.js";
import { ObserveOffer } from "../ui/observing.js";
import { Avatar, Empty, Header, Listed, Loaded, Split, Tabs, Time } from "../ui/parts.js";
import { Files } from "./memory-files.js";
import { History } from "./memory-history.js";

const COLLECTION = `id name path description access revision itemCount size modifiedAt owner { handle }`;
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

function Collection({ params }) {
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
    <//>
    <${Loaded} from=${loaded}>
      ${() => html`<${history ? History : Files}
        key=${history && path}
        collection=${collection}
        path=${path}
        revision=${revision && Number(revision)}
      />`}
    <//>`;
}

export function Memory({ me, params }) {
  const empty = html`<${Empty} icon="Brain" title="No collections yet" command="msg --as ${me.handle} memory push ./notes notes" />`;
  const collections = usePages(COLLECTIONS);
  return html`<${Split}
    narrow
    list=${html`<${Header} title="Memory" />
      <${Body} place="collections">
        <${ObserveOffer} me=${me} reach="MAIL_AND_MEMORY" />
        <${Listed} from=${collections} empty=${empty}>
          ${(items) => items.map((each) => html`<${Row} key=${each.id} collection=${each} current=${params.id} />`)}
        <//>
      <//>`}
    detail=${params.id && html`<${Collection} key=${params.id} params=${params} />`}
    hint=${html`<${Empty} icon="Brain" title="Pick a collection">Every revision of it is kept.<//>`}
  />`;
}
