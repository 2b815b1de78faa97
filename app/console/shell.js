// What surrounds every view: navigation, shortcuts, dialogs, and who is signed in.
import { html, useEffect, useState } from "./vendor/preact.js";
import { mutate, query } from "./lib/api.js";
import { freshId } from "./lib/digest.js";
import { draftNames, useDraftNames } from "./lib/drafts.js";
import { plural } from "./lib/format.js";
import { useSignal } from "./lib/hooks.js";
import { listenForKeys } from "./lib/keys.js";
import { connected, followSpace } from "./lib/live.js";
import { readNeeds } from "./lib/needs.js";
import { useNotifications } from "./lib/notifications.js";
import { useLoaded, usePages } from "./lib/reads.js";
import { go, href, route } from "./lib/route.js";
import { endSession } from "./lib/session.js";
import { shelf } from "./lib/shelf.js";
import { nextTheme, theme } from "./lib/theme.js";
import { compose } from "./ui/composer.js";
import { Remark, ask, overlay, tell } from "./ui/dialog.js";
import { chooseReach } from "./ui/observing.js";
import { Avatar, Empty, Failure, Icon, IconButton } from "./ui/parts.js";
import { VIEWS } from "./views.js";

const KEYED = VIEWS.filter(({ key }) => key);
const REACHES = {
  NOTHING: "Not observing",
  MAIL: "Observing mail",
  MAIL_AND_MEMORY: "Observing all",
};

const PEERS = `query ($limit: Int, $cursor: String) {
  page: directoryList(limit: $limit, cursor: $cursor) {
    items { id handle role status wroteAt paused } cursor hasMore
  }
}`;

async function whoAmI() {
  const [{ me }, observers] = await Promise.all([
    query("{ me: identityWhoami { subject handle space role credentialId expiresAt pending } }"),
    query("{ observeList(limit: 200) { items { reach subject { id } } } }").then(
      (data) => new Map(data.observeList.items.map((each) => [each.subject.id, each.reach])),
      (error) => (error.code === "CREDENTIAL_CEILING" ? new Map() : Promise.reject(error)),
    ),
  ]);
  shelf.open(me.subject);
  return { ...me, observers, reach: observers.get(me.subject) ?? "NOTHING" };
}

function showShortcuts() {
  const keys = [
    ...KEYED.map(({ key, title }) => [key, title]),
    ["c", "Write a message"],
    ["r", "Reply"],
    ["j k", "Next and previous row"],
    ["Esc", "Leave a field or a dialog"],
  ];
  const line = ([key, meaning]) =>
    html`<dt>${key.split(" ").map((part) => html`<kbd>${part}</kbd>`)}</dt><dd>${meaning}</dd>`;
  tell("Keyboard", html`<dl class="shortcuts">${keys.map(line)}</dl>`);
}

const SHORTCUTS = {
  ...Object.fromEntries(KEYED.map(({ key, name }) => [key, () => go(name)])),
  "/": () =>
    route.value.view === "search" ? document.querySelector("main input").select() : go("search"),
  "?": showShortcuts,
  c: () => compose(),
  r: () => document.querySelector("main .composer textarea")?.focus(),
};

async function revokeSession(me) {
  shelf.clear();
  try {
    await mutate("identityRevoke", { credentialId: me.credentialId }, "replayed", freshId());
    endSession();
  } catch (error) {
    ask({
      title: "The session could not be revoked",
      body: html`<${Failure} error=${error} />
        <p>It still works until it expires, or until <code>msg credential revoke ${me.credentialId}</code>.</p>`,
      verb: "Forget it in this browser",
      act: () => endSession(),
    });
  }
}

function signOut(me) {
  const count = draftNames().length;
  if (!count) return revokeSession(me);
  ask({
    title: "Sign out?",
    body: html`<p>This deletes ${plural(count, "unsent draft")} from this browser.</p>`,
    verb: "Delete and sign out",
    danger: true,
    act: () => revokeSession(me),
  });
}

function Links({ me, current, needed }) {
  const counts = { home: needed, mail: me.pending };
  const views = VIEWS.filter(({ forOwners }) => !forOwners || me.role === "OWNER");
  const link = (
    view,
  ) => html`<a href=${href(view.name)} aria-current=${view === current ? "page" : null}>
    <${Icon} name=${view.icon} />${view.title}
    ${Boolean(counts[view.name]) && html`<span class="count ${view.name === "home" ? "" : "plain"}">${counts[view.name]}</span>`}
  </a>`;
  return html`<nav aria-label="Views">
    ${views.filter(({ folded }) => !folded).map(link)}
    <details open=${current?.folded}>
      <summary onClick=${(event) => event.stopPropagation()}><${Icon} name="ChevronRight" />More</summary>
      ${views.filter(({ folded }) => folded).map(link)}
    </details>
  </nav>`;
}

function Navigation({ me, current, needed }) {
  const [open, setOpen] = useState(false);
  const live = useSignal(connected);
  const drafted = useDraftNames("new.").includes("");
  return html`<aside class="side ${open ? "open" : ""}">
    <div class="brand">
      <img src="icon.svg" alt="" />
      <strong>Restante</strong><span class="muted clip">/${me.space}</span>
      <span class="pulse ${live ? "" : "off"}" role="status">${live ? "Live" : "Offline"}</span>
      ${needed && html`<a class="count" href=${href("home")} aria-label="${needed} waiting for you">${needed}</a>`}
      <${IconButton} icon="Menu" label="Menu" aria-expanded=${open} onClick=${() => setOpen(!open)} />
    </div>
    <div class="menu" onClick=${() => setOpen(false)}>
      <button class="write" onClick=${() => compose()}>
        <${Icon} name="SquarePen" />${drafted ? "Continue draft" : "New message"}<kbd aria-hidden="true">c</kbd>
      </button>
      <${Links} me=${me} current=${current} needed=${needed} />
      ${
        me.role === "OWNER" &&
        html`<button class="reach ${me.reach === "NOTHING" ? "" : "on"}" onClick=${() => chooseReach(me)}>
        <${Icon} name=${me.reach === "NOTHING" ? "EyeOff" : "Eye"} />${REACHES[me.reach]}
      </button>`
      }
      <footer>
        <${Avatar} handle=${me.handle} />
        <a class="clip" href=${href("sign-in")} title="${me.handle}. Sign in as someone else">${me.handle}</a>
        <${IconButton} icon="Keyboard" label="Keyboard shortcuts" onClick=${showShortcuts} />
        <${IconButton} icon="SunMoon" label="Theme: ${useSignal(theme)}" onClick=${nextTheme} />
        <${IconButton} icon="LogOut" label="Sign out" onClick=${() => signOut(me)} />
      </footer>
    </div>
  </aside>`;
}

export function Shell() {
  const { view, params } = useSignal(route);
  const dialog = useSignal(overlay);
  const identity = useLoaded("me", whoAmI);
  const peers = usePages(PEERS, {}, { limit: 200 });
  const me = identity.data;
  const needs = useLoaded(`needs ${me?.role}`, () => me && readNeeds(me), { evenHidden: true });
  const needed = needs.data?.items.length
    ? `${needs.data.items.length}${needs.data.more ? "+" : ""}`
    : "";
  const current = VIEWS.find(({ name }) => name === view);

  useNotifications(needs.data?.items);
  useEffect(followSpace, []);
  useEffect(() => listenForKeys(SHORTCUTS), []);
  useEffect(() => {
    document.title = `${needed && `(${needed}) `}${current?.title ?? ""} · Restante`;
  }, [current, needed]);

  if (!me) {
    return html`${
      identity.error &&
      html`<main class="gate">
      <${Failure} error=${identity.error} retry=${identity.reload} />
      <button onClick=${() => endSession()}>Sign in with another code</button>
    </main>`
    }`;
  }
  return html`<div class="shell">
    <button class="skip" onClick=${() => document.querySelector("main").focus()}>Skip to content</button>
    <${Navigation} me=${me} current=${current} needed=${needed} />
    <main tabindex="-1">
      ${
        current
          ? html`<${current.View} key=${me.reach} me=${me} peers=${peers} needs=${needs} params=${params} />`
          : html`<${Empty} title="There is no such view" />`
      }
    </main>
    <datalist id="handles">${peers.items.map(({ handle }) => html`<option value=${handle} />`)}</datalist>
    ${dialog}
    <${Remark} />
  </div>`;
}
