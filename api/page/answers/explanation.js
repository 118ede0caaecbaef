// Why a row gets its label, and the nearest change that gives another.

import { html } from "../parts/ui.js";
import { SavePoints, Verdict } from "./statement.js";

export function Explanation({ result: { row, counterfactual, changes }, shown: { statements: [reason, change] } }) {
  return html`
    <div class="columns">
      <${Verdict} statement=${reason} />
      ${change && html`
        <${Verdict} statement=${change} name="The nearest change">
          ${counterfactual && html`<${SavePoints} statement=${change} points=${[row, { ...counterfactual, ...changes }]} />`}
        <//>`}
    </div>`;
}
