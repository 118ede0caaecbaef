// A fitted tree: how it does its job on unseen rows, and what exactly is proven.

import { Action, Choice, Notes } from "../parts/controls.js";
import { Card } from "../parts/layout.js";
import { html, useState } from "../parts/ui.js";
import { percent } from "../parts/words.js";
import { save } from "../service/files.js";
import { handoutOf, start } from "../service/jobs.js";
import { isLeaf, rowsOf } from "../trees/nodes.js";
import { purposeOf } from "../trees/purpose.js";
import { Workbench } from "../trees/workbench.js";
import { Charts, Values, Verdict } from "./statement.js";

// The path goes down to half of the fit's penalty, and to where a leaf need only gain so many rows.
const LEAST_GAIN = 3;
const ALTERNATIVES = 12, MARGINS = [0.001, 0.005, 0.02, 0.05, 0.2], FIRST_MARGIN = 0.005;

export function Fitted({ job, result: { tree }, shown: { statements: [first, proof], measures, warnings, charts, card } }) {
  if (!tree) return html`<${Verdict} statement=${first} />`;
  const hasOthers = job.verb === "fit" && job.question.tables.data && !purposeOf(tree).loss;
  return html`
    <div class="columns">
      <${Verdict} statement=${first}>
        ${measures && html`<${Values} values=${measures} name="Measures" kind="measures" /><small>${measures.title}</small>`}
      <//>
      <${Verdict} statement=${proof} name="What is proven" />
    </div>
    <${Notes} kind="warnings" notes=${warnings} />
    ${card && html`<${Checklist} job=${job} card=${card} />`}
    <${Charts} charts=${charts} />
    <${Workbench} tree=${tree} job=${job}>${hasOthers && html`<${OtherTrees} job=${job} />`}<//>`;
}

const Checklist = ({ job, card: { conditions, if_any, if_none } }) => html`
  <${Card} title="The checklist">
    <p>Say <strong>${if_any}</strong> if any of these holds, and otherwise <strong>${if_none}</strong>.</p>
    <${Notes} notes=${conditions} />
    <${Action} action=${async () => save("checklist.html", await handoutOf(job.id))}>Save the card, to print<//>
  <//>`;

function OtherTrees({ job: { question: { options, tables, names, target }, result: { chosen, leaves, tree } } }) {
  const [within, setWithin] = useState(FIRST_MARGIN), rows = d3.sum(tree.nodes.filter(isLeaf), rowsOf);
  const { penalty, certificate, certificate_rows, ...problem } = { ...options, ...chosen };
  const ask = (verb, fields, title, part) =>
    start(verb, { ...problem, ...fields, data: tables.data, target, names, title: `${title} for ${target}` }, part);
  const range = { min_penalty: Math.min(penalty / 2, LEAST_GAIN / rows), max_penalty: Math.max(1, penalty) };
  return html`
    <${Card} title="Other trees">
      <div class="columns">
        <div>
          <p class="muted">The best tree of each size, along the path of penalties: see what a few leaves more or fewer are worth.</p>
          <${Action} action=${() => ask("fit-path", range, "Smaller and larger trees", `/${leaves}`)}>Browse smaller and larger trees<//>
        </div>
        <div>
          <p class="muted">Trees that score nearly as well, and the columns that they all need. A wide margin takes longer to count.</p>
          <div class="actions">
            <${Choice} aria-label="Margin" options=${MARGINS.map((share) => [share, `Within ${percent(share)}`])} value=${within} onChange=${setWithin} />
            <${Action} action=${() => ask("alternatives", { penalty, within, limit: ALTERNATIVES }, "Alternatives")}>Browse the alternatives<//>
          </div>
        </div>
      </div>
    <//>`;
}
