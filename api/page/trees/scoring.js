// New rows: their predictions, to see and to save, and the measures if their answers are known.

import { Action, Alert, Loading, Notes, Select, named } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { Grid } from "../parts/layout.js";
import { Measures, forEverybody } from "../parts/measures.js";
import { TableChooser } from "../parts/tables.js";
import { html, useState } from "../parts/ui.js";
import { count, outcome, percent, sentence } from "../parts/words.js";
import { saveExtended } from "../service/files.js";
import { call } from "../service/http.js";
import { testCounts } from "./nodes.js";
import { WEIGHTED, hasProbabilities, outputName, outputWords, purposeOf } from "./purpose.js";

const SHOWN_ROWS = 5, SHOWN_LABELS = 4;

async function score(model, file, { data }) {
  const [said, { columns }] = await Promise.all([call("predict", { model, data }), call("describe", { data, head: 0 })]);
  // Some models keep scores that are no probabilities. Their labels are worth having all the same.
  const withoutShares = (error) => (error.status === 422 ? null : Promise.reject(error));
  const shares = file.task === "regression" || purposeOf(file).treatment ? null : await call("predict", { model, data, returns: "probability" }).catch(withoutShares);
  return { said, shares, columns: columns.map(({ name }) => name) };
}

// The `value` is the chosen table, which is scored again whenever the model changes.
// `own` is a table that is uploaded already.
export function Scoring({ model, file, target, outcomes, own, value: table, onChange }) {
  const state = useLoaded(() => table && score(model, file, table), [model, table]);
  return html`
    <p class="muted">A table with the columns that the model tests. If it has the right answers too, they are compared.</p>
    <${TableChooser} label="Choose rows to score" value=${table} onChange=${onChange} />
    ${own && html`<button type="button" onClick=${() => onChange(own)}>Score ${own.name}</button>`}
    ${table && html`
      <${Loading} state=${state} saying="Scoring…">
        ${(scored) => html`
          <${Predictions} ...${scored} table=${table} file=${file} outcomes=${outcomes} />
          <${Evaluation} model=${model} file=${file} table=${{ ...table, columns: scored.columns }} target=${target} />`}
      <//>`}`;
}

function Predictions({ table, said: { predictions, warnings = [] }, shares, file, outcomes = {} }) {
  const headings = (shares?.labels ?? []).map((label) => `${hasProbabilities(file) ? "probability" : "score"} of ${outcome(label, outcomes)}`);
  const saveAll = () => saveExtended(table, "scored", [
    [outputName(file) ? `predicted ${outputName(file)}` : "prediction", predictions.map((label) => (Object.hasOwn(outcomes, String(label)) ? outcome(label, outcomes) : label))],
    ...headings.map((heading, at) => [heading, shares.predictions.map((row) => row[at])]),
  ]);
  const shown = predictions.slice(0, SHOWN_ROWS).map((label, at) =>
    [at + 1, outputWords(file, label, outcomes), ...(shares?.predictions[at] ?? []).slice(0, SHOWN_LABELS).map(percent)]);
  return html`
    <h3>${count(predictions.length, "row")} of ${table.name}</h3>
    <${Notes} kind="warnings" notes=${[...warnings.map(sentence), ...(purposeOf(file).is_weighted_by_class ? [WEIGHTED] : [])]} />
    <${Grid} name="First predictions" head=${["Row", "Prediction", ...headings.slice(0, SHOWN_LABELS)]} rows=${shown} />
    <div class="actions"><${Action} class="main" action=${saveAll}>Save the scored rows<//></div>`;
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
