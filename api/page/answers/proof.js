// A claim that is proven, or the point at which it fails.

import { html } from "../parts/ui.js";
import { SavePoints, Verdict } from "./statement.js";

export function Proof({ job, result: { counterexample, versus }, shown: { statements: [statement] } }) {
  const { model } = job.question.models;
  return html`
    <${Verdict} statement=${statement}>
      ${counterexample && html`<${SavePoints} statement=${statement} points=${[counterexample, versus].filter(Boolean)} />`}
      ${model && html`<p><a href=${`#/models/${model}/report`}>All the claims about this model, and its report</a></p>`}
    <//>`;
}
