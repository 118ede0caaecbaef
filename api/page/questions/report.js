// The report on a model, with the claims that were put to it.

import { Check, Form, Loading, Select, named } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { html } from "../parts/ui.js";
import { sentence } from "../parts/words.js";
import { save } from "../service/files.js";
import { call } from "../service/http.js";
import { read } from "../service/jobs.js";
import { allNotes } from "../service/memory.js";
import { testCounts } from "../trees/nodes.js";
import { claimWords } from "./claims.js";

const ANSWERS = { yes: ["proven", "Proven"], no: ["refuted", "Refuted"], unknown: ["open", "Open"] };

// A claim that was asked again in the same way is listed once, and a settled answer comes first.
async function claimsAbout(model) {
  const notes = [...(await allNotes())].filter(([, note]) => note.modelId === model.id && note.options?.claim);
  const unlessGone = (error) => (error.status === 404 ? null : Promise.reject(error));
  const jobs = await Promise.all(notes.map(async ([id, { options }]) => ({ ...(await read(id).catch(unlessGone)), options })));
  const asked = ({ options: { claim, keep, missing, data } }) => JSON.stringify([claim, keep, missing, data]);
  const settled = (same) => same.find(({ result }) => result.answer !== "unknown") ?? same[0];
  return [...d3.rollup(jobs.filter((job) => job.ended_at && job.result), settled, asked).values()];
}

export function Report({ model, table, draft }) {
  const claims = useLoaded(() => claimsAbout(model), []), { values, bind } = draft, tested = testCounts(model.file);
  const target = table && values.target, none = [undefined, "No column"], role = target && values.isUnseen ? "held_out" : "data";
  async function saveReport() {
    const { html: page } = await call("report", {
      model: model.text, [role]: table?.data, target, group: target && values.group, names: { model: model.name, [role]: table?.name },
      results: claims.value.map(({ result, options }) => ({ ...result, options })),
    });
    save("report.html", page);
  }
  const entry = ({ id, result }) => html`
    <li>
      <a href=${`#/jobs/${id}`}>${sentence(claimWords(result.claim, result.keep, model.file.task))}</a>
      <span class=${`badge ${ANSWERS[result.answer][0]}`}>${ANSWERS[result.answer][1]}</span>
    </li>`;
  return html`
    <${Loading} state=${claims}>
      ${(jobs) => html`
        <${Form} action=${saveReport} button="Save the report">
          <p class="muted">One file that says what the model is, how it does on its rows, and which claims are proven or refuted.</p>
          ${jobs.length ? html`<ul class="jobs">${jobs.map(entry)}</ul>` : html`<p>No claim has been put to this model yet.</p>`}
          ${table && html`
            <div class="fields">
              <${Select} label="Column with the right answers" options=${[none, ...named(table.columns.filter((name) => !tested.has(name)))]} ...${bind("target")} />
              ${target && html`<${Select} label="Also report on each group of" options=${[none, ...named(table.groups.filter((name) => name !== target))]} ...${bind("group")} />`}
              ${target && html`<${Check} label="The model has never seen these rows" ...${bind("isUnseen")} hint="The report then calls them held out." />`}
            </div>`}
        <//>`}
    <//>`;
}
