// Points of a model's domain, as a table.

import { Fold, Grid, breakable } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { distinctly } from "../parts/words.js";
import { saveRows } from "../service/files.js";

const FEW_FEATURES = 6;

// `points` are [heading, point]. The features `leading`, or else the first few, are shown.
export function Points({ points, leading = [], outputs }) {
  const row = (name) => {
    const values = points.map(([, point]) => point[name]), write = distinctly(values);
    return [breakable(name), ...values.map((value) => html`<span title=${String(value)}>${write(value)}</span>`)];
  };
  const head = ["Feature", ...points.map(([heading]) => heading)];
  const names = Object.keys(points[0][1]), first = leading.length ? leading : names.slice(0, FEW_FEATURES);
  const rows = first.map(row), others = names.filter((name) => !first.includes(name));
  if (outputs) rows.push(["The model says", ...outputs.map((words) => html`<strong>${words}</strong>`)]);
  return html`
    ${rows.length > 0 && html`<${Grid} name="Values" kind="points" head=${head} rows=${rows} />`}
    ${others.length > 0 && html`
      <${Fold} title=${`The other features (${others.length})`}>
        <${Grid} name="Other values" kind="points" head=${head} rows=${others.map(row)} />
      <//>`}
    <div class="actions"><${SavePoints} points=${points} /></div>`;
}

export const changed = (point, other) => Object.keys(point).filter((name) => point[name] !== other[name]);

// Rounded values may fall on the other side of a threshold, so the exact ones can be had.
function SavePoints({ points }) {
  const names = Object.keys(points[0][1]);
  const saveThem = () => saveRows("points.csv", [names, ...points.map(([, point]) => names.map((name) => point[name]))]);
  return html`<button type="button" class="link" onClick=${saveThem}>Save the exact values</button>`;
}
