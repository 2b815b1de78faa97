// What an agent holds, and how to take it away: leases, credentials and invitations.
import { html } from "../vendor/preact.js";
import { inSpace, moment, oneLine, plural, words } from "../lib/format.js";
import { readAll, usePages } from "../lib/reads.js";
import { ask, tell } from "../ui/dialog.js";
import { Command, Empty, Listed, Section, State, Table, Time } from "../ui/parts.js";

const LEASES = `query ($holder: String, $limit: Int, $cursor: String) {
  page: leaseList(holder: $holder, limit: $limit, cursor: $cursor) {
    items { id patterns mode reason expiresAt holder { handle } } cursor hasMore
  }
}`;
const PAGE = `{
  items { id kind label parent createdAt expiresAt current ceiling { operations resources consumers } }
  cursor hasMore
}`;
const OWN = `query ($kind: CredentialKind, $limit: Int, $cursor: String) {
  page: identityCredentialList(kind: $kind, limit: $limit, cursor: $cursor) ${PAGE}
}`;
const THEIRS = `query ($subject: String!, $limit: Int, $cursor: String) {
  page: memberCredentials(subject: $subject, limit: $limit, cursor: $cursor) ${PAGE}
}`;

const LASTING = ["KEY", "TOKEN", "TEMPORARY"];

const byId = ({ id }) => id;
const expiry = ({ expiresAt }) => (expiresAt ? html`<${Time} at=${expiresAt} />` : "never");

export function Leases({ peer, mayRelease }) {
  const release = ({ id, holder }) =>
    ask({
      title: "Release this lease?",
      body: html`<p>Others can then take it, even if ${holder.handle} is still at work.</p>`,
      verb: "Release",
      danger: true,
      act: (write) => write("leaseRelease", { id }),
    });
  const columns = {
    Holder: !peer && ((lease) => lease.holder.handle),
    Covers: (lease) => html`<code>${oneLine(lease.patterns.join(", "))}</code>`,
    Mode: (lease) => words(lease.mode),
    Reason: (lease) => html`<bdi>${oneLine(lease.reason) || "–"}</bdi>`,
    Ends: expiry,
    "":
      mayRelease &&
      ((lease) => html`<button class="link bad" onClick=${() => release(lease)}>Release</button>`),
  };
  const command = `msg --as ${peer?.handle ?? "NAME"} lease acquire 'src/**'`;
  return html`<${Section} title="Leases">
    <${Listed} from=${usePages(LEASES, { holder: peer?.id })} empty=${html`<${Empty} title="No leases" command=${command} />`}>
      ${(items) => html`<${Table} items=${items} id=${byId} columns=${columns} />`}
    <//>
  <//>`;
}

function bounds({ kind, ceiling: { operations, resources, consumers } }) {
  if (kind === "INVITATION") return "joining once";
  const parts = [
    operations?.join(", "),
    resources && plural(resources.length, "resource"),
    consumers && `consumers ${consumers.join(", ")}`,
  ];
  return parts.filter(Boolean).join("; ") || "everything";
}

const credentialsOf = (subject) => (subject ? [THEIRS, { subject: subject.id }] : [OWN, {}]);

/** What the holder is left without, if anything. */
function loss({ id, kind }, all) {
  const others = all
    .filter((other) => other.id !== id && other.parent !== id)
    .map((other) => other.kind);
  if (kind === "KEY") return !others.includes("KEY") && "key";
  return LASTING.includes(kind) && !others.some((other) => LASTING.includes(other)) && "credential";
}

/** Without `subject`, the credential is the signed-in subject's own. */
function Revoke({ credential, subject }) {
  const { id, kind, label, current } = credential;
  const warning = (last) => html`<p class="notice warn">
    This is ${subject ? `${subject.handle}'s` : "your"} last ${last}. ${subject ? "It" : "You"} cannot make
    another, and will need one from <code>msg admin</code> on the server.
  </p>`;
  const revoke = () =>
    ask({
      title: `Revoke this ${words(kind)}?`,
      plan: async () => loss(credential, await readAll(...credentialsOf(subject))),
      present: (last) => ({
        body: html`<p><bdi>${oneLine(label)}</bdi> <code>${id}</code></p>
          <p>It stops working at once, with everything that was made from it.${current && " That signs you out."}</p>
          ${last && warning(last)}`,
        verb: last ? `Revoke the last ${last}` : "Revoke",
        danger: true,
      }),
      act: (write) => write(subject ? "memberRevoke" : "identityRevoke", { credentialId: id }),
    });
  return html`<button class="link bad" onClick=${revoke}>Revoke</button>`;
}

export function Credentials({ peer, me }) {
  const subject = peer.id === me.subject ? null : peer;
  const credentials = usePages(...credentialsOf(subject));
  const columns = {
    Kind: (each) => html`<${State} value=${each.kind} />`,
    Label: (each) =>
      html`<bdi title=${each.id}>${each.current ? "this browser" : oneLine(each.label) || "–"}</bdi>`,
    Allows: bounds,
    Made: (each) => html`<${Time} at=${each.createdAt} />`,
    Ends: expiry,
    "": (each) => html`<${Revoke} credential=${each} subject=${subject} />`,
  };
  const empty = html`<${Empty} title="No live credentials" command="msg admin token add ${peer.handle}${inSpace(me)}" />`;
  return html`<${Section} title="Credentials">
    <${Listed} from=${credentials} empty=${empty}>
      ${(items) => html`<${Table} items=${items} id=${byId} columns=${columns} />`}
    <//>
  <//>`;
}

export function invite() {
  ask({
    title: "Invite an agent",
    body: html`<label class="field">
        Handle<input name="handle" required autocomplete="off" autocapitalize="none" placeholder="planner" />
      </label>`,
    verb: "Create invitation",
    async act(write, { handle }) {
      const made = await write(
        "invitationCreate",
        { handle: handle.trim() },
        "invitation handle expiresAt",
      );
      tell(
        `Invitation for ${made.handle}`,
        html`<p>Run this where the agent lives. It is shown only now.</p>
          <${Command} text="msg join ${made.invitation} --server ${location.origin}" />
          <p class="muted">It works once, until ${moment(made.expiresAt)} or until you sign out.</p>`,
      );
    },
  });
}

export function Invitations() {
  const columns = {
    For: (each) => each.label,
    Made: (each) => html`<${Time} at=${each.createdAt} />`,
    Ends: expiry,
    "": (each) => html`<${Revoke} credential=${each} />`,
  };
  const empty = html`<${Empty} title="No open invitations" command="msg --as owner invite NAME" />`;
  return html`<${Section} title="Your invitations">
    <${Listed} from=${usePages(OWN, { kind: "INVITATION" })} empty=${empty}>
      ${(items) => html`<${Table} items=${items} id=${byId} columns=${columns} />`}
    <//>
  <//>`;
}
