// Takes a table or a model: chosen, dropped, typed, or an example.

import { copyOf } from "../service/files.js";
import { Alert, Busy, Input, Select } from "./controls.js";
import { useAction } from "./hooks.js";
import { Fold } from "./layout.js";
import { html, useRef, useState } from "./ui.js";

const KINDS = {
  table: { formats: "CSV, TSV, Excel, Parquet or ARFF", typing: "Paste rows", sample: "age,buys\n23,no\n41,yes" },
  model: { formats: "XGBoost, LightGBM, CatBoost, ONNX, PMML or a tree file", typing: "Type a tree", sample: "p(q(1,0),0)" },
};
export const DECIMALS = [[undefined, "As the numbers show"], [".", "Point: 1,234.5"], [",", "Comma: 1.234,5"]];

// `onGiven` gets the file's name, its content and how to read it. What it throws is shown here.
export function Picker({ kind, label, example, onGiven }) {
  const { formats, typing, sample } = KINDS[kind];
  const [text, setText] = useState(""), [reading, setReading] = useState({}), [isOver, setOver] = useState(false);
  const last = useRef();
  const { busy, error, run } = useAction(async (name, content, how = {}) => {
    last.current = [name, content instanceof File ? await copyOf(content) : content];
    setReading(how);
    await onGiven(...last.current, how);
  });
  const choose = (event) => {
    const [file] = event.target.files;
    // Without this, choosing the same file again would do nothing.
    if (file) run(file.name, file).then(() => (event.target.value = ""));
  };
  const drag = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setOver(event.type === "dragover");
    const [file] = event.type === "drop" ? event.dataTransfer.files : [];
    if (file) run(file.name, file);
  };
  const bind = (name) => ({ value: reading[name], onChange: (value) => setReading({ ...reading, [name]: value }) });
  const doubts = (option) => kind === "table" && error?.status === 422 && `${error.place} ${error.detail}`.includes(option);
  return html`
    <div class="picker">
      <label class=${isOver ? "drop over" : "drop"} onDragOver=${drag} onDragLeave=${drag} onDrop=${drag}>
        <input type="file" aria-label=${label} onChange=${choose} />
        <strong>${label}</strong>
        <small>or drop it here: ${formats}</small>
      </label>
      ${busy && html`<${Busy}>Reading…<//>`}
      <${Alert} error=${error}>
        ${(doubts("decimal") || doubts("sheet")) && html`
          <div class="fields">
            ${doubts("decimal") && html`<${Select} label="Decimal mark" options=${DECIMALS} ...${bind("decimal")} />`}
            ${doubts("sheet") && html`<${Input} label="Sheet" type="text" placeholder="The first table" ...${bind("sheet")} />`}
          </div>
          <button type="button" onClick=${() => run(...last.current, reading)}>Read it again</button>`}
      <//>
      <div class="other-ways">
        <${Fold} title=${typing}>
          <textarea aria-label=${typing} spellcheck=${false} placeholder=${sample} value=${text} onInput=${(event) => setText(event.target.value)} />
          <button type="button" onClick=${() => run(kind === "table" ? "pasted rows" : "typed model", text)}>Use this ${kind}</button>
        <//>
        ${example && html`<button type="button" class="link" onClick=${() => run(...example)}>Use an example ${kind}</button>`}
      </div>
    </div>`;
}
