// One row: a field for each feature, and what a model makes of it.

import { Input, Select } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { breakable } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { percent, plain } from "../parts/words.js";
import { call } from "../service/http.js";
import { valuesOf } from "./nodes.js";
import { hasProbabilities, outputWords } from "./purpose.js";

// `value` maps a feature's name to its entry: the text of a field, or the value that is chosen.
export function RowFields({ features, value: entries, onChange }) {
  return html`
    <div class="fields row">
      ${features.map((feature) => {
        const { name, type, missing } = feature, values = valuesOf(feature);
        const shared = { label: breakable(name), value: entries.get(name), onChange: (entry) => onChange(new Map(entries).set(name, entry)) };
        if (!values) return html`<${Input} ...${shared} type=${type === "date" ? "date" : "number"} placeholder=${missing ? "missing" : ""} />`;
        return html`<${Select} ...${shared} options=${[[undefined, missing ? "missing" : ""], ...values.map((each) => [each, plain(each)])]} />`;
      })}
    </div>`;
}

// The row that the entries spell, and the features that still need one.
export function rowFrom(features, entries) {
  const valueOf = (feature) => {
    const entry = entries.get(feature.name);
    if (valuesOf(feature)) return entry ?? null;
    return entry === undefined || entry === "" ? null : feature.type === "date" ? entry : Number(entry);
  };
  const row = Object.fromEntries(features.map((feature) => [feature.name, valueOf(feature)]));
  return { row, lacking: features.filter(({ name, missing }) => row[name] === null && !missing).map(({ name }) => name) };
}

// The server is asked, so that a forest answers as a whole and in its own arithmetic.
export async function outputAt(model, file, row, outcomes) {
  const data = { columns: Object.keys(row), rows: [Object.values(row)] };
  const ask = (returns) => call("predict", { model, data, returns });
  const hasShares = file.task !== "regression" && hasProbabilities(file) && (file.trees || file.nodes.some((node) => node.counts));
  const [said, shares, leaf] = await Promise.all([ask("label"), hasShares && ask("probability"), file.nodes && ask("leaf")]);
  const [label] = said.predictions, share = shares && shares.predictions[0][shares.labels.indexOf(label)];
  return { words: outputWords(file, label, outcomes) + (shares ? `, with probability ${percent(share)}` : ""), leaf: leaf?.predictions[0] };
}

export function useOutput(file, features, entries) {
  const { row, lacking } = rowFrom(features, entries);
  return { lacking, ...useLoaded(async () => entries.size > 0 && !lacking.length && outputAt(file, file, row), [file, entries]) };
}
