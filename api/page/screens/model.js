// A model: what it is, the rows that go with it, and the questions that can be put to it.

import { Alert, Loading, Notes, Whole } from "../parts/controls.js";
import { useDraft, useLoaded } from "../parts/hooks.js";
import { Card, Fold, Grid, Title, breakable } from "../parts/layout.js";
import { Picker } from "../parts/picker.js";
import { html, useMemo, useState } from "../parts/ui.js";
import { count, listed, plain, sentence } from "../parts/words.js";
import { QUESTIONS } from "../questions/all.js";
import { call, upload } from "../service/http.js";
import { start } from "../service/jobs.js";
import { recallModel } from "../service/memory.js";
import { itemsOf, labelsOf, nodeLists, testCounts } from "../trees/nodes.js";
import { TreeView } from "../trees/view.js";
import { MOST_COLUMNS, TYPES, groupsIn, valuesText } from "./columns.js";

const KINDS = { vote: "A voting forest", mean: "An averaging forest", sum: "A boosted ensemble" };
const COMBINED = { vote: "counts the votes of", mean: "takes the mean of", sum: "adds up" };
const MOST_LABELS = 8;

export function ModelScreen({ id, question }) {
  const state = useLoaded(() => recallModel(id), [id]);
  const gone = new Error("A model is kept only in the browser that opened it, for a week. Choose its file again, under “New”.");
  return html`
    <${Loading} state=${state}>
      ${(model) => (model ? html`<${Audit} model=${model} question=${question} />` : html`<${Title} text="No such model" /><${Alert} error=${gone} />`)}
    <//>`;
}

function Audit({ model, question }) {
  const draft = useDraft(model.id, model.draft ?? {}), { table } = draft.values;
  const asked = QUESTIONS.find(({ name }) => name === question) ?? QUESTIONS.find(({ name }) => name === (model.file.trees ? "stand-in" : "minimise"));
  const addressOf = ({ name }) => `#/models/${model.id}/${name}`;
  const ask = (verb, fields, title, about) => start(verb, fields, {
    title, from: { address: addressOf(asked), words: model.name }, modelId: model.id, modelName: model.name,
    // An answer that leaves out missing values might refuse some of the rows.
    table: fields.data || fields.missing ? table : undefined, ...about,
  });
  return html`
    <${Title} text=${model.name} />
    <div class="columns">
      <${Summary} file=${model.file} />
      <${Rows} model=${model} table=${table} onChange=${(given) => draft.change({ table: given, target: undefined, group: undefined, isUnseen: false })} />
    </div>
    <nav class="tabs" aria-label="Questions">
      ${QUESTIONS.map((each) => html`<a href=${addressOf(each)} aria-current=${each === asked ? "page" : undefined}>${each.words}</a>`)}
    </nav>
    <${Card} title=${asked.title}><${asked.Form} model=${model} table=${table} draft=${draft} ask=${ask} /><//>
    <${Trees} file=${model.file} table=${table} />`;
}

// A booster's first "tree" is the score from which it starts.
const membersOf = (file) => nodeLists(file).filter((nodes, at) => at > 0 || file.combine !== "sum" || nodes.length > 1);

function Summary({ file }) {
  const { members, tests, depth } = useMemo(() => {
    const members = membersOf(file);
    return { members, tests: testCounts(file), depth: d3.max(members, (nodes) => itemsOf(nodes).at(-1).depth) ?? 0 };
  }, [file]);
  const labels = labelsOf(file), warnings = file.meta?.warnings;
  const predicts = file.task === "regression" ? "a number" : labels.length > MOST_LABELS ? `one of ${labels.length} labels` : `one of the labels ${listed(labels.map(plain))}`;
  const features = d3.sort(file.features, ({ name }) => -(tests.get(name) ?? 0)).slice(0, MOST_COLUMNS).map((feature) => [
    breakable(feature.name), TYPES[feature.type], tests.get(feature.name) ?? 0,
    [valuesText(feature), feature.missing && "may be missing"].filter(Boolean).join("; "),
  ]);
  return html`
    <${Card} title=${file.trees ? `${KINDS[file.combine]} of ${count(members.length, "tree")}` : "A single tree"}>
      <p>It predicts ${predicts}.</p>
      <dl class="facts">
        <div><dt>Tests</dt><dd>${d3.sum(tests.values()).toLocaleString("en")}</dd></div>
        <div><dt>${file.trees ? "Greatest depth" : "Depth"}</dt><dd>${depth}</dd></div>
        <div><dt>Features tested</dt><dd>${tests.size} of ${file.features.length}</dd></div>
      </dl>
      <${Notes} kind="warnings" notes=${Array.isArray(warnings) && warnings.map((warning) => sentence(plain(warning)))} />
      <${Fold} title=${file.features.length > MOST_COLUMNS ? `Its ${MOST_COLUMNS} most tested features` : "Its features"}>
        <${Grid} name="Features" head=${["Feature", "Type", "Tests", "Values"]} rows=${features} />
      <//>
    <//>`;
}

function Rows({ model, table, onChange }) {
  async function given(name, content, reading) {
    const data = await upload(content, reading);
    // Predicting shows now, and not at the first question, whether the rows suit the model.
    const [{ rows, columns }] = await Promise.all([call("describe", { data, head: 0 }), call("predict", { model: model.text, data })]);
    onChange({ name, data, rows, columns: columns.map((column) => column.name), groups: groupsIn(columns) });
  }
  return html`
    <${Card} title="Its rows, if you have them">
      <p class="muted">With rows like those that it meets, answers are about realistic values, and not about every possible number.</p>
      ${table ? html`
        <p><strong>${table.name}</strong>: ${count(table.rows, "row")}, ${count(table.columns.length, "column")}</p>
        <button type="button" onClick=${() => onChange(undefined)}>Remove these rows</button>`
      : html`<${Picker} kind="table" label="Choose its rows" onGiven=${given} />`}
    <//>`;
}

function Trees({ file, table }) {
  const [position, setPosition] = useState("1"), members = membersOf(file);
  if (!file.trees) return html`<${Card} title="The tree"><${TreeView} file=${file} table=${table} /><//>`;
  const at = Math.min(members.length, Math.max(1, Math.round(Number(position)))) - 1;
  return members.length > 0 && html`
    <${Card}>
      <${Fold} title="Look at its trees, one at a time">
        <p class="muted">No single one gives the answer: the model ${COMBINED[file.combine]} all ${members.length}${members.length < file.trees.length && ", and a constant"}.</p>
        <div class="fields"><${Whole} label=${`Tree, from 1 to ${members.length}`} max=${members.length} value=${position} onChange=${setPosition} /></div>
        <${TreeView} key=${at} file=${file} nodes=${members[at]} />
      <//>
    <//>`;
}
