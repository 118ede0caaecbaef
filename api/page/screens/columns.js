// A table's columns: which are used, their types, their values and their warnings.

import { Choice, Input } from "../parts/controls.js";
import { Card, breakable } from "../parts/layout.js";
import { html, useState } from "../parts/ui.js";
import { count, number, plain, sentence } from "../parts/words.js";
import { TYPE_ADVICE } from "../service/failures.js";

export const TYPES = {
  real: "Number", integer: "Whole number", boolean: "Yes or no", categorical: "Category", date: "Date",
  day_first_date: "Date, day first", month_first_date: "Date, month first", datetime: "Date and time",
  time: "Time of day", duration: "Duration", percentage: "Percentage",
};
const UNITS = { percent: "percentage", time: "time", datetime: "datetime", days: "duration", seconds: "duration" };
export const MOST_COLUMNS = 200;
const AT_FIRST = 20, SHOWN_VALUES = 4;

export const isUsed = (column, { uses }) => uses.get(column.name) ?? !column.left_out;
export const typeOf = (column, { types }) => types.get(column.name) ?? UNITS[column.unit] ?? column.type;

export function valuesText({ values = [], distinct = values.length, min, max }) {
  const write = (end) => (typeof end === "number" ? number(end) : end);
  if (min != null || max != null) return [min != null && `from ${write(min)}`, max != null && `to ${write(max)}`].filter(Boolean).join(" ");
  return values.slice(0, SHOWN_VALUES).map(plain).join(", ") + (distinct > SHOWN_VALUES ? ` and ${count(distinct - SHOWN_VALUES, "other")}` : "");
}

export function Columns({ columns, target, side, draft }) {
  const [sought, setSought] = useState(""), [most, setMost] = useState(AT_FIRST), { values } = draft;
  const matching = columns.filter(({ name }) => name.toLowerCase().includes(sought.toLowerCase()));
  const shown = matching.filter((column, at) => at < most || column === target || column.warning || column.left_out).slice(0, most + MOST_COLUMNS);
  const setter = (field, column) => (value) => draft.change({ [field]: new Map(values[field]).set(column.name, value) });
  const useAll = (isOn) => draft.change({ uses: new Map([...values.uses, ...matching.map((column) => [column.name, isOn && !column.left_out])]) });

  const entry = (column) => {
    const { name, left_out, missing } = column, isTarget = column === target || name === side, isOn = isTarget || isUsed(column, values);
    const warning = left_out?.replace(...TYPE_ADVICE) ?? (values.types.has(name) ? null : column.warning && `it ${column.warning.replace("`types`", "the type Date")}`);
    return html`
      <li key=${name} class=${isOn ? "" : "unused"}>
        <label class="check">
          <input type="checkbox" aria-label=${`Use ${name}`} checked=${isOn} disabled=${isTarget} onChange=${(event) => setter("uses", column)(event.target.checked)} />
          <strong>${breakable(name)}</strong>
        </label>
        ${isTarget ? html`<span class="badge">${name === side ? "Read, but not tested" : "The target"}</span>` : html`
          <${Choice} aria-label=${`Type of ${name}`} options=${Object.entries(TYPES)} value=${typeOf(column, values)} onChange=${setter("types", column)} />`}
        <div>
          <span class="muted">${[valuesText(column), missing > 0 && `${missing.toLocaleString("en")} missing`].filter(Boolean).join("; ")}</span>
          ${warning && html`<span class="warning">${sentence(warning)}</span>`}
        </div>
      </li>`;
  };
  return html`
    <${Card} title="The columns">
      <div class="tools">
        <span class="muted">The tree may test those that are ticked.</span>
        <button type="button" class="link" onClick=${() => useAll(true)}>Tick all that suit</button>
        <button type="button" class="link" onClick=${() => useAll(false)}>Tick none</button>
      </div>
      ${columns.length > AT_FIRST && html`<div class="fields"><${Input} label="Find a column" type="search" value=${sought} onChange=${setSought} /></div>`}
      <ul class="column-list">${shown.map(entry)}</ul>
      ${shown.length < matching.length && html`
        <button type="button" class="link" onClick=${() => setMost(most + MOST_COLUMNS)}>Show more columns (${matching.length - shown.length} hidden)</button>`}
    <//>`;
}
