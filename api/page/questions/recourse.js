// A table of people, the outcome that they want, and what they may change to get it.

import { Alert, Choice, Form, Input, Select, TimeLimit, Whole, named, unchosen } from "../parts/controls.js";
import { Fold, breakable } from "../parts/layout.js";
import { TableChooser, useDescribed } from "../parts/tables.js";
import { html } from "../parts/ui.js";
import { count, numeric, outcome } from "../parts/words.js";
import { isOrdered, labelsOf, testedFeatures } from "../trees/nodes.js";
import { NeedsLabels } from "./explain.js";

const FIXED = [undefined, "Cannot change"], ANY = ["any", "May change"];
const WAYS = [FIXED, ["up", "May only rise"], ["down", "May only fall"], ANY];

export function Recourse({ model, table, draft, ask }) {
  const { file } = model, { values, bind } = draft, chosen = useDescribed(values.people), people = values.people ? chosen.value : table;
  const features = testedFeatures(file), moves = values.moves ?? new Map(), group = people?.groups.find((name) => name === values.peopleBy);
  if (file.task === "regression") return html`<${NeedsLabels} />`;

  function advise() {
    const actions = [...moves].filter(([, { direction }]) => direction)
      .map(([name, { direction, most, step }]) => [name, { direction, most: numeric(most), step: numeric(step) }]);
    if (!people) throw new Error("Choose the people first.");
    if (values.wanted === undefined) throw new Error("Choose the outcome that they want.");
    if (!actions.length) throw new Error("Mark at least one column that may change.");
    const fields = {
      model: model.text, rows: people.data, data: table?.data, label: values.wanted, actions: Object.fromEntries(actions), group,
      cutoff: values.cutoff ? values.cutoff / 100 : undefined, max_changes: numeric(values.max_changes), time_limit: numeric(values.time_limit),
    };
    return ask("recourse", fields, `Advice for ${people.name}, by ${model.name}`, { rows: people.name });
  }
  const more = html`
    <${Fold} title="More options" set=${[values.cutoff, values.max_changes, values.time_limit].filter(Boolean).length}>
      <div class="fields">
        <${Input} label="Cutoff, in percent" min="0" max="100" placeholder="The model's own" ...${bind("cutoff")} hint="The least probability that gets the outcome." />
        <${Whole} label="Most changes" placeholder="Any number" ...${bind("max_changes")} hint="In one piece of advice." />
        <${TimeLimit} draft=${draft} />
      </div>
    <//>`;
  return html`
    <p class="muted">The model's rows, above, say which values are realistic, and should be like all applicants. They are also the people, unless you choose others.</p>
    <${TableChooser} label="Choose the people" ...${bind("people")} />
    <${Alert} error=${chosen.error} />
    <${Form} action=${advise} button="Find reasons and advice" more=${more}>
      ${people && html`
        <p>
          The people are the ${count(people.rows, "row")} of <strong>${people.name}</strong>.${" "}
          ${values.people && table && html`<button type="button" class="link" onClick=${() => draft.change({ people: undefined })}>Use ${table.name} instead</button>`}
        </p>`}
      <div class="fields" key="choices">
        <${Select} label="The outcome that they want" options=${unchosen(labelsOf(file).map((label) => [label, outcome(label, model.outcomes)]))} ...${bind("wanted")}
          hint="A notice calls it as it is called here. You can name the outcomes above." />
        <${Select} label="Count each group of" options=${[[undefined, "No column"], ...named(people?.groups ?? [])]} ...${bind("peopleBy")} value=${group}
          hint="To see who has no way out." />
      </div>
      <h3>What may change</h3>
      <ul class="moves">
        ${features.map((feature) => html`
          <${Move} key=${feature.name} feature=${feature} value=${moves.get(feature.name) ?? {}}
            onChange=${(move) => draft.change({ moves: new Map(moves).set(feature.name, move) })} />`)}
      </ul>
    <//>`;
}

function Move({ feature, value, onChange }) {
  const { name } = feature, amount = (field, words) => html`
    <label>
      <small>${words}</small>
      <input type="number" step="any" min="0" aria-label=${`${words} of ${name}`} placeholder="Any" value=${value[field] ?? ""}
        onInput=${(event) => onChange({ ...value, [field]: event.target.value })} />
    </label>`;
  return html`
    <li>
      <strong>${breakable(name)}</strong>
      <${Choice} aria-label=${`Change of ${name}`} options=${isOrdered(feature) ? WAYS : [FIXED, ANY]} value=${value.direction}
        onChange=${(direction) => onChange({ ...value, direction })} />
      ${value.direction && isOrdered(feature) && [amount("most", "Largest change"), amount("step", "Step")]}
    </li>`;
}
