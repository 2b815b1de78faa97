import { html } from "../vendor/preact.js";
import { Body } from "./body.js";
import { Header, Listed, Table } from "./parts.js";

/** A view that is one table of the list `from`. Children go in its header. */
export function TableView({ title, about, from, columns, empty, children }) {
  return html`<div class="pane">
    <${Header} title=${title} about=${about}>${children}<//>
    <${Body} place=${title} class="sections">
      <div class="section">
        <${Listed} from=${from} empty=${empty}>
          ${(items) => html`<${Table} items=${items} id=${({ id }) => id} columns=${columns} />`}
        <//>
      </div>
    <//>
  </div>`;
}
