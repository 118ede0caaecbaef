// A tree that a job found, with all that can be done with it: try a row, score rows, save it.

import { Action, Alert, Check, Select, named } from "../parts/controls.js";
import { Card, Fold } from "../parts/layout.js";
import { html, useState } from "../parts/ui.js";
import { save, saveExport } from "../service/files.js";
import { call } from "../service/http.js";
import { certificateOf } from "../service/jobs.js";
import { testedFeatures } from "./nodes.js";
import { RowFields, useOutput } from "./row.js";
import { Scoring } from "./scoring.js";
import { TreeView } from "./view.js";

// Each format's name in words, and the ending of its file.
const FORMATS = {
  json: ["Tree file", "json"], rules: ["Rules in words", "txt"], sql: ["SQL", "sql"], python: ["Python", "py"],
  c: ["C", "c"], pmml: ["PMML", "pmml"], onnx: ["ONNX", "onnx"], svg: ["SVG picture", "svg"], dot: ["Graphviz", "dot"],
};
const DIALECTS = Object.entries({
  standard: "Standard SQL", sqlite: "SQLite", postgresql: "PostgreSQL", mysql: "MySQL", sqlserver: "SQL Server", bigquery: "BigQuery",
});

// Give a new tree a new `key`. `about` is empty if the job was started elsewhere.
export function Workbench({ tree, job, about, labels, title = "The tree", children }) {
  const [entries, setEntries] = useState(new Map()), [fresh, setFresh] = useState(null);
  const features = testedFeatures(tree), said = useOutput(tree, features, entries);
  return html`
    <${Card} title=${title}>
      <${TreeView} file=${tree} labels=${labels} reached=${said.value?.leaf} table=${about.table} />
      ${features.length > 0 && html`
        <${Fold} title="Try one row">
          <${RowFields} features=${features} value=${entries} onChange=${setEntries} />
          <p role="status">${said.value ? html`The tree says <strong>${said.value.words}</strong>. Its path is marked above.` : "Fill in the row to see its path."}</p>
          <${Alert} error=${said.error} />
        <//>`}
    <//>
    ${children}
    <div class="columns">
      <${Card} title="Score new rows"><${Scoring} model=${tree} file=${tree} target=${about.target} onRows=${setFresh} /><//>
      <${Card} title="Take it with you">
        <${Report} tree=${tree} job=${job} about=${about} fresh=${fresh} />
        <${Export} tree=${tree} job=${job} />
      <//>
    </div>`;
}

function Report({ tree, job, about, fresh }) {
  const [group, setGroup] = useState(about.options?.fairness?.column), [wasSeen, setSeen] = useState(false);
  const { table, target, options } = about;
  const canHoldOut = fresh?.hasTarget && fresh.data.dataset !== table?.data.dataset, heldOut = canHoldOut && !wasSeen ? fresh : undefined;
  const groups = (target && table?.groups?.filter((name) => name !== target)) || [];
  async function saveReport() {
    const { certificate, ...result } = job.result;
    const { html: page } = await call("report", {
      model: tree, results: { ...result, options }, data: table?.data, held_out: heldOut?.data, target, group,
      certificate: certificate ? await certificateOf(job.id) : undefined,
      names: { data: table?.name, held_out: heldOut?.name, original: about.modelName },
    });
    save("report.html", page);
  }
  return html`
    <p class="muted">The report is one file for a reviewer: the figures, every leaf, and what is proven.</p>
    ${groups.length > 0 && html`
      <${Select} label="Also report on each group of" options=${[[undefined, "No column"], ...named(groups)]} value=${group} onChange=${setGroup} />`}
    ${canHoldOut && html`
      <${Check} label=${`Use ${fresh.name} as held-out rows`} hint="Only if none of them was used to make the tree."
        value=${!wasSeen} onChange=${(isUsed) => setSeen(!isUsed)} />`}
    <div class="actions"><${Action} class="main" action=${saveReport}>Save the report<//></div>`;
}

function Export({ tree, job }) {
  const [format, setFormat] = useState("json"), [dialect, setDialect] = useState("standard");
  const saveTree = () => saveExport(`tree.${FORMATS[format][1]}`, { model: tree, format, dialect: format === "sql" ? dialect : undefined });
  return html`
    <div class="actions apart">
      <${Select} label="Format" options=${Object.entries(FORMATS).map(([name, [words]]) => [name, words])} value=${format} onChange=${setFormat} />
      ${format === "sql" && html`<${Select} label="Database" options=${DIALECTS} value=${dialect} onChange=${setDialect} />`}
      <${Action} action=${saveTree}>Save the tree<//>
      ${job.result.certificate && html`
        <${Action} action=${async () => save("certificate.json", await certificateOf(job.id))}>Save the certificate<//>`}
    </div>`;
}
