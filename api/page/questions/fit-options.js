// The rules and the expert's options of a fit: their fields, and the request that they make.

import { Check, Input, Select, Several, TimeLimit, Whole, named } from "../parts/controls.js";
import { Fold } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { listed, numeric, plain } from "../parts/words.js";
import { groupsIn } from "../screens/columns.js";

const AUTOMATIC = [undefined, "Automatic"];
const FAIRNESS = [["parity", "All rows (parity)"], ["opportunity", "Rows that truly have it (opportunity)"], ["odds", "Those rows, and the others (odds)"]];
const LOSSES = [AUTOMATIC, ["errors", "Errors"], ["brier", "Brier score"], ["log", "Log loss"], ["f1", "F1 score"]];
const SPLITS = [AUTOMATIC, ["value", "One value against the rest"], ["subset", "Any set of values"], ["multiway", "A branch for each value"]];
const SHAPES = [[undefined, "Any tree"], ["list", "A list: if, else if, else"], ["checklist", "A checklist: any one condition"]];
const NUMBERS = ["penalty", "max_depth", "max_leaves", "min_samples_leaf", "max_columns", "time_limit"];
const EXPERT = [...NUMBERS.filter((name) => name !== "max_columns"), "loss", "splits", "balanced", "certificate"];
const DEFAULT_GAP = "5";

const orderedIn = (columns) => columns.filter(({ type }) => type !== "categorical").map(({ name }) => name);

// A rule on a column that has since been left out is neither shown nor sent.
function rulesIn(values, { task, used, others }) {
  const kept = (names = []) => names.filter((name) => orderedIn(used).includes(name));
  const isFair = task === "classification" && groupsIn(others).includes(values.fairTo);
  return { increasing: kept(values.increasing), decreasing: kept(values.decreasing), fairTo: isFair ? values.fairTo : undefined };
}

// A checklist gives a label, so it is neither offered nor sent for a number.
const shapesFor = (task) => SHAPES.filter(([shape]) => task === "classification" || shape !== "checklist");
const shapeIn = (values, task) => shapesFor(task).find(([shape]) => shape === values.shape)?.[0];

export function fitOptions(values, subject) {
  const { increasing, decreasing, fairTo } = rulesIn(values, subject);
  const monotone = [...increasing.map((name) => [name, "increasing"]), ...decreasing.map((name) => [name, "decreasing"])];
  const ofLabels = {
    loss: values.loss, positive: values.positive, class_weight: values.balanced ? "balanced" : undefined, certificate: values.certificate,
    at_least: values.sensitivity ? { sensitivity: Number(values.sensitivity) / 100 } : undefined,
    fairness: fairTo && { column: fairTo, measure: values.measure ?? "parity", gap: Number(values.gap || DEFAULT_GAP) / 100 },
  };
  return {
    ...Object.fromEntries(NUMBERS.map((name) => [name, numeric(values[name])])), splits: values.splits, shape: shapeIn(values, subject.task),
    monotone: monotone.length ? Object.fromEntries(monotone) : undefined, ...(subject.task === "classification" && ofLabels),
  };
}

// With three labels or more and none of interest, a monotone rule is about their order.
function outputWords(values, { target, task }, positive) {
  if (task === "regression") return `The predicted ${target.name}`;
  if (target.distinct <= 2 || values.positive !== undefined) return `The chance of ${plain(positive)}`;
  return `The label, in the order ${listed(target.values.map(plain))},`;
}

export function Rules({ draft, ...subject }) {
  const { values, bind } = draft, { target, task, used, others } = subject;
  const { increasing, decreasing, fairTo } = rulesIn(values, subject), hasLabels = task === "classification" && target.distinct === target.values.length;
  const positive = values.positive ?? (hasLabels ? target.values.at(-1) : "the last label"), output = outputWords(values, subject, positive);
  const free = orderedIn(used).filter((name) => ![...increasing, ...decreasing].includes(name));
  const set = increasing.length + decreasing.length + [fairTo, values.max_columns, shapeIn(values, task), task === "classification" && values.sensitivity].filter(Boolean).length;
  return html`
    <${Fold} title="Rules that the tree must obey" set=${set}>
      <div class="fields">
        ${hasLabels && html`
          <${Select} label="Label of interest" options=${target.values.map((label) => [label, plain(label)])} ...${bind("positive", positive)}
            hint="The one that the rules and the F1 score are about." />`}
        <${Several} label="Never falls with" names=${free} ...${bind("increasing")} value=${increasing} hint=${`${output} never falls as these grow, all else equal.`} />
        <${Several} label="Never rises with" names=${free} ...${bind("decreasing")} value=${decreasing} hint=${`${output} never rises as these grow, all else equal.`} />
        <${Whole} label="Most columns" placeholder="Any number" ...${bind("max_columns")} hint="The tree tests no more different columns than this." />
        <${Select} label="Shape" options=${shapesFor(task)} ...${bind("shape")} value=${shapeIn(values, task)} hint="A list has a leaf under every test." />
        ${task === "classification" && html`
          <${Input} label="Least sensitivity, in percent" min="0" max="100" placeholder="Any" ...${bind("sensitivity")}
            hint=${`Of the rows that have ${plain(positive)}, the tree must find at least this share.`} />
          <${Select} label="Fair to the groups of" options=${[[undefined, "No column"], ...named(groupsIn(others))]} ...${bind("fairTo")}
            hint=${`Each group gets ${plain(positive)} about as often. This column is never tested.`} />`}
        ${fairTo && html`
          <${Select} label="Compared among" options=${FAIRNESS} ...${bind("measure")} hint="The rows of each group whose rates are compared." />
          <${Input} label="Widest gap, in percentage points" min="0" max="100" placeholder=${DEFAULT_GAP} ...${bind("gap")}
            hint="Between any two groups' rates, on these rows." />`}
      </div>
    <//>`;
}

export function ExpertOptions({ draft, task }) {
  const { bind, values } = draft, set = EXPERT.filter((name) => values[name]).length;
  return html`
    <${Fold} title="Expert options" set=${set}>
      <div class="fields">
        <${Whole} label="Most leaves" placeholder="Automatic" ...${bind("max_leaves")} hint="Fewer are easier to read." />
        <${Whole} label="Most levels" min="0" placeholder="Automatic" ...${bind("max_depth")} hint="The most tests on any path. Fewer are quicker to prove." />
        <${Whole} label="Fewest rows in a leaf" placeholder="Automatic" ...${bind("min_samples_leaf")} hint="Larger leaves have surer shares." />
        <${Select} label="Tests on categories" options=${SPLITS} ...${bind("splits")} hint="How one test may part a column's values." />
        <${Input} label="Penalty for each leaf" min="0" placeholder="Automatic" ...${bind("penalty")}
          hint="The loss that a leaf must save. With one, nothing is chosen for you, and no rows are held out." />
        <${TimeLimit} draft=${draft} />
        ${task === "classification" && html`
          <${Select} label="Loss" options=${LOSSES} ...${bind("loss")} hint="Errors and F1 judge the labels. Brier and log judge the probabilities." />
          <${Check} label="Weigh the labels equally" ...${bind("balanced")} hint="A rare label then counts as much as a common one." />
          <${Check} label="With a certificate" ...${bind("certificate")} hint="A proof that others can check." />`}
      </div>
    <//>`;
}
