// The library's statements and charts. They are shown as they come: nothing here words or rounds.

import { Notes } from "../parts/controls.js";
import { Card, Fold, Grid, breakable } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { saveRows } from "../service/files.js";

export const Badge = ({ statement }) => html`<span class=${`badge ${statement.verdict}`}>${statement.label}</span>`;

// Its conditions stand right under its headline, and are never folded away.
export function Verdict({ statement, name = "Answer", children }) {
  const { verdict, headline, details, conditions, notes, values: [first, ...others] } = statement;
  return html`
    <section class=${`card verdict ${verdict}`} aria-label=${name}>
      <${Badge} statement=${statement} />
      <h2>${headline}</h2>
      ${details.length > 0 && html`<p>${details.join(" ")}</p>`}
      <${Notes} kind="notes conditions" notes=${conditions} />
      ${first && html`<${Values} values=${first} />`}
      ${others.map((values) => html`<${Fold} title=${values.title}><${Values} values=${values} /><//>`)}
      ${children}
      <${Notes} kind="remarks" notes=${notes} />
    </section>`;
}

// A second line in a cell is an aside, such as an interval.
export function Values({ values: { title, head, rows }, name = title, kind = "points" }) {
  const cell = (text) => {
    const [main, aside] = text.split("\n");
    return html`${breakable(main)} ${aside && html`<small>${aside}</small>`}`;
  };
  return html`<${Grid} name=${name} kind=${kind} head=${head} rows=${rows.map((row) => row.map(cell))} />`;
}

export const Charts = ({ charts }) => charts.length > 0 && html`
  <div class="charts">
    ${charts.map(({ title, caption, description, svg }) => html`
      <${Card} title=${title}>
        <img alt=${description} src=${`data:image/svg+xml,${encodeURIComponent(svg)}`} />
        <small>${caption}</small>
      <//>`)}
  </div>`;

// A row for each of the `points`, under the statement's own headings, so that the file can be scored.
export function SavePoints({ statement: { values: [{ head, rows }] }, points, hasOutputs = true }) {
  const names = Object.keys(points[0]), said = (at) => (hasOutputs ? [rows.at(-1)[at]] : []);
  const saveThem = () => saveRows("values.csv", [
    ["Which", ...said(0), ...names],
    ...points.map((point, at) => [head[at + 1], ...said(at + 1), ...names.map((name) => point[name])]),
  ]);
  return html`<button type="button" class="link" onClick=${saveThem}>Save these values</button>`;
}
