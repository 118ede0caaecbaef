// Why a row gets its label, and the nearest point that gets another.

import { Verdict, breakable } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { count, distinctly, number, plain, stopOf } from "../parts/words.js";
import { Points, changed } from "./points.js";
import { Unanswered, pointsOf } from "./shared.js";

const DISTANCES = {
  l1: "the sum of the changes, each divided by its feature's range",
  l0: "the number of features that change",
  linf: "the largest change, divided by its feature's range",
};

export function Explanation({ result, about }) {
  const { row, label, reason, reason_is_minimal: isMinimal } = result;
  if (label == null) return html`<${Unanswered} result=${result} />`;
  const why = reason.length ? `${count(reason.length, "value")} of its ${Object.keys(row).length} ${reason.length === 1 ? "forces" : "force"} that label, whatever the others are,` : "It gives that label";
  return html`
    <div class="columns">
      <${Verdict} kind="proven" badge="Proven" headline=${`The model says ${plain(label)} for this row.`}>
        <p>${why} ${pointsOf(result, about)}. ${reason.length > 0 && (isMinimal ? "None of them can be dropped." : "Fewer might do.")}</p>
        <ul class="reason">${reason.map((name) => html`<li><strong>${breakable(name)}</strong> is ${distinctly([row[name]])(row[name])}</li>`)}</ul>
      <//>
      <${Counterfactual} result=${result} />
    </div>`;
}

function Counterfactual({ result }) {
  const { row, counterfactual, counterfactual_label: other, status } = result;
  if (status === "infeasible") return html`<${Verdict} kind="proven" badge="Proven" headline="No change that is allowed gives another label." />`;
  if (!counterfactual) return html`<${Verdict} kind="open" badge="Open" headline=${`${stopOf(result)} before another label was found.`} />`;
  const names = changed(row, counterfactual), isProven = status === "optimal";
  return html`
    <${Verdict} kind=${isProven ? "proven" : "open"} badge=${isProven ? "Proven nearest" : "Nearest found"}
      headline=${`Changing ${count(names.length, "value")} makes it ${plain(other)}.`}>
      <${Points} points=${[["This row", row], ["Changed", counterfactual]]} leading=${names} outputs=${[plain(result.label), plain(other)]} />
      <small>
        The distance is ${number(result.distance)}: ${DISTANCES[result.norm]}.
        ${isProven ? " No point with another label is nearer." : ` No point with another label is nearer than ${number(result.lower_bound)}.`}
      </small>
    <//>`;
}
