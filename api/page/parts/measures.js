// How well a model predicts some rows, as a table.

import { armText, hasProbabilities, positiveOf } from "../trees/purpose.js";
import { Grid } from "./layout.js";
import { html } from "./ui.js";
import { number, percent, plain } from "./words.js";

const fixed = (value) => value.toFixed(3);
const MEASURES = {
  value: ["Mean outcome", "Estimated, if the arms were given in this way", number],
  accuracy: ["Accuracy", "Share of rows predicted rightly", percent],
  auc: ["AUC", "How well it ranks rows: 0.5 is chance", fixed],
  brier: ["Brier score", "Error of its probabilities: lower is better", fixed],
  concordance: ["Concordance", "How well it ranks durations: 0.5 is chance", fixed],
  deviance: ["Mean deviance", "Lower is better", number],
  r2: ["R²", "Share of the variance explained", fixed],
  mae: ["Mean error", "In the target's units: lower is better", number],
};

const ratesOf = (label) => ({
  sensitivity: ["Sensitivity", `Of the rows that have ${label}, the share that gets it`, percent],
  specificity: ["Specificity", `Of the other rows, the share that does not get ${label}`, percent],
  precision: ["Precision", `Of the rows that get ${label}, the share that has it`, percent],
  share: ["Share picked", `Of all rows, the share that gets ${label}`, percent],
});

const isAboutRates = ({ rules = {} }) => Boolean(rules.at_least || rules.at_most || rules.shape === "checklist");
export const forEverybody = (always = {}) => Object.entries(always).map(([arm, value]) => [`${armText(arm)} for everybody`, { value }]);

// `columns` are [heading, measures]. The first says which measures there are. `file` is the model's.
export function Measures({ columns, file }) {
  const rates = file.labels && (isAboutRates(file) || columns[0][1].value != null) ? ratesOf(plain(positiveOf(file))) : {};
  const shown = { value: MEASURES.value, ...rates, ...MEASURES };
  if (!hasProbabilities(file)) delete shown.brier;
  const cell = (measures, name, write) => {
    const interval = measures.intervals?.[name];
    if (measures[name] == null) return "–";
    return html`${write(measures[name])} ${interval && html`<small>${interval.map((end) => write(end)).join(" to ")}</small>`}`;
  };
  const rows = Object.entries(shown).filter(([name]) => columns[0][1][name] != null).map(([name, [title, meaning, write]]) =>
    [html`${title} <small>${meaning}</small>`, ...columns.map(([, measures]) => cell(measures, name, write))]);
  return html`<${Grid} name="Measures" kind="measures" head=${["", ...columns.map(([heading]) => heading)]} rows=${rows} />`;
}
