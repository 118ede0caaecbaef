// Answers with many trees, of which one is picked: a path, alternatives, and stand-ins.

import { Chart } from "../parts/chart.js";
import { breakable } from "../parts/layout.js";
import { html, useState } from "../parts/ui.js";
import { leaves, percent } from "../parts/words.js";
import { isLeaf, labelsOf } from "../trees/nodes.js";
import { Workbench } from "../trees/workbench.js";
import { Verdict } from "./statement.js";

// There is a statement for each of the `trees`. They are set in a `chart`, or beside the `children`.
function Browser({ job, shown: { statements }, trees, first, chart, children }) {
  // The choice is kept in the history's entry, so that a reload or Back returns to it.
  const [picked, setPicked] = useState(Math.min(history.state?.picked ?? first, trees.length - 1));
  if (!trees.length) return html`<${Verdict} statement=${statements[0]} />`;
  const pick = (at) => {
    history.replaceState({ picked: at }, "");
    setPicked(at);
  };
  const tree = trees[picked], last = trees.length - 1, labels = d3.sort(new Set(trees.flatMap(labelsOf)));
  return html`
    <div class="columns">
      <${Verdict} statement=${statements[picked]} />
      <section class="card" aria-label="Choose a tree">
        ${children ?? html`<${Chart} xName="leaves" format=${percent} picked=${picked} onPick=${pick} series=${[chart]} />`}
        <div class="stepper">
          <button type="button" aria-disabled=${!picked} onClick=${() => pick(Math.max(0, picked - 1))}>Previous</button>
          <input type="range" aria-label="Tree" aria-valuetext=${`Tree ${picked + 1}, with ${leaves(tree.nodes.filter(isLeaf).length)}`}
            max=${last} value=${picked} onInput=${(event) => pick(event.target.valueAsNumber)} />
          <button type="button" aria-disabled=${picked === last} onClick=${() => pick(Math.min(last, picked + 1))}>Next</button>
        </div>
      </section>
    </div>
    <${Workbench} tree=${tree} job=${job} labels=${labels} title=${`Tree ${picked + 1} of ${trees.length}`} />`;
}

// The address may end in the leaves of the fitted tree from which the path was asked for.
export function Path({ job, result: { steps }, shown, part = 0 }) {
  const chart = { name: "Loss, as a share of the first tree's", points: steps.map((step) => [step.leaves, step.errors / (steps[0].errors || 1)]) };
  const first = Math.max(0, d3.minIndex(steps, (step) => Math.abs(step.leaves - part)));
  return html`<${Browser} job=${job} shown=${shown} trees=${steps.map((step) => step.tree)} first=${first} chart=${chart} />`;
}

export function Alternatives({ job, result, shown }) {
  const columns = d3.sort(Object.entries(result.columns).filter(([, share]) => share > 0), ([, share]) => -share);
  return html`
    <${Browser} job=${job} shown=${shown} trees=${result.trees} first=${0}>
      <h3>The share of those trees that test each column</h3>
      <ul class="bars">${columns.map(([name, share]) => html`<li><span>${breakable(name)}</span><meter value=${share} aria-hidden="true" /><span>${percent(share)}</span></li>`)}</ul>
    <//>`;
}

// The first choice is the smallest tree that closes this share of the gap between the first and the last.
const CLOSE_ENOUGH = 0.95;

export function StandIns({ job, result: { points, scope }, shown }) {
  const [worst, best] = [points[0]?.disagreement, points.at(-1)?.disagreement];
  const first = points.findIndex(({ disagreement }) => worst - disagreement >= CLOSE_ENOUGH * (worst - best));
  const name = points[0]?.tree.task === "regression" ? "Unexplained share of the model's variance"
    : `Disagreement, as a share of ${scope === "data" ? "the rows" : "the points"}`;
  const chart = { name, points: points.map((point) => [point.leaves, point.disagreement]) };
  return html`<${Browser} job=${job} shown=${shown} trees=${points.map((point) => point.tree)} first=${first} chart=${chart} />`;
}
