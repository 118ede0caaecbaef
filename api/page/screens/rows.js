// The rows that go with a model.

import { Action, Alert, Several } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { Card } from "../parts/layout.js";
import { TableChooser, useDescribed } from "../parts/tables.js";
import { html, useState } from "../parts/ui.js";
import { count } from "../parts/words.js";
import { call } from "../service/http.js";
import { remember } from "../service/memory.js";
import { storeModel } from "../service/models.js";

// Predicting shows now, and not at the first question, whether the rows suit the model.
export function useRows(model, chosen) {
  const described = useDescribed(chosen), rows = described.value;
  const tried = useLoaded(async () => rows && call("predict", { model: model.text, data: rows.data }), [rows]);
  const error = described.error ?? tried.error, busy = Boolean(chosen) && !error && !tried.value;
  return { described: rows, table: tried.value ? rows : undefined, error, busy };
}

export function Rows({ model, state: { described, error }, value, onChange }) {
  const isUnnamed = error?.status === 422 && described && model.file.features.every(({ name }, at) => name === `x${at}`)
    && !described.columns.some(({ name }) => name === "x0");
  return html`
    <${Card} title="Its rows, if you have them">
      <p class="muted">With rows like those that it meets, answers are about realistic values, and not about every possible number.</p>
      <${TableChooser} label="Choose its rows" value=${value} onChange=${onChange} />
      ${described && html`<p role="status"><strong>${described.name}</strong>: ${count(described.rows, "row")}, ${count(described.columns.length, "column")}</p>`}
      ${isUnnamed ? html`<${Naming} key=${described.name} model=${model} rows=${value} columns=${described.columns.map(({ name }) => name)} />` : html`<${Alert} error=${error} />`}
      ${(described || error) && html`<button type="button" onClick=${() => onChange(undefined)}>Remove these rows</button>`}
    <//>`;
}

// Only the user knows which columns an array had, so nothing is paired until they say so.
function Naming({ model, rows, columns }) {
  const { length } = model.file.features, [extra, setExtra] = useState(columns.slice(length));
  const names = columns.filter((name) => !extra.includes(name));
  async function rename() {
    if (names.length !== length) throw new Error(`The model has ${count(length, "feature")}, and ${count(names.length, "column is", "columns are")} left.`);
    const { id } = await storeModel(model.name, model.text, names);
    await remember(id, { draft: { rows } });
    location.hash = `#/models/${id}`;
  }
  return html`
    <p class="notice">This model was trained without names, so it knows its ${count(length, "feature")} only by their order. It can take the names of this table's columns.</p>
    <${Several} label="Columns that it was not trained on" names=${columns} value=${extra} onChange=${setExtra}
      hint=${names.slice(0, length).map((name, at) => `x${at} is ${name}`).join(", ")} />
    <${Action} action=${rename}>Give it these names<//>`;
}
