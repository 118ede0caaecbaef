// Two models, to be compared at every point.

import { Form } from "../parts/controls.js";
import { Picker } from "../parts/picker.js";
import { html } from "../parts/ui.js";
import { loadModel, storeModel } from "../service/models.js";
import { MoreOptions, domainOptions } from "./domain.js";

export function Compare({ model, table, draft, ask }) {
  const { other } = draft.values;
  async function given(name, content) {
    draft.change({ other: undefined });
    draft.change({ other: { name, id: (await storeModel(name, content)).id } });
  }
  async function compare() {
    if (!other) throw new Error("Choose the other model first.");
    const fields = { a: model.text, b: (await loadModel(other.id)).text, data: table?.data, ...domainOptions(draft.values) };
    return ask("equivalent", fields, `Compare ${model.name} with ${other.name}`, { a: model.name, b: other.name });
  }
  return html`
    <p class="muted">Either they give the same answer at every point, or you see a point where they do not.</p>
    <${Picker} kind="model" label="Choose the other model" onGiven=${given} />
    <${Form} action=${compare} button="Compare them" more=${html`<${MoreOptions} draft=${draft} />`}>
      ${other && html`<p>The other model is <strong>${other.name}</strong>.</p>`}
    <//>`;
}
