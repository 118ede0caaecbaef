// The row to explain, typed or taken from the table.

import { Action, Form, Select, Several, Whole } from "../parts/controls.js";
import { html } from "../parts/ui.js";
import { listed } from "../parts/words.js";
import { call } from "../service/http.js";
import { RowFields, rowFrom } from "../trees/row.js";
import { MoreOptions, domainOptions } from "./domain.js";

const NORMS = [["l1", "The least change in all"], ["l0", "The fewest features changed"], ["linf", "The smallest largest change"]];
const MOST_NAMED = 5;

export function Explain({ model, table, draft, ask }) {
  const { file } = model, { values, bind } = draft, entries = values.entries ?? new Map();
  if (file.task === "regression") return html`<p>This needs a model that gives labels, and this one gives numbers. A claim can bound them.</p>`;

  async function takeRow() {
    const position = Number(values.position || 1);
    if (!Number.isInteger(position) || position < 1 || position > table.rows) throw new Error(`The table has the rows 1 to ${table.rows}.`);
    const { columns, head } = await call("describe", { data: table.data, model: model.text, skip: position - 1, head: 1 });
    draft.change({ entries: new Map(columns.map(({ name }, at) => [name, head[0][at] ?? undefined])) });
  }
  function explain() {
    const { row, lacking } = rowFrom(file.features, entries);
    if (lacking.length) throw new Error(`Give a value for ${listed(lacking.slice(0, MOST_NAMED))}${lacking.length > MOST_NAMED ? ", among others" : ""}.`);
    const fields = { model: model.text, data: table?.data, row, norm: values.norm, fixed: values.fixed, ...domainOptions(values) };
    return ask("explain", fields, `Explain a row of ${model.name}`);
  }
  return html`
    <${Form} action=${explain} button="Explain this row" more=${html`<${MoreOptions} draft=${draft} />`}>
      ${table && html`
        <div class="actions">
          <${Whole} label=${`Row of ${table.name}`} max=${table.rows} placeholder="1" ...${bind("position")} />
          <${Action} action=${takeRow}>Fill in from that row<//>
        </div>`}
      <${RowFields} features=${file.features} ...${bind("entries", entries)} />
      <div class="fields">
        <${Select} label="The nearest change is" options=${NORMS} ...${bind("norm")} hint="Each change is measured against that feature's range." />
        <${Several} label="These cannot change" names=${file.features.map(({ name }) => name)} ...${bind("fixed")} hint="Such as age, or anything else that nobody can alter." />
      </div>
    <//>`;
}
