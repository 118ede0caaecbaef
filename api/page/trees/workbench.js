// A tree that a job found, with all that can be done with it: try a row, score rows, save it.

import { Action, Alert, Check, Select, named } from "../parts/controls.js";
import { Card, Fold } from "../parts/layout.js";
import { useDescribed } from "../parts/tables.js";
import { html, useState } from "../parts/ui.js";
import { count, listed } from "../parts/words.js";
import { save, saveExport, saveReport } from "../service/files.js";
import { certificateOf, tableOf } from "../service/jobs.js";
import { storeModel } from "../service/models.js";
import { sharesOf } from "./leaf.js";
import { rowsOf, testedFeatures } from "./nodes.js";
import { WEIGHTED, purposeOf } from "./purpose.js";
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

// The row and the table that were given stay when the `tree` and its `title` change.
export function Workbench({ tree, job, labels, title = "The tree", children }) {
  const [entries, setEntries] = useState(new Map()), [fresh, setFresh] = useState();
  const features = testedFeatures(tree), said = useOutput(tree, features, entries), { target, outcomes } = job.question;
  // A tree that takes no missing value has no leaf for a row with a gap, so no rows are counted.
  const counted = job.question.options?.missing === false ? undefined : tableOf(job);
  return html`
    <${Card} title=${title}>
      <${TreeView} key=${title} file=${tree} labels=${labels} reached=${said.value?.leaf} table=${counted} />
      ${features.length > 0 && html`
        <${Fold} title="Try one row">
          <${RowFields} features=${features} value=${entries} onChange=${setEntries} />
          <p role="status">${said.value ? html`<${Said} tree=${tree} ...${said.value} />` : `Fill in ${listed(said.lacking) || "the row"} to see its path.`}</p>
          <${Alert} error=${said.error} />
        <//>`}
    <//>
    ${children}
    <div class="columns">
      <${Card} title="Score new rows">
        <${Scoring} model=${tree} file=${tree} target=${target} outcomes=${outcomes} value=${fresh} onChange=${setFresh} />
      <//>
      <${Card} title="Take it with you">
        <${Report} tree=${tree} job=${job} chosen=${fresh} />
        <${Export} tree=${tree} job=${job} />
      <//>
    </div>`;
}

function Said({ tree, words, leaf: at }) {
  const leaf = tree.nodes[at], real = leaf.counts && tree.meta?.new_rows === "routed" && sharesOf(leaf, tree, leaf.label).words;
  return html`
    The tree says <strong>${words}</strong>. Its path is marked above.
    ${real && ` Its leaf has ${count(rowsOf(leaf), "training row")}: ${real}.`}
    ${purposeOf(tree).is_weighted_by_class && ` ${WEIGHTED}`}`;
}

function Report({ tree, job, chosen }) {
  const { target, options, names } = job.question;
  const [group, setGroup] = useState(options?.fairness?.column), [wasSeen, setSeen] = useState(false);
  const { value: table, busy, error } = useDescribed(tableOf(job)), { value: fresh } = useDescribed(chosen);
  const isNew = fresh && (fresh.data.dataset !== table?.data.dataset || fresh.data.sheet !== table.data.sheet);
  const canHoldOut = isNew && fresh.columns.some(({ name }) => name === target), heldOut = canHoldOut && !wasSeen ? fresh : undefined;
  const groups = (target && table?.groups.filter((name) => name !== target)) || [];
  async function report() {
    // Only a table that has gone is done without.
    const rows = error?.status === 422 ? undefined : tableOf(job), hasRows = Boolean(rows || heldOut);
    const { certificate, ...result } = job.result;
    await saveReport({
      model: tree, results: { ...job, result }, data: rows?.data, held_out: heldOut?.data,
      target: hasRows ? target : undefined, group: rows && group,
      certificate: certificate ? await certificateOf(job.id) : undefined,
      names: { data: rows?.name, held_out: heldOut?.name, original: names.model },
    });
  }
  return html`
    <p class="muted">The report is one file for a reviewer: the figures, every leaf, and what is proven.</p>
    ${!busy && error?.status === 422 && html`<p class="notice">${tableOf(job).name} is no longer on the server, so the report goes without its rows.</p>`}
    ${groups.length > 0 && html`
      <${Select} label="Also report on each group of" options=${[[undefined, "No column"], ...named(groups)]} value=${group} onChange=${setGroup} />`}
    ${canHoldOut && html`
      <${Check} label=${`Use ${fresh.name} as held-out rows`} hint="Only if none of them was used to make the tree."
        value=${!wasSeen} onChange=${(isUsed) => setSeen(!isUsed)} />`}
    <div class="actions" key="actions">
      <${Action} class="main" action=${report}>Save the report<//>
      <${Action} action=${() => audit(tree, job)}>Put questions to this tree<//>
    </div>`;
}

async function audit(tree, { question: { target, names } }) {
  const { id } = await storeModel(`The tree for ${target ?? names.model ?? "a job"}`, tree);
  location.hash = `#/models/${id}/prove`;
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
