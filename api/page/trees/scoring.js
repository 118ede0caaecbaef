// New rows: their predictions, to see and to save, and the measures if their answers are known.

import { Action, Alert, Notes, Select, named } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { Grid } from "../parts/layout.js";
import { Measures, forEverybody } from "../parts/measures.js";
import { Picker } from "../parts/picker.js";
import { html, useState } from "../parts/ui.js";
import { count, percent, plain, sentence } from "../parts/words.js";
import { saveRows } from "../service/files.js";
import { call, upload } from "../service/http.js";
import { testCounts } from "./nodes.js";
import { hasProbabilities, outputWords, purposeOf } from "./purpose.js";

const SHOWN_ROWS = 5, SHOWN_LABELS = 4, EVERY_ROW = 2 ** 31 - 1;

async function score(model, file, data) {
  const [said, table] = await Promise.all([call("predict", { model, data }), call("describe", { data, head: EVERY_ROW })]);
  // Some models keep scores that are no probabilities. Their labels are worth having all the same.
  const withoutShares = (error) => (error.status === 422 ? null : Promise.reject(error));
  const shares = file.task === "regression" || purposeOf(file).treatment ? null : await call("predict", { model, data, returns: "probability" }).catch(withoutShares);
  return { said, shares, columns: table.columns.map(({ name }) => name), rows: table.head };
}

// `onRows` is told of the table, or of null when it is replaced, and whether it has the `target`.
// `own` is a table that is uploaded already.
export function Scoring({ model, file, target, own, onRows }) {
  const [scored, setScored] = useState();
  async function use(name, uploading) {
    setScored();
    onRows?.(null);
    const data = await uploading, found = await score(model, file, data);
    setScored({ name, data, ...found });
    onRows?.({ name, data, hasTarget: found.columns.includes(target) });
  }
  return html`
    <p class="muted">A table with the columns that the model tests. If it has the right answers too, they are compared.</p>
    <${Picker} kind="table" label="Choose rows to score" onGiven=${(name, ...file) => use(name, upload(...file))} />
    ${own && html`<div class="actions"><${Action} action=${() => use(own.name, own.data)}>Score ${own.name}<//></div>`}
    ${scored && html`
      <${Predictions} ...${scored} file=${file} />
      <${Evaluation} model=${model} file=${file} table=${scored} target=${target} />`}`;
}

function Predictions({ name, said, shares, columns, rows, file }) {
  const labels = shares?.labels ?? [], headings = labels.map((label) => `${hasProbabilities(file) ? "probability" : "score"} of ${plain(label)}`);
  const saveAll = () => saveRows(`${name.replace(/\.\w+$/, "")}-scored.csv`, [
    [...columns, "prediction", ...headings],
    ...rows.map((row, at) => [...row, said.predictions[at], ...(shares?.predictions[at] ?? [])]),
  ]);
  const shown = said.predictions.slice(0, SHOWN_ROWS).map((label, at) =>
    [at + 1, outputWords(file, label), ...(shares?.predictions[at] ?? []).slice(0, SHOWN_LABELS).map(percent)]);
  return html`
    <h3>${count(rows.length, "row")} of ${name}</h3>
    <${Notes} kind="warnings" notes=${said.warnings?.map(sentence)} />
    <${Grid} name="First predictions" head=${["Row", "Prediction", ...headings.slice(0, SHOWN_LABELS)]} rows=${shown} />
    <div class="actions"><button type="button" class="main" onClick=${saveAll}>Save the scored rows</button></div>`;
}

function Evaluation({ model, file, table, target: known }) {
  const tested = testCounts(file), others = table.columns.filter((name) => !tested.has(name));
  const [target, setTarget] = useState(others.includes(known) ? known : undefined);
  const { value, error } = useLoaded(async () => target && call("evaluate", { model, data: table.data, target }), [target]);
  return others.length > 0 && html`
    <div class="fields">
      <${Select} label="Column with the right answers" options=${[[undefined, "None"], ...named(others)]} value=${target} onChange=${setTarget} />
    </div>
    <${Alert} error=${error} />
    ${value && html`
      <${Measures} file=${file} columns=${[[`On ${count(value.rows, "row")}`, value], ...forEverybody(value.always)]} />
      <small>The ranges are 95% intervals. They hold only if the model has not seen these rows. ${value.assumes}</small>`}`;
}
