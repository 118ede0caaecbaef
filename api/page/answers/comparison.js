// Whether two models agree. Where they differ, each is asked as a whole what it says.

import { Loading } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { Card } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { loadIfStored } from "../service/models.js";
import { labelsOf } from "../trees/nodes.js";
import { outputAt } from "../trees/row.js";
import { TreeView } from "../trees/view.js";
import { SavePoints, Verdict } from "./statement.js";

const SIDES = { a: "The first model", b: "The other model" };

export function Comparison({ job, result: { counterexample: point }, shown: { statements: [statement] } }) {
  return html`
    <${Verdict} statement=${statement}>${point && html`<${SavePoints} statement=${statement} points=${[point]} hasOutputs=${false} />`}<//>
    ${point && html`<${Outputs} question=${job.question} point=${point} />`}`;
}

function Outputs({ question: { models, names, outcomes }, point }) {
  async function asked([input, side]) {
    const model = await loadIfStored(models[input]);
    return model && { ...model, title: `${side}, ${names[input] ?? model.name}`, ...(await outputAt(model.text, model.file, point, outcomes)) };
  }
  const state = useLoaded(async () => (await Promise.all(Object.entries(SIDES).map(asked))).filter(Boolean), [point]);
  const side = ({ title, file, words, leaf }, _, both) => html`
    <${Card} title=${title}>
      <p class="says">${file.trees ? "All its trees together say" : "It says"} <strong>${words}</strong>.</p>
      ${file.nodes && html`<${TreeView} file=${file} reached=${leaf} labels=${d3.sort(new Set(both.flatMap((each) => labelsOf(each.file))))} />`}
    <//>`;
  return html`<${Loading} state=${state}>${(both) => html`<div class="columns">${both.map(side)}</div>`}<//>`;
}
