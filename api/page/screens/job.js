// One job, from the queue to its answer.

import { Answer } from "../answers/answer.js";
import { Chart } from "../parts/chart.js";
import { Action, Alert, Busy } from "../parts/controls.js";
import { Card, Title } from "../parts/layout.js";
import { html, useEffect, useState } from "../parts/ui.js";
import { number } from "../parts/words.js";
import { refusal } from "../service/failures.js";
import { follow, stop, tableOf } from "../service/jobs.js";
import { recall, remember } from "../service/memory.js";
import { Asked, originOf, startedAt, titleOf } from "./asked.js";

const DEFAULT_SECONDS = 60;
// What the figures of a running job are. The other verbs solve many problems in turn.
const SOUGHT = {
  fit: "score, which is the loss plus the penalty for each leaf,", minimize: "number of tests", decide: "number of tests", explain: "distance to another label",
};

export function JobScreen({ id, part }) {
  const [{ job, history, isAway, error }, setState] = useState({ history: [] });
  useEffect(() => {
    const leaving = new AbortController();
    const onJob = (job) => setState(({ history }) => {
      const isNew = job.progress && job.progress.seconds !== history.at(-1)?.seconds;
      return { job, history: isNew ? [...history, job.progress] : history };
    });
    const onOutage = () => setState((old) => ({ ...old, isAway: true }));
    follow(id, leaving.signal, onJob, onOutage).catch((error) => setState({ error }));
    return () => leaving.abort();
  }, [id]);
  useEffect(() => void (job && introduce(tableOf(job))), [job?.id]);

  const away = isAway && html`<p class="notice" role="status">The connection is lost. The job is safe, and this page will pick it up again by itself.</p>`;
  if (error) {
    const title = error.status === 404 ? "No such job" : "This job cannot be shown";
    return html`<${Title} text=${title} from=${{ address: "#/jobs", words: "Jobs" }} /><${Alert} error=${error} />`;
  }
  if (!job) return away || html`<${Busy}>Loading…<//>`;
  return html`
    <${Title} text=${titleOf(job)} from=${originOf(job)}>
      Started ${startedAt(job)}${job.result && `, and solved for ${number(job.result.seconds, 2)}\u00a0s`}
    <//>
    ${away}
    ${job.ended_at ? html`<${Ended} job=${job} part=${part} />` : html`<${UnderWay} job=${job} history=${history} isAway=${isAway} />`}
    <${Asked} job=${job} />`;
}

// So that the table's own screen can name it and read it, in a browser that never uploaded it.
async function introduce(table) {
  const { dataset, ...reading } = table?.data ?? {};
  if (dataset && !(await recall(dataset))?.name) await remember(dataset, { name: table.name.replace(`, sheet ${reading.sheet}`, ""), reading });
}

function Ended({ job, part }) {
  return html`
    <${Alert} error=${job.error && refusal(job.error)} />
    ${job.result && html`<${Answer} job=${job} part=${part} />`}
    ${!job.result && !job.error && html`<${Card} title="Stopped"><p>It was stopped before it had an answer.</p><//>`}`;
}

function UnderWay({ job, history, isAway }) {
  const stopping = html`<div class="actions"><${Action} action=${() => stop(job.id)}>Stop and keep the best<//></div>`;
  const leaving = html`<p class="muted">You can leave this page. The job goes on, and stays at this address.</p>`;
  if (job.state === "queued") return html`<${Card} title="Queued"><${Busy}>Waiting for a worker to be free.<//>${leaving}${stopping}<//>`;
  const { options } = job.question, isChoosing = job.verb === "fit" && options?.penalty == null;
  const found = !isChoosing && SOUGHT[job.verb] ? history.filter(({ incumbent }) => incumbent !== null) : [];
  const line = (name, field) => ({ name, points: found.map((each) => [each.seconds, each[field] ?? 0]) });
  return html`
    <${Card} title="Running">
      <${Busy}>${isChoosing ? "Trying trees of several sizes on held-out rows, and then proving the best." : progressWords(job, found.at(-1))}<//>
      <${Clock} seconds=${job.progress?.seconds ?? 0} limit=${options?.time_limit ?? DEFAULT_SECONDS} isStopped=${isAway} />
      ${found.length > 1 && html`<${Chart} xName="seconds" series=${[line("Best so far", "incumbent"), line("Lower bound", "lower_bound")]} />`}
      ${leaving}${stopping}
    <//>`;
}

function progressWords({ verb, progress }, latest) {
  if (latest) return `The best ${SOUGHT[verb]} is ${number(latest.incumbent)} so far, and none can be below ${number(latest.lower_bound ?? 0)}.`;
  if (verb === "recourse" && progress) return `${number(progress.lower_bound ?? 0)} of ${number(progress.incumbent ?? 0)} people are finished.`;
  return ["frontier", "alternatives", "fit-path"].includes(verb) ? "Solving. Good trees come early, and proofs take the rest of the time." : "Solving…";
}

// The server's count moves only when something changes, so the page counts the seconds in between.
function Clock({ seconds, limit, isStopped }) {
  const [shown, setShown] = useState(seconds);
  useEffect(() => {
    if (isStopped) return undefined;
    const heardAt = Date.now(), timer = setInterval(() => setShown(seconds + (Date.now() - heardAt) / 1000), 250);
    return () => clearInterval(timer);
  }, [seconds, isStopped]);
  return limit > 0 && html`
    <label class="clock"><progress max=${limit} value=${shown} /> ${Math.round(Math.min(shown, limit))} of at most ${number(limit)} s</label>`;
}
