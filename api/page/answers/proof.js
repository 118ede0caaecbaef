// A claim that is proven, or the point at which it fails.

import { Notes } from "../parts/controls.js";
import { Verdict } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { distinctly, plain, sentence, stopOf } from "../parts/words.js";
import { claimWords } from "../questions/claims.js";
import { Points, changed } from "./points.js";
import { pointsOf } from "./shared.js";

export function Proof({ result, about }) {
  const { answer, counterexample, versus, outputs } = result;
  const stated = html`<p class="claim">${sentence(claimWords(result.claim, result.keep, about.task))}</p>`;
  const notes = html`<${Notes} kind="warnings" notes=${result.notes?.map(sentence)} />`;
  const toReport = about.modelId && html`<p><a href=${`#/models/${about.modelId}/report`}>All the claims about this model, and its report</a></p>`;
  if (answer === "yes") {
    return html`<${Verdict} kind="proven" badge="Proven" headline=${`This claim holds ${pointsOf(result, about)}.`}>${stated}${notes}${toReport}<//>`;
  }
  if (answer === "unknown") {
    return html`
      <${Verdict} kind="open" badge="Open" headline="This claim is neither proven nor refuted.">
        ${stated}
        <p>${stopOf(result)} before a proof or a counterexample was found.</p>${toReport}
      <//>`;
  }
  const write = distinctly(outputs.map(({ score }) => score));
  const said = outputs.map(({ label, score }) => (score === label ? write(score) : plain(label) + (score === null ? "" : ` (score ${write(score)})`)));
  const points = versus ? [["One point", counterexample], ["Another", versus]] : [["Value", counterexample]];
  const leading = versus ? changed(counterexample, versus) : [...new Set(result.claim.if?.map((test) => test.feature))];
  return html`
    <${Verdict} kind="refuted" badge="Refuted" headline="This claim is false.">
      ${stated}
      <p>${versus ? "These two points are the same in every other feature." : "It fails at this point."}${result.domain && ` The values lie ${pointsOf(result, about)}.`}</p>
      <${Points} points=${points} leading=${leading} outputs=${said} />${notes}${toReport}
    <//>`;
}
