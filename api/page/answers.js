// Results in plain words.

const LIMITS = { time: "the time limit", memory: "the memory limit", cancel: "your request" };
export const round = (number) => Number(number.toPrecision(5));

const amount = (number, one, many) => `${round(number)} ${number === 1 ? one : many}`;
const fitted = ({ leaves, errors }) => `${amount(leaves, "leaf", "leaves")}, ${amount(errors, "error", "errors")}`;

export function verdict(verb, result) {
  const stopped = `Stopped at ${LIMITS[result.stopped_by]}`;
  if (verb === "equivalent") {
    if (result.answer === "unknown") return `${stopped}, with no answer.`;
    return result.answer === "yes" ? "The models agree everywhere." : "The models differ, for example on the row below.";
  }
  if (result.status === "infeasible") return "Proven: no tree meets these limits.";
  if (result.status === "unknown") return `${stopped}, before any tree was found.`;
  const facts = verb === "minimize"
    ? `size ${result.input_size} → ${result.size}`
    : `${fitted(result)}, objective ${round(result.objective)}`;
  if (result.status === "optimal") return `Proven optimal: ${facts}.`;
  return `${stopped}: ${facts}. No tree is below ${round(result.lower_bound)}.`;
}

// The trees of a path or a frontier, each with its place in the chart.
export function choices(verb, result) {
  const proof = (each) => (each.proven ? "Proven optimal" : "Best found");
  if (verb === "frontier") {
    return result.points.map((each) => ({
      tree: each.tree,
      point: [each.size, each.disagreement],
      words: `${proof(each)} at size ${each.size}: it disagrees on ${round(100 * each.disagreement)}%`
        + (result.sampled ? ` of ${result.sampled} random points.` : "."),
    }));
  }
  return result.steps.map((each) => ({
    tree: each.tree,
    point: [each.leaves, each.errors],
    words: `${proof(each)} for penalties from ${round(each.min_penalty)} to ${round(each.max_penalty)}: `
      + `${fitted(each)}.`,
  }));
}
