// The rules and the expert's options of a fit: their fields, and the request that they make.

import { Check, Input, Select, Several, TimeLimit, Whole, named } from "../parts/controls.js";
import { Fold } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { numeric, plain } from "../parts/words.js";
import { groupsIn } from "../parts/tables.js";

const AUTOMATIC = [undefined, "Automatic"];
const FAIRNESS = [["parity", "All rows (parity)"], ["opportunity", "Rows that truly have it (opportunity)"], ["odds", "Those rows, and the others (odds)"]];
const LOSSES = [AUTOMATIC, ["errors", "Errors"], ["brier", "Brier score"], ["log", "Log loss"], ["f1", "F1 score"]];
const SPLITS = [AUTOMATIC, ["value", "One value against the rest"], ["subset", "Any set of values"], ["multiway", "A branch for each value"]];
const SHAPES = [[undefined, "Any tree"], ["list", "A list: if, else if, else"]];
const NUMBERS = ["penalty", "max_depth", "max_leaves", "min_samples_leaf", "max_columns", "time_limit"];
const EXPERT = [...NUMBERS.filter((name) => name !== "max_columns"), "splits"];
const OF_PREDICTED_LABELS = ["loss", "balanced", "certificate"];
const DEFAULT_GAP = "5";

const orderedIn = (columns) => columns.filter(({ type }) => type !== "categorical").map(({ name }) => name);

const predictsLabels = ({ purpose, task }) => purpose === "predict" && task === "classification";

// A rule on a column that has since been left out is neither shown nor sent.
function rulesIn(values, { task, used, others, side, purpose }) {
  const kept = (names = []) => names.filter((name) => orderedIn(used).includes(name));
  const groups = task === "classification" ? groupsIn(others).filter((name) => name !== side) : [];
  return {
    increasing: kept(values.increasing), decreasing: kept(values.decreasing), groups, fairTo: groups.find((name) => name === values.fairTo),
    // Nobody sees which arm a row truly needs, so a policy's groups are compared on all rows.
    measure: purpose === "treat" ? "parity" : values.measure ?? "parity", shape: purpose === "catch" ? undefined : values.shape,
  };
}

export function fitOptions(values, subject) {
  const { increasing, decreasing, fairTo, measure, shape } = rulesIn(values, subject), { positive } = subject;
  // A rule names its label, so that it means the same under every loss.
  const way = (direction) => (positive === undefined ? direction : { [String(positive)]: direction });
  const monotone = [...increasing.map((name) => [name, way("increasing")]), ...decreasing.map((name) => [name, way("decreasing")])];
  return {
    ...Object.fromEntries(NUMBERS.map((name) => [name, numeric(values[name])])), splits: values.splits, shape,
    monotone: monotone.length ? Object.fromEntries(monotone) : undefined,
    fairness: fairTo && { column: fairTo, measure, gap: Number(values.gap || DEFAULT_GAP) / 100 },
    ...(predictsLabels(subject) && { loss: values.loss, class_weight: values.balanced ? "balanced" : undefined, certificate: values.certificate }),
  };
}

export function Rules({ draft, ...subject }) {
  const { values, bind } = draft, { target, task, used, purpose, positive } = subject;
  const { increasing, decreasing, fairTo, groups, shape } = rulesIn(values, subject);
  const label = positive === undefined ? "the label of interest" : plain(positive);
  const output = task === "regression" ? (purpose === "last" ? "The risk of the event" : `The predicted ${target.name}`) : `The chance of ${label}`;
  const holds = (move) => `${output} never ${move} as these grow, all else equal.${task === "regression" ? "" : " A fit that only counts errors holds the label to this, and not its chance."}`;
  const besides = (taken) => orderedIn(used).filter((name) => !taken.includes(name));
  const set = increasing.length + decreasing.length + [fairTo, values.max_columns, shape].filter(Boolean).length;
  return html`
    <${Fold} title="Rules that the tree must obey" set=${set}>
      <div class="fields">
        ${predictsLabels(subject) && positive !== undefined && html`
          <${Select} label="Label of interest" options=${target.values.map((each) => [each, plain(each)])} ...${bind("positive")} value=${positive}
            hint="The one that the rules and the F1 score are about." />`}
        <${Several} label="Never falls with" names=${besides(decreasing)} ...${bind("increasing")} value=${increasing} hint=${holds("falls")} />
        <${Several} label="Never rises with" names=${besides(increasing)} ...${bind("decreasing")} value=${decreasing} hint=${holds("rises")} />
        <${Whole} label="Most columns" placeholder="Any number" ...${bind("max_columns")} hint="The tree tests no more different columns than this." />
        ${purpose !== "catch" && html`<${Select} label="Shape" options=${SHAPES} ...${bind("shape")} hint="A list has a leaf under every test." />`}
        ${task === "classification" && html`
          <${Select} label="Fair to the groups of" options=${[[undefined, "No column"], ...named(groups)]} ...${bind("fairTo")}
            hint=${`Each group gets ${label} about as often. This column is never tested.`} />`}
        ${fairTo && purpose !== "treat" && html`
          <${Select} label="Compared among" options=${FAIRNESS} ...${bind("measure")} hint="The rows of each group whose rates are compared." />`}
        ${fairTo && html`
          <${Input} label="Widest gap, in percentage points" min="0" max="100" placeholder=${DEFAULT_GAP} ...${bind("gap")}
            hint="Between any two groups' rates, on these rows." />`}
      </div>
    <//>`;
}

export function ExpertOptions({ draft, ...subject }) {
  const { bind, values } = draft, set = [...EXPERT, ...(predictsLabels(subject) ? OF_PREDICTED_LABELS : [])].filter((name) => values[name]).length;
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
        ${predictsLabels(subject) && html`
          <${Select} label="Loss" options=${LOSSES} ...${bind("loss")} hint="Errors and F1 judge the labels. Brier and log judge the probabilities." />
          <${Check} label="Weigh the labels equally" ...${bind("balanced")} hint="A rare label then counts as much as a common one." />
          <${Check} label="With a certificate" ...${bind("certificate")} hint="A proof that others can check." />`}
      </div>
    <//>`;
}
