// A table as it was read, and the fit that is asked of it.

import { Form, Loading, Notes, Select, named } from "../parts/controls.js";
import { useDraft, useLoaded } from "../parts/hooks.js";
import { Card, Grid, Title } from "../parts/layout.js";
import { DECIMALS } from "../parts/picker.js";
import { html, useState } from "../parts/ui.js";
import { count, listed, number, plain } from "../parts/words.js";
import { JobOptions, jobColumn, jobOptions } from "../questions/fit-job.js";
import { ExpertOptions, Rules, fitOptions } from "../questions/fit-options.js";
import { call } from "../service/http.js";
import { start } from "../service/jobs.js";
import { recall, remember } from "../service/memory.js";
import { Columns, MOST_COLUMNS, groupsIn, isUsed, typeOf } from "./columns.js";

const TASKS = [["classification", "A label"], ["regression", "A number"]];
const FIRST_ROWS = 5, MOST_WARNINGS = 5;

export function TableScreen({ id }) {
  const [changes, setChanges] = useState(0);
  const note = useLoaded(async () => ({ name: "A table", reading: {}, ...(await recall(id)) }), [changes]);
  const reread = (changed) => remember(id, changed).then(() => setChanges(changes + 1));
  return html`<${Loading} state=${note}>${(value) => html`<${Reading} key=${changes} id=${id} ...${value} reread=${reread} />`}<//>`;
}

function Reading({ id, name, reading, sheets = [], draft, reread }) {
  const data = { dataset: id, ...reading };
  const described = useLoaded(() => call("describe", { data, head: FIRST_ROWS }), []), table = described.value;
  // The sheets are remembered, so that one which cannot be read can be left again.
  const allSheets = table?.sheets ?? sheets;
  const bind = (field, value) => ({
    value, onChange: (given) => reread({ reading: { ...reading, [field]: given }, sheets: allSheets }),
  });
  const sheet = allSheets.length > 0 && html`<${Select} label="Sheet" options=${named(allSheets)} ...${bind("sheet", table?.sheet ?? reading.sheet)} />`;
  const decimal = html`<${Select} label="Decimal mark" options=${DECIMALS} ...${bind("decimal", reading.decimal)} />`;
  const firstRows = html`
    <${Card} title="The first rows">
      ${table && html`<${FirstRows} table=${table} />`}
      <div class="fields">${!table && sheet}${decimal}</div>
    <//>`;
  return html`
    <${Title} text=${name}>${table && `${count(table.rows, "row")}, ${count(table.columns.length, "column")}`}<//>
    <${Loading} state=${described} saying="Reading the table…">
      ${() => html`<${Fit} id=${id} name=${name} data=${data} table=${table} first=${draft} sheet=${sheet}>${firstRows}<//>`}
    <//>
    ${described.error?.status === 422 && firstRows}`;
}

function Fit({ id, name, data, table, first, sheet, children }) {
  // What was chosen for another sheet may not suit this one.
  const suits = first?.sheet === table.sheet && table.columns.some((column) => column.name === first.target);
  const draft = useDraft(id, suits ? first : { sheet: table.sheet, target: table.columns.at(-1).name, uses: new Map(), types: new Map() });
  const { values } = draft, target = table.columns.find((column) => column.name === values.target);
  const task = values.task ?? target.task, others = table.columns.filter((column) => column !== target);
  const ofTheJob = jobColumn(values, { task, others }), features = others.filter(({ name }) => name !== ofTheJob);
  const used = features.filter((column) => isUsed(column, values)).map((column) => ({ ...column, type: typeOf(column, values) }));
  const subject = { target, task, used, others };

  function fit() {
    // Naming its type keeps a column that the automatic fit would leave out.
    const typed = used.filter((column) => values.types.has(column.name) || (column.left_out && column.type) || column.type === "date");
    const fields = {
      data, target: target.name, task, skip_unlabelled: true, ...fitOptions(values, subject), ...jobOptions(values, subject),
      ignore: features.filter((column) => !isUsed(column, values)).map((column) => column.name),
      types: Object.fromEntries(typed.map((column) => [column.name, column.type])),
    };
    return start("fit", fields, {
      title: `Predict ${target.name} from ${name}`, from: { address: `#/tables/${id}`, words: "Change the columns or the rules" },
      table: { name, data, groups: groupsIn(others) }, target: target.name,
    });
  }
  const more = html`
    <${Rules} draft=${draft} ...${subject} />
    <${JobOptions} draft=${draft} ...${subject} />
    <${ExpertOptions} draft=${draft} task=${task} />`;
  return html`
    <${Card} title="What to predict">
      <${Form} action=${fit} button="Fit a tree" more=${more}>
        <div class="fields">
          ${sheet}
          <${Select} label="Column to predict" options=${named(table.columns.map((column) => column.name))} value=${target.name}
            onChange=${(chosen) => draft.change({ target: chosen, task: undefined, positive: undefined })} />
          <${Select} label="It is" options=${TASKS} ...${draft.bind("task", task)} hint=${aboutTarget(target, task)} />
        </div>
        <${Notes} kind="warnings" notes=${warnings(subject, values)} />
      <//>
    <//>
    ${children}
    <${Columns} columns=${table.columns} target=${target} draft=${draft} />`;
}

function aboutTarget({ distinct, values, min, max }, task) {
  if (task === "regression") return typeof min === "number" ? `From ${number(min)} to ${number(max)}.` : undefined;
  return distinct <= 5 ? `One of ${values.map(plain).join(", ")}.` : `One of ${count(distinct, "value")}.`;
}

function warnings({ target, task, used, others }, values) {
  const about = [
    target.left_out && `${target.name} may be a poor column to predict: ${target.left_out}.`,
    task === "classification" && !target.left_out && target.warning && `${target.name} ${target.warning}.`,
    task === "classification" && target.task === "regression" && `Each of the ${target.distinct} numbers in ${target.name} will be a label of its own.`,
    task === "regression" && !["integer", "real", "boolean"].includes(target.type) && `${target.name} does not hold numbers.`,
    target.missing > 0 && `Rows with no ${target.name} are left out: ${target.missing}.`,
    !used.length && "No column is left to predict from.",
    ...others.filter((column) => column.left_out).map((column) =>
      `${column.name} is ${isUsed(column, values) ? "used, although" : "left out, because"} ${column.left_out}.`),
  ].filter(Boolean);
  const doubted = used.filter((column) => column.warning && !column.left_out && !values.types.has(column.name)).map(({ name }) => name);
  const rest = about.length > MOST_WARNINGS || doubted.length > MOST_WARNINGS ? "Other columns have warnings, below."
    : doubted.length > 0 && `See the warning below about ${listed(doubted)}.`;
  return [...about.slice(0, MOST_WARNINGS), rest].filter(Boolean);
}

function FirstRows({ table }) {
  const cell = (value) => (value === null ? html`<span class="muted">missing</span>` : typeof value === "number" && !Number.isInteger(value) ? number(value, 6) : plain(value));
  const rows = table.head.map((row, at) => [at + 1, ...row.slice(0, MOST_COLUMNS).map(cell)]);
  return html`<${Grid} name="Rows" kind="rows" head=${["", ...table.columns.slice(0, MOST_COLUMNS).map(({ name }) => name)]} rows=${rows} />`;
}
