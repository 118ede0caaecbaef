// What a fitted tree is for, as its file records it, and the words that follow from that.

import { number, outcome, percent, plain } from "../parts/words.js";

export const purposeOf = (file) => file.meta?.fitted ?? {};

// Class weights change a leaf's scores, and a policy's only repeat its arm.
export const hasProbabilities = (file) => !purposeOf(file).is_weighted_by_class && !purposeOf(file).treatment;

export const WEIGHTED = "The labels were weighted, so a leaf may give one that few of its rows have, and its scores are no probabilities.";

export function positiveOf(file) {
  const { positive } = purposeOf(file);
  return file.labels.includes(positive) ? positive : d3.sort(file.labels).at(-1);
}

// An arm that is a number would read as a figure, so it is called an arm.
export const armText = (arm) => (typeof arm === "string" && Number.isNaN(Number(arm)) ? arm : `arm ${plain(arm)}`);

// A rate or a hazard ratio is not in the units of the target, so it goes by its own name.
export const outputName = (file) => ({ poisson: "rate", survival: "hazard ratio" })[purposeOf(file).loss];

export function outputWords(file, label, outcomes) {
  if (purposeOf(file).treatment) return armText(label);
  if (file.task !== "regression") return outcome(label, outcomes);
  const name = outputName(file) ? `${outputName(file)} ` : "";
  return (name && purposeOf(file).is_taught ? "predicted " : "") + name + number(label, 5);
}

// What a leaf's rows really had, for a leaf that gives a number or an arm.
export function observedWords(leaf) {
  const { mean, total, exposure, curve, effect } = leaf.meta?.observed ?? {};
  const halved = curve?.find(([, share]) => share <= 0.5), last = curve?.at(-1);
  return [
    mean != null && `their mean ${number(mean, 5)}`,
    leaf.spread != null && `spread ± ${number(leaf.spread, 3)}`,
    total != null && (exposure != null ? `count ${number(total)}, exposure ${number(exposure)}` : `${number(total)} with the event`),
    last && (halved ? `median ${number(halved[0])}` : `${percent(last[1])} last beyond ${number(last[0])}`),
    effect && `${armText(effect.of)} against ${armText(effect.against)}: ${number(effect.value, 3)}, from ${number(effect.low, 3)} to ${number(effect.high, 3)}`,
  ].filter(Boolean);
}
