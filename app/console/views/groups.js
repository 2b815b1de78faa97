import { html } from "../vendor/preact.js";
import { plural } from "../lib/format.js";
import { readAll, usePages } from "../lib/reads.js";
import { compose } from "../ui/composer.js";
import { ask } from "../ui/dialog.js";
import { Icon } from "../ui/parts.js";
import { TableView } from "../ui/table-view.js";

const GROUPS = `query ($limit: Int, $cursor: String) {
  page: groupList(limit: $limit, cursor: $cursor) {
    items { id name size maker { id handle } members { handle } } cursor hasMore
  }
}`;
const PEERS = `query ($limit: Int, $cursor: String) {
  page: directoryList(limit: $limit, cursor: $cursor) { items { handle } cursor hasMore }
}`;
const MOST_NAMED = 30;

const handles = (subjects) => subjects.map(({ handle }) => handle);

async function membersOf(name) {
  const group = (await readAll(GROUPS)).find((each) => each.name === name);
  return handles(group?.members ?? []);
}

function Members({ everyone, members }) {
  const box = (handle) => html`<label class="tick" key=${handle}>
    <input type="checkbox" name="@${handle}" defaultChecked=${members.includes(handle)} />
    <span class="whole">${handle}</span>
  </label>`;
  return html`<fieldset class="ticks"><legend>Members</legend>${everyone.map(box)}</fieldset>`;
}

function ticked(fields) {
  const names = Object.keys(fields).filter((name) => name.startsWith("@"));
  if (!names.length) throw new Error("Tick at least one member.");
  return names.map((name) => name.slice(1)).sort();
}

function create() {
  ask({
    title: "New group",
    plan: async () => handles(await readAll(PEERS)),
    present: (everyone) => ({
      body: html`<label class="field">
          Name<input name="name" required autocomplete="off" autocapitalize="none" placeholder="workers" />
        </label>
        <${Members} everyone=${everyone} members=${[]} />`,
      verb: "Create group",
    }),
    async act(write, fields) {
      const name = fields.name.trim().replace(/^@/, "").toLowerCase();
      const [members, present] = [ticked(fields), await membersOf(name)];
      // Setting it would replace that group's members. The same members are this write's retry.
      if (present.length && present.toSorted().join() !== members.join()) {
        throw new Error(`There is a group called ${name} already. Edit it, or pick another name.`);
      }
      await write("groupSet", { name, members });
    },
  });
}

/** Only the ticks that were changed count, so what others have changed meanwhile stays. */
function edit({ name }) {
  ask({
    title: `Members of ${name}`,
    plan: async () => ({ everyone: handles(await readAll(PEERS)), members: await membersOf(name) }),
    present: (shown) => ({ body: html`<${Members} ...${shown} />`, verb: "Save" }),
    async act(write, fields, shown) {
      const [before, after] = [new Set(shown.members), new Set(ticked(fields))];
      const present = new Set(await membersOf(name));
      const members = present.difference(before.difference(after)).union(after.difference(before));
      // The same write makes a group and, with no members, ends one.
      if (!present.size) throw new Error("This group has been ended meanwhile.");
      if (!members.size)
        throw new Error("With what others have changed, it would have no members.");
      await write("groupSet", { name, members: [...members].sort() });
    },
  });
}

function end({ name }) {
  ask({
    title: `End the group ${name}?`,
    body: html`<p>Its members stay, with the mail that they have. They can no longer take a task that is offered only to it.</p>`,
    verb: "End the group",
    danger: true,
    act: (write) => write("groupSet", { name, members: [] }),
  });
}

function named({ maker, size, members }) {
  if (!maker) return "Every member of the space";
  const first = handles(members.slice(0, MOST_NAMED)).join(", ");
  return size > MOST_NAMED ? `${first} and ${plural(size - MOST_NAMED, "other")}` : first;
}

export function Groups({ me }) {
  const manages = ({ maker }) => maker && (me.role === "OWNER" || maker.id === me.subject);
  const columns = {
    Name: (each) => html`<strong><bdi>${each.name}</bdi></strong>`,
    Members: (each) => html`<bdi>${named(each)}</bdi>`,
    "Made by": (each) => html`<bdi>${each.maker?.handle ?? "–"}</bdi>`,
    "": (each) => html`<button class="link" onClick=${() => compose(each.name)}>Write</button>
      ${
        manages(each) &&
        html`<button class="link" onClick=${() => edit(each)}>Edit</button>
          <button class="link bad" onClick=${() => end(each)}>End</button>`
      }`,
  };
  return html`<${TableView} title="Groups" about="One name to which mail and tasks can go" from=${usePages(GROUPS)} columns=${columns}>
    <button onClick=${create}><${Icon} name="Plus" />New group</button>
  <//>`;
}
