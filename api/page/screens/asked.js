// What a job was asked, as the server keeps it.

import { Card, Fold, Grid, breakable } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { plain } from "../parts/words.js";
import { QUESTIONS } from "../questions/all.js";
import { FIELDS } from "../service/failures.js";

// These are long, or the same for every job, so they do not help to tell two jobs apart.
const UNTELLING = ["task", "skip_unlabelled", "types", "claim", "keep", "row", "thresholds", "subsets", "round_thresholds", "cost_matrix"];
const LONGEST_DETAIL = 200;

export const titleOf = ({ verb, question: { title, target } }) => title ?? `Job: ${verb}${target ? ` for ${target}` : ""}`;
export const startedAt = (job) => new Date(job.created_at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });

function written(value) {
  if (Array.isArray(value)) return value.map(written).join(", ");
  if (value === null || typeof value !== "object") return plain(value);
  return Object.entries(value).map(([name, part]) => `${name} ${part && typeof part === "object" ? `(${written(part)})` : written(part)}`).join(", ");
}

const optionsOf = ({ options }) => Object.entries(options ?? {})
  .map(([name, value]) => [name, FIELDS[name] ?? name.replaceAll("_", " "), written(value)]).filter(([, , text]) => text);

export function detailOf(job) {
  const { names } = job.question, rows = names.data && !titleOf(job).includes(names.data) ? [`with ${names.data}`] : [];
  const options = optionsOf(job.question).filter(([name]) => !UNTELLING.includes(name)).map(([, words, text]) => `${words.toLowerCase()}: ${text}`);
  const detail = [startedAt(job), ...rows, ...options].join("; ");
  return detail.length > LONGEST_DETAIL ? `${detail.slice(0, LONGEST_DETAIL)}…` : detail;
}

// The screen on which the job was asked.
export function originOf({ verb, question: { models, tables, names, target } }) {
  const question = QUESTIONS.find((each) => each.verb === verb), model = models.model ?? models.a, name = names.model ?? names.a;
  if (question && model && name) return { address: `#/models/${model}/${question.name}`, words: name };
  return target && tables.data && { address: `#/tables/${tables.data.dataset}`, words: "Change the columns or the rules" };
}

export function Asked({ job: { question } }) {
  const { names, models, target, options } = question;
  const rows = [
    ...Object.entries(names).map(([input, name]) => [FIELDS[input] ?? input, name]),
    ...Object.entries(models).map(([input, digest]) => [`${FIELDS[input]}'s SHA-256`, digest]),
    ...(target ? [[FIELDS.target, target]] : []),
    ...optionsOf(question).map(([, words, text]) => [words, text]),
  ];
  return html`
    <${Card}>
      <${Fold} title="What was asked">
        ${rows.length > 0 && html`<${Grid} name="The question" kind="asked" head=${["Of", "Given"]} rows=${rows.map((row) => row.map(breakable))} />`}
        ${!options && html`<p class="muted">This job ended before the server kept questions. Its answer says what its result records.</p>`}
      <//>
    <//>`;
}
