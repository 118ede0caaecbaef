// What several answers say in the same way.

import { useLoaded } from "../parts/hooks.js";
import { Verdict } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { stopOf } from "../parts/words.js";
import { recallModel } from "../service/memory.js";

// Its value is empty if the job was started in another browser.
export const useModel = (id) => useLoaded(async () => id && recallModel(id), [id]);

export const Unanswered = ({ result, children }) => html`
  <${Verdict} kind="open" badge="No answer" headline=${`${stopOf(result)} before there was an answer.`}>
    <p>${children ?? "A longer time limit may give one."}</p>
  <//>`;

// The points of which an answer about a model speaks.
export function pointsOf(result, { options, table }) {
  if (result.scope === "data") return `on the rows of ${table?.name ?? "the table"}`;
  if (result.domain) return `within the ranges and categories of ${table?.name ?? "the table"}`;
  if (!options) return "at every point that the job's options allow";
  return options.missing ? "at every possible point" : "at every point with no missing value";
}
