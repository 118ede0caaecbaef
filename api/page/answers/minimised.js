// The smallest tree for a model, with the model's own tree if it is one.

import { useLoaded } from "../parts/hooks.js";
import { Card } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { loadIfStored } from "../service/models.js";
import { labelsOf } from "../trees/nodes.js";
import { TreeView } from "../trees/view.js";
import { Workbench } from "../trees/workbench.js";
import { Verdict } from "./statement.js";

export function Minimised({ job, result: { tree, status }, shown: { statements: [statement] } }) {
  const { value: model, busy } = useLoaded(() => loadIfStored(job.question.models.model), []);
  if (busy) return null;
  const advice = status === "unknown" && model?.file.trees && html`
    <p>The tree for a forest is often too large to find. A <a href=${`#/models/${model.id}/stand-in`}>stand-in</a> is small, and comes close.</p>`;
  const labels = tree && labelsOf(model?.file ?? tree);
  return html`
    <${Verdict} statement=${statement}>${advice}<//>
    ${tree && html`
      <${Workbench} tree=${tree} job=${job} labels=${labels} title="After">
        ${model?.file.nodes && html`<${Card} title="Before"><${TreeView} file=${model.file} labels=${labels} /><//>`}
      <//>`}`;
}
