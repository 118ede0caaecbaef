// Builds a claim about a model, without any JSON.

import { Form, Input, Select, Several, named } from "../parts/controls.js";
import { html } from "../parts/ui.js";
import { listed, outcome, plain, sentence } from "../parts/words.js";
import { isOrdered, labelsOf, valuesOf } from "../trees/nodes.js";
import { claimWords } from "./claims.js";
import { MoreOptions, domainOptions } from "./domain.js";

const KINDS = [["monotone", "It moves one way as a feature grows"], ["ignores", "It ignores some features"], ["rule", "If some tests hold, then…"]];
const WAYS = [["increasing", "Never falls"], ["decreasing", "Never rises"]];

export function Prove({ model, table, draft, ask }) {
  const { file } = model, { values, bind } = draft, labels = labelsOf(file), kind = values.kind ?? "monotone";
  const called = (label) => outcome(label, model.outcomes);
  const ordered = file.features.filter(({ type }) => type !== "categorical").map(({ name }) => name);
  const hasScore = labels.length === 2, keep = kind !== "rule" && values.keep === "output" ? "output" : "label";
  const thens = [...labels.map((label, at) => [at, `The label is ${called(label)}`]),
    ...(hasScore || !labels.length ? [["at_least", "The score is at least"], ["at_most", "The score is at most"]] : [])];
  const then = values.then ?? thens[0][0], conditions = values.conditions ?? [], isBound = typeof then === "string";
  const claim = {
    monotone: () => ordered.length > 0 && { monotone: { [values.grows ?? ordered[0]]: values.way ?? "increasing" } },
    ignores: () => values.ignored?.length > 0 && { ignores: values.ignored },
    rule: () => conditions.every((each) => each.value !== "") && (!isBound || values.bound)
      && { if: conditions.map((each) => testOf(each, file)), ...(isBound ? { [then]: Number(values.bound) } : { then: labels[then] }) },
  }[kind]();
  const words = claim && claimWords(claim, keep, file.task, model.outcomes);

  function prove() {
    if (!claim) throw new Error(kind === "monotone" ? "No feature of this model has an order." : "The claim is not complete yet.");
    return ask("prove", { model: model.text, data: table?.data, claim, keep, ...domainOptions(values) }, `A claim about ${model.name}: ${words}`);
  }
  const scoreHint = hasScore ? `The score grows with the model's belief in ${called(labels[1])}.` : undefined;
  return html`
    <${Form} action=${prove} button="Prove it" more=${html`<${MoreOptions} draft=${draft} />`}>
      <div class="fields">
        <${Select} label="Kind of claim" options=${KINDS} ...${bind("kind")} />
        ${kind === "monotone" && html`
          <${Select} label="As this grows" options=${named(ordered)} ...${bind("grows")} />
          <${Select} label="The output" options=${WAYS} ...${bind("way")}
            hint=${labels.length > 0 ? `The labels rise in the order ${listed(labels.slice(0, 5).map(called))}${labels.length > 5 ? "…" : "."}` : undefined} />`}
        ${kind === "ignores" && html`<${Several} label="Features" names=${file.features.map(({ name }) => name)} ...${bind("ignored")} />`}
        ${kind !== "rule" && hasScore && html`<${Select} label="About" options=${[["label", "The label"], ["output", "The score"]]} ...${bind("keep")} hint=${scoreHint} />`}
      </div>
      ${kind === "rule" && html`
        <${Conditions} features=${file.features} ...${bind("conditions", [])} />
        <div class="fields">
          <${Select} label="Then" options=${thens} ...${bind("then")} />
          ${isBound && html`<${Input} label="That bound" required ...${bind("bound")} hint=${scoreHint} />`}
        </div>`}
      ${claim && html`<p class="claim">${sentence(words)}</p>`}
    <//>`;
}

const blank = (feature) => ({ name: feature.name, not: false, value: isOrdered(feature) ? "" : valuesOf(feature)[0] });

// A condition never holds for a missing value, with or without `not`.
function testOf({ name, not, value }, file) {
  const feature = file.features.find((each) => each.name === name), negated = feature.type === "boolean" ? not === value : not;
  const tested = isOrdered(feature) ? { le: feature.type === "date" ? value : Number(value) } : feature.values && { in: [value] };
  return { feature: name, ...tested, ...(feature.missing && { missing_as: negated }), ...(negated && { not: true }) };
}

function Conditions({ features, value: conditions, onChange }) {
  const condition = (each, at) => {
    const feature = features.find(({ name }) => name === each.name), values = valuesOf(feature);
    const bind = (field) => ({ value: each[field], onChange: (value) => onChange(conditions.with(at, { ...each, [field]: value })) });
    return html`
      <div class="fields condition">
        <${Select} label=${at ? "And" : "If"} options=${features.map((one) => [one, one.name])} value=${feature} onChange=${(one) => onChange(conditions.with(at, blank(one)))} />
        <${Select} label="Test" options=${values ? [[false, "is"], [true, "is not"]] : [[false, "is at most"], [true, "is above"]]} ...${bind("not")} />
        ${values ? html`<${Select} label="Value" options=${values.map((value) => [value, plain(value)])} ...${bind("value")} />`
          : html`<${Input} label="Value" required type=${feature.type === "date" ? "date" : "number"} ...${bind("value")} />`}
        <button type="button" onClick=${() => onChange(conditions.toSpliced(at, 1))}>Remove</button>
      </div>`;
  };
  return html`
    ${conditions.map(condition)}
    ${features.length > 0 && html`<button type="button" onClick=${() => onChange([...conditions, blank(features[0])])}>Add a test</button>`}`;
}
