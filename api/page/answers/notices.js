// Reasons and advice for a table of people: who has no way out, and a notice for each.

import { Action, Check, Select, named } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { Card } from "../parts/layout.js";
import { useDescribed } from "../parts/tables.js";
import { html, useState } from "../parts/ui.js";
import { save, saveExtended, saveReport } from "../service/files.js";
import { handoutOf, tableOf } from "../service/jobs.js";
import { claimsAbout, loadIfStored } from "../service/models.js";
import { Verdict } from "./statement.js";

const AT_A_TIME = 10, MORE = 100;

export function Notices({ job, result, shown: { statements: [statement], people } }) {
  const [by, setBy] = useState(), { value: table } = useDescribed(tableOf(job, "rows")), population = useDescribed(tableOf(job));
  const { value: model } = useLoaded(() => loadIfStored(job.question.models.model), []);
  const saveNotices = async (row) => save(row ? `notice-${row}.html` : "notices.html", await handoutOf(job.id, { row, by }));
  const references = table?.columns.filter(({ type }) => type !== "real").map(({ name }) => name);
  async function report() {
    const rows = population.value, names = { model: job.question.names.model ?? model.name, data: rows?.name };
    await saveReport({ model: model.text, data: rows?.data, results: [job, ...(await claimsAbout(model.id))], names });
  }
  return html`
    <${Verdict} statement=${statement} />
    ${people.length > 0 && html`
      <${Card} title="Take it with you">
        ${table && html`
          <div class="fields">
            <${Select} label="Name each person by" options=${[[undefined, "Their row"], ...named(references)]} value=${by} onChange=${setBy}
              hint="On the notices. Each prints on a page of its own." />
          </div>`}
        <div class="actions">
          ${people.some((person) => person.is_declined) && html`<${Action} key="notices" class="main" action=${() => saveNotices()}>Save all the notices<//>`}
          ${table && html`<${Action} key="table" action=${() => saveExtended(table, "advised", columnsOf(people))}>Save the table<//>`}
          ${model && !population.busy && html`<${Action} key="report" action=${report}>Save the report<//>`}
        </div>
      <//>
      <${People} people=${people} notices=${result.rows} saveNotice=${saveNotices} />`}`;
}

function columnsOf(people) {
  const numbered = (heading, field) => d3.range(d3.max(people, (person) => person[field].length))
    .map((at) => [`${heading} ${at + 1}`, people.map((person) => person[field][at] ?? null)]);
  return [
    ["outcome", people.map((person) => person.outcome)], ...numbered("reason", "reasons"), ...numbered("advice", "advice"),
    ["remark", people.map((person) => person.caveat)],
  ];
}

function People({ people, notices, saveNotice }) {
  const [most, setMost] = useState(AT_A_TIME), [isStuckOnly, setStuckOnly] = useState(false);
  const listed = people.filter(({ row, is_declined, caveat }) => (isStuckOnly ? notices[row - 1].status === "infeasible" : is_declined || caveat));
  const entry = ({ row, outcome, is_declined, reasons, advice, caveat }) => html`
    <tr key=${row}>
      <th scope="row">Row ${row}: <strong>${outcome}</strong></th>
      <td>${reasons.length > 0 && html`<ol>${reasons.map((reason) => html`<li>${reason}</li>`)}</ol>`}</td>
      <td class="advice">${advice.map((piece) => html`<p>${piece}</p>`)}${caveat && html`<p class="warning">${caveat}</p>`}</td>
      <td>${is_declined && html`<${Action} aria-label=${`Save the notice of row ${row}`} action=${() => saveNotice(row)}>Notice<//>`}</td>
    </tr>`;
  return html`
    <${Card} title="The people who do not get it">
      <${Check} label="Only those who have no way out" value=${isStuckOnly} onChange=${setStuckOnly} />
      <table class="people">
        <thead><tr><th scope="col">Person</th><th scope="col">Reasons, the strongest first</th><th scope="col">Any one of these would do</th><td /></tr></thead>
        <tbody>${listed.slice(0, most).map(entry)}</tbody>
      </table>
      ${!listed.length && html`<p class="muted">Nobody.</p>`}
      ${listed.length > most && html`<button type="button" class="link" onClick=${() => setMost(most + MORE)}>Show more people (${listed.length - most} hidden)</button>`}
    <//>`;
}
