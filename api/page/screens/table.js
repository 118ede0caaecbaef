// A table as it was read, and the fit that is asked of it.

import { Form, Loading, Notes, Select, named } from "../parts/controls.js";
import { useDraft, useLoaded } from "../parts/hooks.js";
import { Card, Grid, Title } from "../parts/layout.js";
import { DECIMALS } from "../parts/picker.js";
import { nameOf } from "../parts/tables.js";
import { html, useRef, useState } from "../parts/ui.js";
import { count, listed, number, plain } from "../parts/words.js";
import { ExpertOptions, Rules, fitOptions } from "../questions/fit-options.js";
import { PURPOSES, Purposes } from "../questions/purposes.js";
import { TYPE_ADVICE } from "../service/failures.js";
import { call } from "../service/http.js";
import { start } from "../service/jobs.js";
import { recall, remember } from "../service/memory.js";
import { Columns, MOST_COLUMNS, isUsed, typeOf } from "./columns.js";

const FIRST_ROWS = 5, MOST_WARNINGS = 5;

export function TableScreen({ id }) {
  const note = useLoaded(async () => ({ name: "A table", reading: {}, sheets: [], ...(await recall(id)) }), []);
  return html`<${Loading} state=${note}>${(value) => html`<${Reading} id=${id} note=${value} />`}<//>`;
}

// The sheet and the decimal mark stay in place while the table is read again, and so keep the focus.
function Reading({ id, note }) {
  const [reading, setReading] = useState(note.reading), sheets = useRef(note.sheets), data = { dataset: id, ...reading };
  const described = useLoaded(() => Promise.all([call("describe", { data, head: FIRST_ROWS }), recall(id)]), [reading]);
  const [table, latest] = described.value ?? [], sheet = reading.sheet ?? table?.sheet;
  // The sheets are remembered, so that one which cannot be read can be left again.
  sheets.current = table?.sheets ?? sheets.current;
  const reread = (field) => (given) => {
    setReading({ ...reading, [field]: given });
    remember(id, { reading: { ...reading, [field]: given }, sheets: sheets.current });
  };
  return html`
    <div class="heading">
      <${Title} text=${note.name}>${table ? `${count(table.rows, "row")}, ${count(table.columns.length, "column")}` : "\u00a0"}<//>
      ${sheets.current.length > 1 && html`<${Select} label="Sheet" options=${named(sheets.current)} value=${sheet} onChange=${reread("sheet")} />`}
      <${Select} label="Decimal mark" options=${DECIMALS} value=${reading.decimal} onChange=${reread("decimal")} />
    </div>
    <${Loading} state=${described} saying="Reading the table…">
      ${() => (table.rows ? html`<${Fit} id=${id} name=${nameOf(note.name, sheet, table.sheets)} data=${{ ...data, sheet: sheet ?? undefined }} table=${table} first=${latest?.draft} />`
        : html`<p class="alert" role="alert">This table has a header, but no rows.</p>`)}
    <//>`;
}

function Fit({ id, name, data, table, first }) {
  // What was chosen for another sheet may not suit this one.
  const suits = first?.sheet === table.sheet && table.columns.some((column) => column.name === first.target);
  const draft = useDraft(id, suits ? first : { sheet: table.sheet, target: table.columns.at(-1).name, uses: new Map(), types: new Map() });
  const { values } = draft, purpose = PURPOSES.find((each) => each.name === values.purpose) ?? PURPOSES[0];
  const target = table.columns.find((column) => column.name === values.target), others = table.columns.filter((column) => column !== target);
  const { options, lacking, ...job } = purpose.read(values, { target, others }), features = others.filter((column) => column.name !== job.side);
  const used = features.filter((column) => isUsed(column, values)).map((column) => ({ ...column, type: typeOf(column, values) }));
  const subject = { ...job, purpose: purpose.name, target, used, others };

  function fit() {
    if (lacking) throw new Error(`Choose ${lacking}.`);
    // Naming its type keeps a column that the automatic fit would leave out. A penalty would not find dates.
    const typed = used.filter((column) => values.types.has(column.name) || (column.left_out && column.type) || ["date", "datetime"].includes(column.type));
    return start("fit", {
      title: `${purpose.title(target.name)} from ${name}`, names: { data: name },
      data, target: target.name, skip_unlabelled: true, ...fitOptions(values, subject), ...options,
      ignore: features.filter((column) => !isUsed(column, values)).map((column) => column.name),
      types: Object.fromEntries(typed.map((column) => [column.name, column.type])),
    });
  }
  const more = html`<${Rules} draft=${draft} ...${subject} /><${ExpertOptions} draft=${draft} ...${subject} />`;
  return html`
    <${Card} aria-label="The question">
      <${Form} action=${fit} button="Fit a tree" more=${more}>
        <${Purposes} ...${draft.bind("purpose", purpose.name)} />
        <div class="fields">
          <${Select} label=${purpose.target} options=${named(table.columns.map((column) => column.name))} value=${target.name}
            onChange=${(chosen) => draft.change({ target: chosen, task: undefined, positive: undefined })} />
          <${purpose.Fields} draft=${draft} ...${subject} />
        </div>
        <${Notes} kind="warnings" notes=${warnings(subject, values)} />
      <//>
    <//>
    <${Card} title="The first rows"><${FirstRows} table=${table} /><//>
    <${Columns} columns=${table.columns} target=${target} side=${job.side} draft=${draft} />`;
}

function warnings({ target, task, purpose, used, others, side }, values) {
  const hasLabels = task === "classification" && purpose !== "treat";
  const about = [
    target.left_out && `${target.name} may be a poor column to predict: ${target.left_out}.`,
    hasLabels && !target.left_out && target.warning && `${target.name} ${target.warning}.`,
    hasLabels && target.task === "regression" && `Each of the ${target.distinct} numbers in ${target.name} will be a label of its own.`,
    !hasLabels && !["integer", "real", "boolean"].includes(target.type) && `${target.name} does not hold numbers.`,
    target.missing > 0 && `Rows with no ${target.name} are left out: ${target.missing}.`,
    !used.length && "No column is left to predict from.",
    ...others.filter((column) => column.left_out && column.name !== side).map((column) =>
      `${column.name} is ${isUsed(column, values) ? "used, although" : "left out, because"} ${column.left_out.replace(...TYPE_ADVICE)}.`),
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
