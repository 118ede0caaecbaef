// A table that is chosen beside a question: its file, its sheet, and what it holds.

import { call, upload } from "../service/http.js";
import { Select, named } from "./controls.js";
import { useLoaded } from "./hooks.js";
import { Picker } from "./picker.js";
import { html } from "./ui.js";

const MOST_GROUPS = 50;

export const groupsIn = (columns) => columns.filter(({ distinct }) => distinct > 1 && distinct <= MOST_GROUPS).map(({ name }) => name);
export const nameOf = (file, sheet, sheets) => (sheets.length > 1 ? `${file}, sheet ${sheet}` : file);

// The `value` has the table's `name`, and its `data` as a request names it. The picker stays where
// it is once a file is chosen, so that the focus does too.
export function TableChooser({ label, value, onChange }) {
  async function given(file, content, reading) {
    onChange(undefined);
    const data = await upload(content, reading), { sheet, sheets } = await call("describe", { data, head: 0 });
    onChange(onSheet({ file, data, sheets }, sheet));
  }
  return html`
    <${Picker} kind="table" label=${label} onGiven=${given} />
    ${value?.sheets?.length > 1 && html`
      <div class="fields">
        <${Select} label="Sheet" options=${named(value.sheets)} value=${value.data.sheet} onChange=${(sheet) => onChange(onSheet(value, sheet))} />
      </div>`}`;
}

const onSheet = ({ file, data, sheets }, sheet) => ({ file, sheets, name: nameOf(file, sheet, sheets), data: { ...data, sheet: sheet ?? undefined } });

// Its value is the chosen table with its count of `rows`, its `columns`, and those that make `groups`.
export function useDescribed(chosen) {
  return useLoaded(async () => {
    if (!chosen) return undefined;
    const { rows, columns } = await call("describe", { data: chosen.data, head: 0 });
    return { ...chosen, rows, columns, groups: groupsIn(columns) };
  }, [JSON.stringify(chosen)]);
}
