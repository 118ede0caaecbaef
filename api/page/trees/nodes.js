// What a tree file says.

import { distinctly, plain } from "../parts/words.js";

const SECONDS_IN_A_DAY = 86_400;

export const isLeaf = (node) => !("feature" in node);
export const nodeLists = (file) => (file.trees ?? [file]).map((tree) => tree.nodes);
export const rowsOf = (leaf) => leaf.rows ?? (leaf.counts && d3.sum(leaf.counts));
export const isOrdered = (feature) => ["integer", "real", "date"].includes(feature.type);
export const valuesOf = (feature) => (feature.type === "boolean" ? [true, false] : feature.values);

export function labelsOf(file) {
  if (file.task === "regression") return [];
  return d3.sort(file.labels ?? new Set(nodeLists(file).flat().filter(isLeaf).map((leaf) => leaf.label)));
}

// How many nodes test each feature.
export const testCounts = (file) =>
  d3.rollup(nodeLists(file).flat().filter((node) => !isLeaf(node)), (tests) => tests.length, (test) => test.feature);

export function testedFeatures(file) {
  const counts = testCounts(file);
  return file.features.filter(({ name }) => counts.has(name));
}

// The nodes, parents first. Each has its `children`, and the `answer` that leads to it from its `parent`.
export function itemsOf(nodes) {
  const items = [{ at: 0, node: nodes[0], depth: 0 }];
  for (const parent of items) {
    parent.children = branches(parent.node).map(([at, answer]) => ({ at, node: nodes[at], answer, parent, depth: parent.depth + 1 }));
    for (const child of parent.children) items.push(child);
  }
  for (const item of items.toReversed()) item.tests = item.children.length && 1 + d3.sum(item.children, (child) => child.tests);
  return items;
}

// In a list, a category of several words needs quotes, and so does one that is called missing.
const category = (value) => (/[\s,]|^missing$/.test(value) ? `“${value}”` : plain(value));

// Not "yes" and "no", which are often the labels too.
function branches(node) {
  if (isLeaf(node)) return [];
  if (!node.cases) return [[node.if_true, "then"], [node.if_false, "else"]];
  return node.cases.map((each) => [each.child, [...each.in, ...(each.is_missing ? [null] : [])].map(category).join(", ")]);
}

// What follows the feature's name in a test, or in a claim's condition, which may have `not`.
export function conditionOf(test, write = plain) {
  if (test.cases) return "";
  if (test.is_missing) return test.not ? "is not missing" : "is missing";
  const gaps = "missing_as" in test && test.missing_as !== Boolean(test.not) ? " or missing" : "";
  if ("le" in test) {
    const signs = typeof test.le === "string" ? ["on or before ", "after "] : ["≤\u00a0", ">\u00a0"];
    return `${signs[Number(Boolean(test.not))]}${write(test.le)}${gaps}`;
  }
  if (!test.in) return `is ${!test.not}${gaps}`;
  return `is ${test.not ? "not " : ""}${test.in.length > 1 ? "one of " : ""}${test.in.map(category).join(", ")}${gaps}`;
}

// What writes a threshold with its feature's unit, as the printed tree does.
export function unitWriter({ reading: { unit } = {} }, write = plain) {
  const moment = (seconds) => new Date(1000 * Math.floor(seconds)).toJSON()?.replace("T", " ").slice(0, 19);
  return {
    percent: (value) => `${write(value)}%`,
    days: (value) => `${write(value)} days`,
    seconds: (value) => `${write(value)} seconds`,
    time: (value) => (value >= 0 && value < SECONDS_IN_A_DAY ? moment(value).slice(11) : `${write(value)} seconds`),
    datetime: (value) => moment(value) ?? `${write(value)} seconds since 1970`,
  }[unit] ?? write;
}

// For each feature, what writes its thresholds so that no two look alike.
export const thresholdWriters = (nodes) =>
  d3.rollup(nodes.filter((node) => "le" in node), (tests) => distinctly(tests.map((test) => test.le)), (test) => test.feature);
