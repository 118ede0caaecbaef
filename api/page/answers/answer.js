// The answer of each verb that the page asks. Any other job is shown as its JSON.

import { Card } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { Alternatives, Path, StandIns } from "./browsing.js";
import { Comparison } from "./comparison.js";
import { Explanation } from "./explanation.js";
import { Fitted } from "./fitted.js";
import { Minimised } from "./minimised.js";
import { Proof } from "./proof.js";

const ANSWERS = {
  fit: Fitted, "fit-path": Path, alternatives: Alternatives, frontier: StandIns,
  minimize: Minimised, equivalent: Comparison, prove: Proof, explain: Explanation,
};
const AsJson = ({ result }) => html`<${Card} title="Result"><pre>${JSON.stringify(result, null, 1)}</pre><//>`;

export const Answer = ({ job, about }) => html`<${ANSWERS[job.verb] ?? AsJson} job=${job} result=${job.result} about=${about} />`;
