// How well a model predicts, as a table.

import { Grid } from "./layout.js";
import { html } from "./ui.js";
import { number, percent } from "./words.js";

const fixed = (value) => value.toFixed(3);
const MEASURES = {
  accuracy: ["Accuracy", "Share of rows predicted rightly", percent],
  auc: ["AUC", "How well it ranks rows: 0.5 is chance", fixed],
  brier: ["Brier score", "Error of its probabilities: lower is better", fixed],
  r2: ["R²", "Share of the variance explained", fixed],
  mae: ["Mean error", "In the target's units: lower is better", number],
};

// `columns` are [heading, measures]. The first says which measures there are.
export function Measures({ columns }) {
  const cell = (measures, name, write) => {
    const interval = measures.intervals?.[name];
    if (measures[name] == null) return "–";
    return html`${write(measures[name])} ${interval && html`<small>${interval.map((end) => write(end)).join(" to ")}</small>`}`;
  };
  const rows = Object.entries(MEASURES).filter(([name]) => columns[0][1][name] != null).map(([name, [title, meaning, write]]) =>
    [html`${title} <small>${meaning}</small>`, ...columns.map(([, measures]) => cell(measures, name, write))]);
  return html`<${Grid} name="Measures" kind="measures" head=${["", ...columns.map(([heading]) => heading)]} rows=${rows} />`;
}
