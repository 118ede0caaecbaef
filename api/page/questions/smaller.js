// A smaller tree for a model: one that always agrees, or one that comes close.

import { Check, Form, Notes, Whole } from "../parts/controls.js";
import { html } from "../parts/ui.js";
import { numeric } from "../parts/words.js";
import { isOrdered, testedFeatures } from "../trees/nodes.js";
import { MoreOptions, domainOptions } from "./domain.js";

const DEFAULT_LEAVES = "8";
const LARGE_FOREST = 20; // trees

export function Minimise({ model, table, draft, ask }) {
  const { values, bind } = draft, onRows = table && values.onRows;
  const scope = onRows ? { scope: "data", data: table.data } : {};
  const minimise = () => ask("minimize", { model: model.text, certificate: values.certificate, ...scope, ...domainOptions(values) }, `Minimise ${model.name}`);
  const isLarge = model.file.trees?.length > LARGE_FOREST && !onRows;
  return html`
    <${Form} action=${minimise} button="Minimise" more=${html`<${MoreOptions} draft=${draft} />`}>
      <p class="muted">The new tree gives the same answer as the model, and no smaller tree does.</p>
      <div class="fields">
        ${table && html`<${Check} label=${`Only on the rows of ${table.name}`} ...${bind("onRows")} hint="Far smaller, but it says nothing of other rows." />`}
        <${Check} label="With a certificate" ...${bind("certificate")} hint="A proof that others can check without the solver." />
      </div>
      <${Notes} kind="warnings" notes=${isLarge && ["A tree that always agrees with so large a forest is usually too large to find. A stand-in is the readable choice."]} />
    <//>`;
}

export function StandIn({ model, table, draft, ask }) {
  const { values } = draft;
  const isUnbounded = testedFeatures(model.file).some((feature) => isOrdered(feature) && !("min" in feature && "max" in feature));
  function find() {
    if (isUnbounded && !table) throw new Error("Choose its rows first, above. The model does not say what range its numbers have.");
    const fields = { model: model.text, data: table?.data, max_leaves: numeric(values.leaves || DEFAULT_LEAVES), ...domainOptions(values) };
    return ask("frontier", fields, `Stand-ins for ${model.name}`);
  }
  return html`
    <${Form} action=${find} button="Find stand-ins" more=${html`<${MoreOptions} draft=${draft} />`}>
      <p class="muted">For each size, the tree that disagrees with the model least${table ? `, on the rows of ${table.name}` : ""}. You then pick the size.</p>
      <div class="fields"><${Whole} label="Most leaves" placeholder=${DEFAULT_LEAVES} ...${draft.bind("leaves")} /></div>
    <//>`;
}
