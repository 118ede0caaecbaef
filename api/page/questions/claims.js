// A claim that is being built, in words. Its answer is worded by the library.

import { listed, outcome } from "../parts/words.js";
import { conditionOf } from "../trees/nodes.js";

export function claimWords(claim, keep, task, outcomes) {
  const score = task === "regression" ? "the prediction" : "the score", output = keep === "output" || task === "regression" ? score : "the label";
  if (claim.ignores) return `changing only ${listed(claim.ignores)} never changes ${output}`;
  if (claim.monotone) {
    return listed(Object.entries(claim.monotone).map(([name, way]) => `${output} never ${way === "increasing" ? "falls" : "rises"} as ${name} grows`));
  }
  const bounds = ["at_least", "at_most"].filter((key) => key in claim).map((key) => `${key.replace("_", " ")} ${claim[key]}`);
  const then = "then" in claim ? `the label is ${outcome(claim.then, outcomes)}` : `${score} is ${listed(bounds)}`;
  const tests = (claim.if ?? []).map((test) => `${test.feature} ${conditionOf(test)}`);
  return tests.length ? `if ${tests.join(" and ")}, then ${then}` : `${then} everywhere`;
}
