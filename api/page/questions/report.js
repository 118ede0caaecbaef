// The report on a model, with every claim that was put to it.

import { Badge } from "../answers/statement.js";
import { Check, Form, Loading, Select, named } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { html } from "../parts/ui.js";
import { saveReport } from "../service/files.js";
import { claimsAbout } from "../service/models.js";
import { testCounts } from "../trees/nodes.js";

export function Report({ model, table, draft }) {
  const claims = useLoaded(() => claimsAbout(model.id), []), { values, bind } = draft, tested = testCounts(model.file);
  const target = table && values.target, none = [undefined, "No column"], role = target && values.isUnseen ? "held_out" : "data";
  // The claims are read again, since one may have ended, or been put by someone else, meanwhile.
  const report = async () => saveReport({
    model: model.text, [role]: table?.data, target, group: target && values.group, names: { model: model.name, [role]: table?.name },
    results: await claimsAbout(model.id),
  });
  const entry = ({ id, state, statement }) => html`
    <li>
      <div>
        ${state === "deleted" ? statement.headline : html`<a href=${`#/jobs/${id}`}>${statement.headline}</a>`}
        <small>${(statement.conditions.length ? statement.conditions : statement.details).join(" ")}</small>
      </div>
      <${Badge} statement=${statement} />
    </li>`;
  const untested = table?.columns.map(({ name }) => name).filter((name) => !tested.has(name));
  return html`
    <${Form} action=${report} button="Save the report">
      <p class="muted">One file that says what the model is, how it does on its rows, and what became of every claim that was put to it.</p>
      <${Loading} state=${claims}>
        ${(all) => (all.length ? html`<ul class="jobs claims">${all.map(entry)}</ul>` : html`<p>No claim has been put to this model yet.</p>`)}
      <//>
      ${table && html`
        <div class="fields">
          <${Select} label="Column with the right answers" options=${[none, ...named(untested)]} ...${bind("target")} />
          ${target && html`<${Select} label="Also report on each group of" options=${[none, ...named(table.groups.filter((name) => name !== target))]} ...${bind("group")} />`}
          ${target && html`<${Check} label="The model has never seen these rows" ...${bind("isUnseen")} hint="The report then calls them held out." />`}
        </div>`}
    <//>`;
}
