// The smallest tree for a model, with the model's own tree if it is one.

import { Card, Verdict } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { count, stopOf } from "../parts/words.js";
import { labelsOf } from "../trees/nodes.js";
import { TreeView } from "../trees/view.js";
import { Workbench } from "../trees/workbench.js";
import { Unanswered, pointsOf, useModel } from "./shared.js";

export function Minimised({ job, result, about }) {
  const { value: model, busy } = useModel(about.modelId), { tree, size, input_size: before } = result;
  if (result.status === "infeasible") return html`<${Verdict} kind="refuted" badge="Proven" headline="No tree meets the job's options." />`;
  if (!tree) {
    const standIn = about.modelId ? html`<a href=${`#/models/${about.modelId}/stand-in`}>stand-in</a>` : "stand-in";
    return html`<${Unanswered} result=${result}>The tree for a forest is often too large to find. A ${standIn} is small, and comes close.<//>`;
  }
  const isProven = result.status === "optimal", labels = labelsOf(model?.file ?? tree);
  const measure = { size: "tests", leaves: "leaves", depth: "levels" }[result.minimized];
  return !busy && html`
    <${Verdict} kind=${isProven ? "proven" : "open"} badge=${isProven ? "Proven smallest" : "Not proven smallest"}
      headline=${`The smallest tree${isProven ? "" : " found"} has ${count(size, "test")}, where the model has ${before.toLocaleString("en")}.`}>
      <p>
        ${`It gives the model's answer ${pointsOf(result, about)}. `}
        ${isProven ? `No tree with fewer ${measure} does.` : `${stopOf(result)} first. Any such tree has at least ${result.lower_bound} ${measure}.`}
      </p>
    <//>
    <${Workbench} tree=${tree} job=${job} about=${about} labels=${labels} title="After">
      ${model?.file.nodes && html`<${Card} title="Before"><${TreeView} file=${model.file} labels=${labels} /><//>`}
    <//>`;
}
