// Answers with many trees, of which one is picked: a path, alternatives, and stand-ins.

import { Chart } from "../parts/chart.js";
import { Notes } from "../parts/controls.js";
import { Fold, Verdict, breakable } from "../parts/layout.js";
import { html, useState } from "../parts/ui.js";
import { count, leaves, listed, number, percent, stopOf } from "../parts/words.js";
import { labelsOf, testCounts, trainingFigures } from "../trees/nodes.js";
import { Workbench } from "../trees/workbench.js";
import { doesWords, limitsOf } from "./fitted.js";
import { Unanswered } from "./shared.js";

// Each of `choices` has a `tree`, its `words`, whether it is `proven`, and its `point` in the chart.
function Browser({ job, about, choices, first, chart, children }) {
  // The choice is kept in the history's entry, so that a reload or Back returns to it.
  const [picked, setPicked] = useState(Math.min(history.state?.picked ?? first, choices.length - 1));
  const pick = (at) => {
    history.replaceState({ picked: at }, "");
    setPicked(at);
  };
  const { tree, words, proven, proof } = choices[picked], kind = proven ? "proven" : "open";
  const labels = d3.sort(new Set(choices.flatMap((choice) => labelsOf(choice.tree))));
  return html`
    <div class="columns">
      <${Verdict} kind=${kind} badge=${proven ? "Proven" : "Best found"} headline=${words}><p>${proof}</p>${children}<//>
      <section class="card" aria-label="Choose a tree">
        ${chart.points ?? html`<${Chart} xName="leaves" format=${chart.format} picked=${picked} onPick=${pick}
          series=${[{ name: chart.name, points: choices.map((choice) => choice.point) }]} />`}
        <div class="stepper">
          <button type="button" aria-disabled=${!picked} onClick=${() => pick(Math.max(0, picked - 1))}>Previous</button>
          <input type="range" aria-label="Tree" aria-valuetext=${words} max=${choices.length - 1} value=${picked} onInput=${(event) => pick(event.target.valueAsNumber)} />
          <button type="button" aria-disabled=${picked === choices.length - 1} onClick=${() => pick(Math.min(choices.length - 1, picked + 1))}>Next</button>
        </div>
      </section>
    </div>
    <${Workbench} key=${picked} tree=${tree} job=${job} about=${about} labels=${labels} title=${`Tree ${picked + 1} of ${choices.length}`} />`;
}

function onItsRows(tree) {
  const { own, rows } = trainingFigures(tree);
  return `${doesWords(own)} the ${count(rows, "row")} that it was fitted to`;
}

const Limits = ({ result, about }) => html`<${Fold} title="Among which trees?"><${Notes} notes=${limitsOf(result, about.options)} /><//>`;

export function Path({ job, result, about }) {
  if (!result.steps?.length) return html`<${Unanswered} result=${result} />`;
  const choices = result.steps.map((step) => ({
    tree: step.tree, proven: step.proven, point: [step.leaves, step.errors / (result.steps[0].errors || 1)],
    words: `With ${leaves(step.leaves)}, the tree ${onItsRows(step.tree)}.`,
    proof: `It is the best ${step.proven ? "" : "that was found "}when a leaf costs from ${number(step.min_penalty, 2)} to ${number(step.max_penalty, 2)}.`,
  }));
  const first = d3.minIndex(result.steps, (step) => Math.abs(step.leaves - (about.leaves ?? 0)));
  return html`
    <${Browser} job=${job} about=${about} choices=${choices} first=${first} chart=${{ name: "Loss, as a share of the first tree's", format: percent }}>
      <p class="muted">A larger tree always looks better on its own rows, and may do worse on new ones.</p>
      ${result.stopped_by && html`<p class="muted">${stopOf(result)}, so larger trees may be missing.</p>`}
      <${Limits} result=${result} about=${about} />
    <//>`;
}

export function Alternatives({ job, result, about }) {
  if (!result.trees?.length) return html`<${Unanswered} result=${result} />`;
  const isWhole = result.status === "optimal";
  const choices = result.trees.map((tree, at) => {
    const excess = result.scores[at].objective / result.objective - 1, tested = listed([...testCounts(tree).keys()]) || "nothing";
    return {
      tree, proven: isWhole,
      words: `${isWhole ? "" : "At least "}${count(Math.max(result.count, result.trees.length), "tree scores", "trees score")} within ${percent(result.within)} of the best.`,
      proof: `This one has ${leaves(result.scores[at].leaves)}, tests ${tested}, and ${onItsRows(tree)}. `
        + (excess > 1e-9 ? `Its score is ${number(100 * excess, 2)}% worse than the best.` : "It has the best score."),
    };
  });
  const columns = d3.sort(Object.entries(result.columns).filter(([, share]) => share > 0), ([, share]) => -share);
  const shares = html`
    <h3>The share of those trees that test each column</h3>
    <ul class="bars">${columns.map(([name, share]) => html`<li><span>${breakable(name)}</span><meter value=${share} aria-hidden="true" /><span>${percent(share)}</span></li>`)}</ul>`;
  return html`
    <${Browser} job=${job} about=${about} choices=${choices} first=${0} chart=${{ points: shares }}>
      <p class="muted">The count includes the same tests in another order. ${result.trees.length > 1 ? `You can browse the best ${result.trees.length} that predict differently.` : "A wider margin may give trees that predict differently."}</p>
      ${result.stopped_by && html`<p class="muted">${stopOf(result)} before all were counted.</p>`}
      <${Limits} result=${result} about=${about} />
    <//>`;
}

// The first choice is the smallest tree that closes this share of the gap between the first and the last.
const CLOSE_ENOUGH = 0.95;

export function StandIns({ job, result, about }) {
  if (!result.points?.length) return html`<${Unanswered} result=${result} />`;
  const { points, sampled, rows } = result, isNumeric = points[0].tree.task === "regression";
  const whole = result.scope === "data" ? `the ${rows ? count(rows, "row") : "rows"} of ${about.table?.name ?? "the table"}`
    : sampled ? `${count(sampled, "random point")} of the model's domain` : "all possible points";
  const choices = points.map(({ tree, leaves: size, disagreement, proven, fidelity, cart_fidelity }) => ({
    tree, proven, point: [size, disagreement],
    words: `With ${leaves(size)}, the stand-in ${isNumeric ? `explains ${percent(1 - disagreement)} of the variance of the model's predictions on`
      : `agrees with the model on ${percent(1 - disagreement)} of`} ${whole}.`,
    proof: (proven ? `No tree with at most ${leaves(size)} comes closer.` : "A tree of this size might come closer.")
      + (fidelity == null ? "" : ` Found without ${result.held_out} of the rows, such a tree reaches ${percent(Math.max(0, fidelity))} on them, and CART ${percent(Math.max(0, cart_fidelity))}.`),
  }));
  const [worst, best] = [points[0].disagreement, points.at(-1).disagreement];
  const first = points.findIndex(({ disagreement }) => worst - disagreement >= CLOSE_ENOUGH * (worst - best));
  const name = isNumeric ? "Unexplained share of the model's variance" : `Disagreement, as a share of ${result.scope === "data" ? "the rows" : "the points"}`;
  return html`
    <${Browser} job=${job} about=${about} choices=${choices} first=${first} chart=${{ name, format: percent }}>
      <p class="muted">A stand-in only approximates the model. These figures say how close it is, and not how often either is right.</p>
    <//>`;
}
