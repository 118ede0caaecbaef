// The row to explain, typed or taken from the table.

import { Alert, Form, Select, Several, Whole } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { html } from "../parts/ui.js";
import { listed } from "../parts/words.js";
import { call } from "../service/http.js";
import { testCounts } from "../trees/nodes.js";
import { RowFields, rowFrom } from "../trees/row.js";
import { MoreOptions, domainOptions } from "./domain.js";

const NORMS = [["l1", "The least change in all"], ["l0", "The fewest features changed"], ["linf", "The smallest largest change"]];
const MOST_NAMED = 5;

export const NeedsLabels = () => html`<p>This needs a model that gives labels, and this one gives numbers. A claim can bound them.</p>`;

// The fields show the numbered row until one of them is changed. They are then `typed`.
export function Explain({ model, table, draft, ask }) {
  const { file } = model, { values, bind } = draft, { typed } = values, position = Number(values.position || 1);
  async function rowOfTheTable() {
    if (!Number.isInteger(position) || position < 1 || position > table.rows) throw new Error(`The table has the rows 1 to ${table.rows}.`);
    const { columns, head } = await call("describe", { data: table.data, model: model.text, skip: position - 1, head: 1 });
    return new Map(columns.map(({ name }, at) => [name, head[0][at] ?? undefined]));
  }
  const taken = useLoaded(async () => table && rowOfTheTable(), [table, position]);
  if (file.task === "regression") return html`<${NeedsLabels} />`;

  async function explain() {
    if (!typed && !table) throw new Error("Type the values of the row first.");
    const entries = typed ?? (await rowOfTheTable()), tested = testCounts(file);
    const { row, lacking } = rowFrom(file.features.filter(({ name }) => tested.has(name) || entries.has(name)), entries);
    if (lacking.length) throw new Error(`Give a value for ${listed(lacking.slice(0, MOST_NAMED))}${lacking.length > MOST_NAMED ? ", among others" : ""}.`);
    const name = typed ? "the row that was typed" : `row ${position} of ${table.name}`;
    const fields = { model: model.text, data: table?.data, row, norm: values.norm, fixed: values.fixed, ...domainOptions(values) };
    return ask("explain", fields, `Explain ${name}, by ${model.name}`, { row: name });
  }
  return html`
    <${Form} action=${explain} button="Explain this row" more=${html`<${MoreOptions} draft=${draft} />`}>
      ${table && html`
        <div class="fields">
          <${Whole} label=${`Row of ${table.name}`} max=${table.rows} placeholder=${typed ? "None" : "1"} value=${typed ? "" : values.position}
            onChange=${(given) => draft.change({ position: given, typed: undefined })} hint="Its values are filled in below, where you can change them." />
        </div>
        <${Alert} error=${!typed && taken.error} />`}
      <${RowFields} features=${file.features} value=${typed ?? taken.value ?? new Map()} onChange=${(given) => draft.change({ typed: given })} />
      <div class="fields">
        <${Select} label="The nearest change is" options=${NORMS} ...${bind("norm")} hint="Each change is measured against that feature's range." />
        <${Several} label="These cannot change" names=${file.features.map(({ name }) => name)} ...${bind("fixed")} hint="Such as age, or anything else that nobody can alter." />
      </div>
    <//>`;
}
