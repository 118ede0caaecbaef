// A leaf: its label in that label's colour, its rows and their shares.

import { html } from "../parts/ui.js";
import { count, number, percent, plain } from "../parts/words.js";
import { isLeaf, labelsOf, rowsOf } from "./nodes.js";
import { hasProbabilities, observedWords, outputWords, positiveOf, purposeOf } from "./purpose.js";

const MOST_SCORES = 4;
const GOLDEN_TURN = 0.381966;

// What all the leaves of a tree share. With `file` a forest, `nodes` are those of one of its trees.
export function leafStyle(file, nodes, labels = labelsOf(file)) {
  const leaves = nodes.filter(isLeaf), addsUp = file.combine === "sum";
  const ofLabel = (label) => {
    const at = labels.indexOf(label);
    // Past the palette, each hue lies as far as it can from those before it.
    return labels.length <= d3.schemeObservable10.length ? d3.schemeObservable10[at] : d3.hcl(360 * GOLDEN_TURN * at, 65, 45 + 12 * (at % 3)).formatHex();
  };
  const ofNumber = d3.scaleSequential(d3.extent(leaves, (leaf) => leaf.label), (share) => d3.interpolateBlues(0.3 + 0.7 * share));
  // An import may repeat a leaf with its rows, so only a fitted tree's add up to all the rows.
  const allRows = file.meta?.new_rows === "routed" ? d3.sum(leaves, rowsOf) : undefined;
  return { file, addsUp, allRows, colour: file.task === "regression" ? ofNumber : ofLabel };
}

// A booster for many labels has trees that each speak of one, for it or against it.
export function labelOf(leaf, { file, addsUp }) {
  return leaf.label ?? file.labels[d3.maxIndex(leaf.scores, (score) => (addsUp && file.labels.length > 2 ? Math.abs(score) : score))];
}

// `counted` is for a leaf that records no rows: how many of a table's reach it, and of how many.
export function LeafText({ leaf, style, counted }) {
  const { file, addsUp, colour } = style, label = labelOf(leaf, style), [rows, allRows] = counted ?? [rowsOf(leaf), style.allRows];
  if (addsUp) return added(leaf, file);
  const { shares, words } = sharesOf(leaf, file, label);
  return html`
    <strong>${outputWords(file, label)}</strong>
    ${rows !== undefined && html`<small>${count(rows, "row")}${rows > 0 && allRows && `, ${percent(rows / allRows)} of all`}</small>`}
    ${observedWords(leaf).map((said) => html`<small>${said}</small>`)}
    ${shares && html`
      <small>${words}</small>
      <span class="shares" aria-hidden="true">
        ${shares.map((share, at) => share > 0 && html`<span style=${{ flexGrow: share, background: colour(file.labels[at]) }} />`)}
      </span>`}`;
}

function asShares(amounts = []) {
  const total = d3.sum(amounts);
  return total > 0 && d3.min(amounts) >= 0 ? amounts.map((amount) => amount / total) : null;
}

// A fitted leaf shows what its rows really had: the share of one label throughout or, of more than two, its own.
export function sharesOf(leaf, file, label) {
  const { is_taught, is_weighted_by_class, loss, positive } = purposeOf(file);
  const predicted = !file.meta?.link && file.labels && !loss && asShares(leaf.scores ?? leaf.counts);
  if (!predicted) return {};
  if (!leaf.counts || file.meta?.new_rows !== "routed") {
    const share = percent(predicted[file.labels.indexOf(label)]);
    return { shares: predicted, words: leaf.scores ? `with ${hasProbabilities(file) ? "probability" : "score"} ${share}` : `right for ${share} of them` };
  }
  const shares = leaf.meta?.observed?.shares ?? (is_taught || is_weighted_by_class ? asShares(leaf.counts) : predicted);
  if (!shares) return {};
  const shown = file.labels.length === 2 || file.labels.includes(positive) ? positiveOf(file) : label, at = file.labels.indexOf(shown);
  const forecast = is_taught && hasProbabilities(file) ? `, predicted ${percent(predicted[at])}` : "";
  return { shares, words: `${percent(shares[at])} ${plain(shown)}${forecast}` };
}

function added({ label, scores }, { labels }) {
  if (!scores) return `adds ${number(label)}`;
  const order = d3.sort(labels.keys(), (at) => -scores[at]);
  const gains = labels.length === 2 ? scores.map((score) => score - d3.min(scores)) : scores;
  const parts = order.filter((at) => gains[at]).map((at) => `${number(gains[at], 3)} to label\u00a0${plain(labels[at])}`);
  return `adds ${parts.slice(0, MOST_SCORES).join(", ") || "nothing"}${parts.length > MOST_SCORES ? ", …" : ""}`;
}
