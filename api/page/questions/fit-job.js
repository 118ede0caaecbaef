// The jobs in which a number is more than a target: an outcome of a treatment, or a count over an exposure.

import { Input, Select, named } from "../parts/controls.js";
import { Fold } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { plain } from "../parts/words.js";
import { groupsIn } from "../screens/columns.js";

const NONE = [undefined, "No column"];
const BETTER = [[undefined, "Higher"], ["lower", "Lower"]];

const amountsIn = (columns) => columns.filter(({ type }) => ["integer", "real"].includes(type)).map(({ name }) => name);

// A column that has since become the target is neither shown nor sent.
function jobIn(values, { task, others }) {
  if (task !== "regression") return {};
  if (groupsIn(others).includes(values.treatment)) {
    const arms = others.find(({ name }) => name === values.treatment).values;
    return { treatment: values.treatment, arms, arm: arms.includes(values.arm) ? values.arm : arms.at(-1) };
  }
  return { exposure: amountsIn(others).includes(values.exposure) ? values.exposure : undefined };
}

// The column that the job reads, which the tree cannot test.
export function jobColumn(values, subject) {
  const { treatment, exposure } = jobIn(values, subject);
  return treatment ?? exposure;
}

export function jobOptions(values, subject) {
  const { treatment, arm, exposure } = jobIn(values, subject);
  if (exposure) return { loss: "poisson", exposure };
  const budget = values.budget ? { share: Number(values.budget) / 100 } : undefined;
  return treatment ? { task: "classification", treatment, positive: arm, better: values.better, at_most: budget } : {};
}

export function JobOptions({ draft, ...subject }) {
  const { values, bind } = draft, { target, task, others } = subject, { treatment, arms, arm, exposure } = jobIn(values, subject);
  return task === "regression" && html`
    <${Fold} title="A trial, or counts over an exposure" set=${[treatment, exposure].filter(Boolean).length}>
      <div class="fields">
        <${Select} label="Treatment" options=${[NONE, ...named(groupsIn(others))]} ...${bind("treatment")} value=${treatment}
          hint=${`The arm that each row got. The tree then says who should get which, for the best ${target.name}.`} />
        ${treatment ? html`
          <${Select} label="Better outcomes are" options=${BETTER} ...${bind("better")} hint="Lower, if the outcome is a cost or a harm." />
          <${Select} label="Arm with a budget" options=${arms.map((each) => [each, plain(each)])} ...${bind("arm")} value=${arm} hint="The arm whose share is told." />
          <${Input} label="Budget, in percent of the rows" min="0" max="100" placeholder="None" ...${bind("budget")} hint=${`At most this share gets ${plain(arm)}.`} />`
        : html`
          <${Select} label="Exposure" options=${[NONE, ...named(amountsIn(others))]} ...${bind("exposure")} value=${exposure}
            hint=${`For how long each row's ${target.name} was counted. Each leaf then gives a rate.`} />`}
      </div>
    <//>`;
}
