// A model: what it is, the rows that go with it, and the questions that can be put to it.

import { Alert, Input, Loading, Notes, Whole } from "../parts/controls.js";
import { useDraft, useLoaded } from "../parts/hooks.js";
import { Card, Fold, Grid, Title, breakable } from "../parts/layout.js";
import { html, useMemo, useState } from "../parts/ui.js";
import { count, listed, outcome, plain, sentence } from "../parts/words.js";
import { QUESTIONS } from "../questions/all.js";
import { list, start, tableOf } from "../service/jobs.js";
import { recall } from "../service/memory.js";
import { loadIfStored } from "../service/models.js";
import { moveModels } from "../service/moving.js";
import { itemsOf, labelsOf, nodeLists, testCounts } from "../trees/nodes.js";
import { TreeView } from "../trees/view.js";
import { MOST_COLUMNS, TYPES, valuesText } from "./columns.js";
import { JobList } from "./jobs.js";
import { Rows, useRows } from "./rows.js";

const KINDS = { vote: "A voting forest", mean: "An averaging forest", sum: "A boosted ensemble" };
const COMBINED = { vote: "counts the votes of", mean: "takes the mean of", sum: "adds up" };
const MOST_LABELS = 8, RECENT_JOBS = 10, LONGEST_TITLE = 1000;

// A browser that is new to the model goes on from its latest job, whoever asked that.
async function firstDraft(id) {
  const { draft } = (await recall(id)) ?? {}, [job] = draft ? [] : (await list(1, id)).jobs;
  return draft ?? (job ? { rows: tableOf(job), outcomes: job.question.outcomes } : {});
}

// An address of an earlier release names a model that was kept in this browser.
async function movedFrom(id) {
  const stuck = (await moveModels()).find((each) => each.id === id);
  if (stuck) throw stuck.error;
  return loadIfStored((await recall(id))?.movedTo);
}

export function ModelScreen({ id, question }) {
  const state = useLoaded(async () => {
    const model = (await loadIfStored(id)) ?? (await movedFrom(id));
    return model && [model, await firstDraft(model.id)];
  }, [id]);
  const gone = new Error("The server does not have this model. It may have expired, or belong to another key. Choose its file again, under “New”.");
  return html`
    <${Loading} state=${state}>
      ${(found) => (found ? html`<${Audit} stored=${found[0]} first=${found[1]} question=${question} />` : html`<${Title} text="No such model" /><${Alert} error=${gone} />`)}
    <//>`;
}

function Audit({ stored, first, question }) {
  const draft = useDraft(stored.id, first), rows = useRows(stored, draft.values.rows), { table } = rows;
  const outcomes = Object.fromEntries(Object.entries(draft.values.outcomes ?? {}).map(([label, name]) => [label, name.trim()]).filter(([, name]) => name));
  const model = { ...stored, outcomes };
  const asked = QUESTIONS.find(({ name }) => name === question) ?? QUESTIONS.find(({ name }) => name === (model.file.trees ? "stand-in" : "minimise"));
  function ask(verb, fields, title, names) {
    if (draft.values.rows && !table) throw new Error("The rows that were chosen above cannot be used yet. Wait for them, or remove them.");
    const given = { model: fields.model && model.name, data: fields.data && table.name, ...names };
    return start(verb, { ...fields, title: title.slice(0, LONGEST_TITLE), names: given, outcomes });
  }
  // A form is built afresh for other rows, so that no message about the last ones stays.
  return html`
    <${Title} text=${model.name} />
    <div class="columns">
      <${Summary} file=${model.file} outcomes=${outcomes} naming=${draft.bind("outcomes", {})} />
      <${Rows} model=${model} state=${rows} value=${draft.values.rows}
        onChange=${(given) => draft.change({ rows: given, target: undefined, group: undefined, isUnseen: false, position: undefined })} />
    </div>
    <nav class="tabs" aria-label="Questions">
      ${QUESTIONS.map((each) => html`<a href=${`#/models/${model.id}/${each.name}`} aria-current=${each === asked ? "page" : undefined}>${each.words}</a>`)}
    </nav>
    <${Card} title=${asked.title}>
      <${Loading} state=${{ busy: rows.busy }} saying="Reading its rows…">
        ${() => html`<${asked.Form} key=${JSON.stringify(table?.data)} model=${model} table=${table} draft=${draft} ask=${ask} />`}
      <//>
    <//>
    <${Trees} file=${model.file} table=${table} />
    <${Card} title="Its audit: all the jobs about this model"><${JobList} first=${RECENT_JOBS} model=${model.id} /><//>`;
}

// A booster's first "tree" is the score from which it starts.
const membersOf = (file) => nodeLists(file).filter((nodes, at) => at > 0 || file.combine !== "sum" || nodes.length > 1);

function Summary({ file, outcomes, naming }) {
  const { members, tests, depth } = useMemo(() => {
    const members = membersOf(file);
    return { members, tests: testCounts(file), depth: d3.max(members, (nodes) => itemsOf(nodes).at(-1).depth) ?? 0 };
  }, [file]);
  const labels = labelsOf(file), warnings = file.meta?.warnings;
  const predicts = file.task === "regression" ? "a number" : labels.length > MOST_LABELS ? `one of ${labels.length} labels` : `one of the labels ${listed(labels.map((label) => outcome(label, outcomes)))}`;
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
      ${labels.length > 0 && labels.length <= MOST_LABELS && html`
        <${Fold} title="Name its outcomes" set=${Object.keys(outcomes).length}>
          <div class="fields row">
            ${labels.map((label) => html`
              <${Input} type="text" label=${`Name of ${plain(label)}`} maxlength="100" value=${Object.hasOwn(naming.value, String(label)) ? naming.value[label] : ""}
                onChange=${(name) => naming.onChange({ ...naming.value, [String(label)]: name })} />`)}
          </div>
        <//>`}
      <${Fold} title=${file.features.length > MOST_COLUMNS ? `Its ${MOST_COLUMNS} most tested features` : "Its features"}>
        <${Grid} name="Features" head=${["Feature", "Type", "Tests", "Values"]} rows=${features} />
      <//>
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
