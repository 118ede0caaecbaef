// Whether two models agree. Where they differ, each is asked as a whole what it says.

import { Loading, Notes } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { Card, Verdict } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { count, percent, sentence } from "../parts/words.js";
import { recallModel } from "../service/memory.js";
import { labelsOf } from "../trees/nodes.js";
import { outputAt } from "../trees/row.js";
import { TreeView } from "../trees/view.js";
import { Points } from "./points.js";
import { Unanswered, pointsOf } from "./shared.js";

export function Comparison({ result, about }) {
  const { answer, counterexample, differing_rows: differing } = result, { table } = about;
  const onRows = differing != null && (table
    ? `They differ on ${differing} of the ${count(table.rows, "row")} of ${table.name} (${percent(differing / table.rows)}).`
    : `They differ on ${count(differing, "row")} of the table.`);
  const facts = html`${onRows && html`<p>${onRows}</p>`}<${Notes} notes=${result.notes?.map(sentence)} />`;
  if (answer === "unknown") return html`<${Unanswered} result=${result}>${onRows || undefined}<//>`;
  if (answer === "yes") return html`<${Verdict} kind="proven" badge="Proven" headline=${`The models agree ${pointsOf(result, about)}.`}>${facts}<//>`;
  return html`
    <${Verdict} kind="refuted" badge="They differ" headline="The models differ, for example at this point.">
      ${facts}<${Points} points=${[["Value", counterexample]]} />
    <//>
    <${Outputs} ids=${[about.modelId, about.otherId]} point=${counterexample} />`;
}

function Outputs({ ids, point }) {
  const state = useLoaded(async () => {
    const models = (await Promise.all(ids.filter(Boolean).map(recallModel))).filter(Boolean);
    return Promise.all(models.map(async (model) => ({ ...model, ...(await outputAt(model.text, model.file, point)) })));
  }, [point]);
  const side = ({ name, file, words, leaf }, at, both) => html`
    <${Card} title=${`${at ? "The other model" : "The first model"}, ${name}`}>
      <p class="says">${file.trees ? "All its trees together say" : "It says"} <strong>${words}</strong>.</p>
      ${file.nodes && html`<${TreeView} file=${file} reached=${leaf} labels=${d3.sort(new Set(both.flatMap((each) => labelsOf(each.file))))} />`}
    <//>`;
  return html`<${Loading} state=${state}>${(models) => html`<div class="columns">${models.map(side)}</div>`}<//>`;
}
