// The questions that can be put to a model. A form gets the `model`, its `table`, the `draft` and `ask`.

import { html, useState } from "../parts/ui.js";
import { Scoring } from "../trees/scoring.js";
import { Compare } from "./compare.js";
import { Explain } from "./explain.js";
import { Prove } from "./prove.js";
import { Recourse } from "./recourse.js";
import { Report } from "./report.js";
import { Minimise, StandIn } from "./smaller.js";

function Score({ model, table }) {
  const [chosen, setChosen] = useState();
  return html`<${Scoring} model=${model.text} file=${model.file} outcomes=${model.outcomes} own=${table} value=${chosen} onChange=${setChosen} />`;
}

export const QUESTIONS = [
  { name: "stand-in", verb: "frontier", words: "Stand-in", title: "Get a small tree that comes close", Form: StandIn },
  { name: "minimise", verb: "minimize", words: "Minimise", title: "Find the smallest tree that always agrees", Form: Minimise },
  { name: "prove", verb: "prove", words: "Prove a claim", title: "Prove a claim, or see it fail", Form: Prove },
  { name: "explain", verb: "explain", words: "Explain a row", title: "Why this label, and what would change it?", Form: Explain },
  { name: "advise", verb: "recourse", words: "Advise people", title: "Reasons and advice for each person who is declined", Form: Recourse },
  { name: "compare", verb: "equivalent", words: "Compare", title: "Does another model always agree?", Form: Compare },
  { name: "score", words: "Score rows", title: "Score rows", Form: Score },
  { name: "report", words: "Report", title: "A report for a reviewer", Form: Report },
];
