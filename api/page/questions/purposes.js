// What a tree can be for. Each purpose has a name for its `target`, its own `Fields`, and `read`s the form.
// That gives its `options`, the `side` column that the tree cannot test, the `positive` label that
// rules are about, and what is still `lacking`. A choice that no longer suits the table counts as none.

import { Input, Select, named, unchosen } from "../parts/controls.js";
import { groupsIn } from "../parts/tables.js";
import { html } from "../parts/ui.js";
import { count, number, plain } from "../parts/words.js";

const TASKS = [["classification", "A label"], ["regression", "A number"]];
const SHAPES = [[undefined, "Any tree"], ["checklist", "A checklist: any one condition"], ["list", "A list: if, else if, else"]];
const BETTER = [[undefined, "Higher"], ["lower", "Lower"]];
const DEFAULT_FLOOR = "95", FEW_LABELS = 5;

const ofType = (columns, ...types) => columns.filter(({ type }) => types.includes(type)).map(({ name }) => name);
const among = (choices, value) => choices.find((each) => each === value);
const labelled = (labels) => labels.map((label) => [label, plain(label)]);

function aboutTarget({ distinct, values, min, max }, task) {
  if (task === "regression") return typeof min === "number" ? `From ${number(min)} to ${number(max)}.` : undefined;
  return distinct > FEW_LABELS ? `One of ${count(distinct, "value")}.` : distinct ? `One of ${values.map(plain).join(", ")}.` : undefined;
}

const predict = {
  name: "predict", words: "To rank or predict", example: "Who will leave? What will it sell for?", target: "Column to predict",
  title: (target) => `Predict ${target}`,
  read(values, { target }) {
    const task = values.task ?? target.task, hasLabels = task === "classification" && target.distinct === target.values.length;
    const chosen = hasLabels ? among(target.values, values.positive) : undefined;
    return { task, options: { task, positive: chosen }, positive: hasLabels ? chosen ?? target.values.at(-1) : undefined };
  },
  Fields: ({ draft, target, task }) => html`<${Select} label="It is" options=${TASKS} ...${draft.bind("task", task)} hint=${aboutTarget(target, task)} />`,
};

const catchCases = {
  name: "catch", words: "To catch at least so many cases", example: "Miss at most 5% of the injuries.", target: "Column with the cases",
  title: (target) => `Catch cases of ${target}`,
  read(values, { target }) {
    const positive = among(target.values, values.positive), at_least = { sensitivity: Number(values.floor || DEFAULT_FLOOR) / 100 };
    return {
      task: "classification", options: { task: "classification", positive, at_least, shape: values.rule }, positive,
      lacking: positive === undefined && "the label that marks a case",
    };
  },
  Fields: ({ draft: { bind }, target, positive }) => html`
    <${Select} label="A case is" options=${unchosen(labelled(target.values))} ...${bind("positive")} value=${positive} />
    <${Input} label="Catch at least, in percent" min="0" max="100" placeholder=${DEFAULT_FLOOR} ...${bind("floor")}
      hint="Of new cases. The tree then raises as few false alarms as it can." />
    <${Select} label="Form of the rule" options=${SHAPES} ...${bind("rule")} hint="A checklist prints as a card." />`,
};

const treat = {
  name: "treat", words: "To choose a treatment", example: "Who should get the offer, after a trial?", target: "Column with the outcome",
  title: (target) => `Choose a treatment for ${target}`,
  read(values, { others }) {
    const treatment = among(groupsIn(others), values.treatment), arms = others.find(({ name }) => name === treatment)?.values ?? [];
    const positive = among(arms, values.arm) ?? arms.at(-1), at_most = values.budget ? { share: Number(values.budget) / 100 } : undefined;
    return {
      task: "classification", options: { task: "classification", treatment, positive, better: values.better, at_most }, side: treatment, positive, arms,
      lacking: !treatment && "the column with the treatment",
    };
  },
  Fields: ({ draft: { bind }, others, side, arms, positive }) => html`
    <${Select} label="Better outcomes are" options=${BETTER} ...${bind("better")} hint="Lower, if the outcome is a cost or a harm. Yes counts as 1, and no as 0." />
    <${Select} label="Treatment" options=${unchosen(named(groupsIn(others)))} ...${bind("treatment")} value=${side} hint="The column with the arm that each row got." />
    ${side && html`
      <${Select} label="Arm with a budget" options=${labelled(arms)} ...${bind("arm")} value=${positive} hint="The one that costs something. The answer says how many get it." />
      <${Input} label="Budget, in percent of the rows" min="0" max="100" placeholder="None" ...${bind("budget")} hint=${`At most this share of the rows gets the arm ${plain(positive)}.`} />`}`,
};

const rate = {
  name: "rate", words: "To rate counts", example: "How many claims in a year of cover?", target: "Column with the counts",
  title: (target) => `Rate ${target}`,
  read(values, { others }) {
    const exposure = among(ofType(others, "integer", "real"), values.exposure);
    return { task: "regression", options: { loss: "poisson", exposure }, side: exposure };
  },
  Fields: ({ draft, others, side }) => html`
    <${Select} label="Exposure" options=${[[undefined, "The same for every row"], ...named(ofType(others, "integer", "real"))]}
      ...${draft.bind("exposure")} value=${side} hint="For how long each row was counted. Each leaf gives a rate for one unit of it." />`,
};

const last = {
  name: "last", words: "For the time to an event", example: "How long until it fails, if some have not yet?", target: "Column with the durations",
  title: (target) => `Time to an event, by ${target}`,
  read(values, { others }) {
    const event = among(ofType(others, "boolean"), values.event);
    return { task: "regression", options: { loss: "survival", event }, side: event, lacking: !event && "the column that marks the event" };
  },
  Fields: ({ draft, others, side }) => html`
    <${Select} label="Event" options=${unchosen(named(ofType(others, "boolean")))} ...${draft.bind("event")} value=${side}
      hint="A column that is yes or 1 where the event came, and no or 0 where it had not yet." />`,
};

export const PURPOSES = [predict, catchCases, treat, rate, last];

export const Purposes = ({ value, onChange }) => html`
  <fieldset class="purposes">
    <legend>What is the tree for?</legend>
    ${PURPOSES.map(({ name, words, example }) => html`
      <label>
        <input type="radio" name="purpose" checked=${name === value} onChange=${() => onChange(name)} />
        <span>${words}<small>${example}</small></span>
      </label>`)}
  </fieldset>`;
