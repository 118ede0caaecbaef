// What a fitted tree is for, as its file records it, and the words that follow from that.

import { number, output, percent, plain } from "../parts/words.js";

export const purposeOf = (file) => file.meta?.fitted ?? {};

// Class weights change a leaf's scores, and a policy's only repeat its arm.
export const hasProbabilities = (file) => !purposeOf(file).is_weighted_by_class && !purposeOf(file).treatment;

export function positiveOf(file) {
  const { positive } = purposeOf(file);
  return file.labels.includes(positive) ? positive : d3.sort(file.labels).at(-1);
}

export function outputWords(file, label) {
  const name = { poisson: "rate ", survival: "hazard ratio " }[purposeOf(file).loss] ?? "";
  return name + output(file.task, label);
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
    effect && `${plain(effect.of)} against ${plain(effect.against)} ${number(effect.value, 3)}, from ${number(effect.low, 3)} to ${number(effect.high, 3)}`,
  ].filter(Boolean);
}
