// A fitted tree: how it does on unseen rows, and what exactly is proven.

import { Action, Choice, Notes } from "../parts/controls.js";
import { Card, Verdict } from "../parts/layout.js";
import { Measures, forEverybody, isAboutRates } from "../parts/measures.js";
import { html, useState } from "../parts/ui.js";
import { count, leaves, listed, number, output, percent, plain, sentence, stopOf } from "../parts/words.js";
import { start } from "../service/jobs.js";
import { trainingFigures } from "../trees/nodes.js";
import { positiveOf, purposeOf } from "../trees/purpose.js";
import { Workbench } from "../trees/workbench.js";
import { Unanswered } from "./shared.js";

export const LOSSES = {
  errors: "share of errors", brier: "Brier score, relative to a single leaf's,", log: "log loss, relative to a single leaf's,",
  f1: "shortfall of F1 from 1", squared_error: "share of unexplained variance", cost_columns: "mean cost",
  poisson: "Poisson deviance, relative to a single leaf's,", gamma: "Gamma deviance, relative to a single leaf's,",
  survival: "survival deviance, relative to a single leaf's,",
};
const TEACHER = "The teacher is an ensemble that was fitted to these rows. The score is about its predictions, and not about the targets or new rows.";
const RATES = { npv: "negative predictive value", share: "share picked" };
// The path goes down to half of the fit's penalty, and to where a leaf need only gain so many rows.
const LEAST_GAIN = 3;
const ALTERNATIVES = 12, MARGINS = [0.001, 0.005, 0.02, 0.05, 0.2], FIRST_MARGIN = 0.005;

export function Fitted({ job, result, about }) {
  if (result.status === "infeasible") {
    return html`
      <${Verdict} kind="refuted" badge="Proven" headline="No tree can meet these rules and options together." />
      <${Notes} notes=${result.notes} />`;
  }
  if (!result.tree) return html`<${Unanswered} result=${result} />`;
  const { tree } = result, figures = trainingFigures(tree), options = result.chosen ?? about.options;
  const leftOut = about.options?.ignore ?? [];
  const notes = [
    ...(leftOut.length ? [`Left out: ${leftOut.length > 8 ? count(leftOut.length, "column") : listed(leftOut)}.`] : []),
    ...(result.skipped ? [`Left out ${count(result.skipped, "row")} with nothing to predict.`] : []), ...(result.notes ?? []),
  ];
  const warnings = [...(result.warnings ?? []), ...(tree.meta?.warnings ?? [])].map(sentence);
  return html`
    <div class="columns">
      <${Performance} result=${result} figures=${figures} asked=${about.options} />
      <${Proven} result=${result} options=${options} rows=${figures.rows} notes=${notes} />
    </div>
    <${Notes} kind="warnings" notes=${warnings} />
    <${Workbench} tree=${tree} job=${job} about=${about}>
      ${about.table && figures.own && html`<${OtherTrees} job=${job} about=${about} options=${options} rows=${figures.rows} />`}
    <//>`;
}

export const doesWords = ({ accuracy, r2 }) =>
  (accuracy != null ? `is right for ${percent(accuracy)} of` : `explains ${percent(Math.max(0, r2))} of the variance in`);

function Performance({ result: { tree, estimate, chosen, leaves: size }, figures, asked }) {
  const baselines = figures.own ? [[`Always ${output(tree.task, figures.guess)}`, figures.baseline]] : forEverybody(estimate?.always);
  const ofRates = isAboutRates(tree) || isAboutRates({ rules: asked }), expected = estimate && expectation(tree, estimate.tree, ofRates);
  if (!expected) {
    const why = chosen ? "There were too few rows, or too little time, to hold some out" : "No rows were held out";
    const rows = count(figures.rows, "row");
    return html`
      <section class="card verdict" aria-label="Answer">
        <h2>This tree of ${leaves(size)} ${figures.own ? `${doesWords(figures.own)} the ${rows} that it was fitted to` : `was fitted to ${rows}`}.</h2>
        ${figures.own && html`<${Measures} file=${tree} columns=${[["This tree", figures.own], ...baselines]} />`}
        <${Notes} kind="warnings" notes=${[`${why}, so expect less on new rows. Score some below to find out.`]} />
      </section>`;
  }
  const { accuracy, auc } = estimate.tree;
  const isNoBetter = !ofRates && accuracy != null && figures.own && accuracy <= figures.baseline.accuracy + 0.002;
  const advice = `That is no better than always saying ${plain(figures.guess)}.${auc > 0.55 ? " Its use is in the leaves' shares, which rank the rows: see the AUC." : ""}`;
  const held = estimate.folds > 1 ? `held out in ${estimate.folds} parts, each predicted by a tree that was fitted to the others`
    : "which were set aside and had no say in this tree";
  return html`
    <section class="card verdict" aria-label="Answer">
      <h2>On new rows, expect this tree of ${leaves(size)} to ${expected}.</h2>
      <${Measures} file=${tree} ofRates=${ofRates} columns=${[["This tree", estimate.tree], ["CART", estimate.cart], ...baselines]} />
      <${Notes} kind="warnings" notes=${isNoBetter && [advice]} />
      <small>
        ${`From ${count(estimate.rows, "row")}, ${held}. `}
        CART is the usual greedy tree, with as many leaves and none of your rules.
      </small>
    </section>`;
}

// The held-out measure that says most about the tree's job, or nothing if there is none.
function expectation(tree, { value, share, sensitivity, specificity, accuracy, concordance, deviance, r2 }, ofRates) {
  const positive = tree.labels && plain(positiveOf(tree));
  if (value != null) return `give ${positive} to ${percent(share)}, for a mean ${purposeOf(tree).treatment ? "outcome" : "cost"} of ${number(value)}`;
  if (ofRates && sensitivity != null && specificity != null) {
    return `find ${percent(sensitivity)} of the rows that have ${positive}, and clear ${percent(specificity)} of the others`;
  }
  if (accuracy != null) return `be right ${percent(accuracy)} of the time`;
  if (concordance != null) return `put ${percent(concordance)} of the pairs of durations in the right order`;
  if (deviance != null) return `have a mean deviance of ${number(deviance)}`;
  return r2 != null && `explain ${percent(Math.max(0, r2))} of the variance`;
}

function lossWords({ loss, tree }, options) {
  const { treatment, better } = purposeOf(tree);
  if (treatment) return `estimated mean outcome${better === "lower" ? "" : ", negated,"}`;
  return options?.cost_matrix ? "mean cost of errors" : LOSSES[loss ?? "errors"];
}

function Proven({ result, options, rows, notes }) {
  const goal = `The score is the ${lossWords(result, options)} plus ${number(result.penalty)} for each leaf.`;
  const isTaught = result.teacher === "ensemble", these = `these ${count(rows, "row")}`;
  const isProven = result.status === "optimal";
  return html`
    <section class=${`card verdict ${isProven ? "proven" : "open"}`} aria-label="What is proven">
      <span class=${`badge ${isProven ? "proven" : "open"}`}>${isProven ? "Proven best" : "Not proven best"}</span>
      <p>
        ${isProven ? `No tree within these limits has a better score ${isTaught ? `against a teacher's predictions for ${these}` : `on ${these}`}.`
          : `${stopOf(result)} first. This tree scores ${number(result.objective)}, and no tree within these limits is below ${number(result.lower_bound)}.`}
      </p>
      <${Notes} notes=${limitsOf(result, options)} />
      <small>${goal} ${isTaught && TEACHER} ${priceOfRules(result)}</small>
      ${notes.length > 0 && html`<small>${notes.join(" ")}</small>`}
    </section>`;
}

export function limitsOf(result, options) {
  if (!options) return ["The options that this job was given."];
  const { max_depth, max_leaves, min_samples_leaf, max_columns, monotone = {}, fairness, thresholds = {}, subsets = {}, shape, at_least, at_most } = options;
  const size = [max_leaves && leaves(max_leaves), max_depth != null && count(max_depth, "level")].filter(Boolean);
  const shortlist = result.tests ?? d3.sum(Object.values({ ...thresholds, ...subsets }), (tests) => tests?.length);
  const splits = { value: "one value against the rest", subset: "any set of values", multiway: "a branch for each value" }[result.splits];
  return [
    size.length > 0 && `At most ${listed(size)}.`,
    min_samples_leaf && `At least ${count(min_samples_leaf, "row")} in each leaf.`,
    options.teacher === "ensemble" && !result.teacher && "The loss is against a teacher's predictions, and not against the targets.",
    shortlist ? `Only tests from a shortlist of ${shortlist} thresholds and sets.`
      : result.covers ? `Only these tests: ${result.covers}.` : `Any threshold on a number, and ${splits} for a category.`,
    result.bins && `Numbers are cut into ${result.bins} bins.`,
    max_columns && `At most ${count(max_columns, "column")}.`,
    shape && shape !== "tree" && `The shape of a ${shape}.`,
    ...Object.entries({ least: at_least, most: at_most }).flatMap(([end, limits]) =>
      Object.entries(limits ?? {}).map(([rate, limit]) => `On these rows, a ${RATES[rate] ?? rate} of at ${end} ${number(100 * limit)}%.`)),
    ...Object.entries(monotone).map(([name, way]) => monotoneWords(name, way)),
    fairness && `The groups of ${fairness.column} differ by at most ${number(100 * fairness.gap)} percentage points (${fairness.measure}).`,
  ].filter(Boolean);
}

function monotoneWords(name, way) {
  const [label, direction] = typeof way === "string" ? [undefined, way] : Object.entries(way)[0];
  return `The ${label === undefined ? "output" : `chance of ${label}`} never ${direction === "increasing" ? "falls" : "rises"} as ${name} grows.`;
}

function priceOfRules({ objective, unrestricted_objective: free }) {
  if (free == null) return "";
  return objective - free < 1e-9 ? "No better score was found without your rules." : `With your rules it is ${number(objective)}; without them, ${number(free)} was found.`;
}

function OtherTrees({ job, about, options, rows }) {
  const [within, setWithin] = useState(FIRST_MARGIN);
  const { penalty, certificate, ...problem } = { ...about.options, ...options };
  const ask = (verb, fields, title) => start(verb, { ...problem, ...fields }, {
    ...about, title: `${title} for ${about.target}`, from: { address: `#/jobs/${job.id}`, words: "The fitted tree" }, leaves: job.result.leaves,
  });
  return html`
    <${Card} title="Other trees">
      <div class="columns">
        <div>
          <p class="muted">The best tree of each size, along the path of penalties: see what a few leaves more or fewer are worth.</p>
          <${Action} action=${() => ask("fit-path", { min_penalty: Math.min(penalty / 2, LEAST_GAIN / rows), max_penalty: Math.max(1, penalty) }, "Smaller and larger trees")}>Browse smaller and larger trees<//>
        </div>
        <div>
          <p class="muted">Trees that score nearly as well, and the columns that they all need. A wide margin takes longer to count.</p>
          <div class="actions">
            <${Choice} aria-label="Margin" options=${MARGINS.map((share) => [share, `Within ${percent(share)}`])} value=${within} onChange=${setWithin} />
            <${Action} action=${() => ask("alternatives", { penalty, within, limit: ALTERNATIVES }, "Alternatives")}>Browse the alternatives<//>
          </div>
        </div>
      </div>
    <//>`;
}
