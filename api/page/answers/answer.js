// The answer of each verb that the page asks. Any other job is shown as its JSON.
// An answer gets the `job`, its `result`, and what the library has `shown` of it.

import { Loading } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { Card } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { answerOf } from "../service/jobs.js";
import { Alternatives, Path, StandIns } from "./browsing.js";
import { Comparison } from "./comparison.js";
import { Explanation } from "./explanation.js";
import { Fitted } from "./fitted.js";
import { Minimised } from "./minimised.js";
import { Notices } from "./notices.js";
import { Proof } from "./proof.js";

const ANSWERS = {
  fit: Fitted, "fit-cv": Fitted, "fit-path": Path, alternatives: Alternatives, frontier: StandIns,
  minimize: Minimised, equivalent: Comparison, prove: Proof, explain: Explanation, recourse: Notices,
};

export function Answer({ job, part }) {
  const Kind = ANSWERS[job.verb], state = useLoaded(() => Kind && answerOf(job.id), [job.id]);
  if (!Kind) return html`<${Card} title="Result"><pre>${JSON.stringify(job.result, null, 1)}</pre><//>`;
  return html`<${Loading} state=${state}>${(shown) => html`<${Kind} job=${job} result=${job.result} shown=${shown} part=${part} />`}<//>`;
}
