// One job, from the queue to its answer.

import { Answer } from "../answers/answer.js";
import { Chart } from "../parts/chart.js";
import { Action, Alert, Busy } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { Card, Title } from "../parts/layout.js";
import { html, useEffect, useState } from "../parts/ui.js";
import { number } from "../parts/words.js";
import { refusal } from "../service/failures.js";
import { follow, stop } from "../service/jobs.js";
import { recall } from "../service/memory.js";
import { startedAt, titleOf } from "./jobs.js";

const DEFAULT_SECONDS = 60;

export function JobScreen({ id }) {
  const [{ job, history, isAway, error }, setState] = useState({ history: [] });
  // A job that was started in another browser has no note, and shows what its result holds.
  const { value: about } = useLoaded(async () => (await recall(id).catch(() => null)) ?? {}, [id]);
  useEffect(() => {
    const leaving = new AbortController();
    const onJob = (job) => setState((old) => ({ job, history: job.progress ? [...old.history, job.progress] : old.history }));
    const onOutage = () => setState((old) => ({ ...old, isAway: true }));
    follow(id, leaving.signal, onJob, onOutage).catch((error) => setState({ error }));
    return () => leaving.abort();
  }, [id]);

  const away = isAway && html`<p class="notice" role="status">The connection is lost. The job is safe, and this page will pick it up again by itself.</p>`;
  if (error) return html`<${Title} text="No such job" from=${{ address: "#/jobs", words: "Jobs" }} /><${Alert} error=${error} />`;
  if (!job || !about) return away || html`<${Busy}>Loading…<//>`;
  return html`
    <${Title} text=${titleOf(job, about)} from=${about.from}>
      Started ${startedAt(job)}${job.result && `, and solved for ${number(job.result.seconds, 2)}\u00a0s`}
    <//>
    ${away}
    ${job.ended_at ? html`<${Ended} job=${job} about=${about} />` : html`<${UnderWay} job=${job} about=${about} history=${history} />`}`;
}

function Ended({ job, about }) {
  return html`
    <${Alert} error=${job.error && refusal(job.error)} />
    ${job.result && html`<${Answer} job=${job} about=${about} />`}
    ${!job.result && !job.error && html`<${Card} title="Stopped"><p>It was stopped before it had an answer.</p><//>`}`;
}

function UnderWay({ job, about, history }) {
  const stopping = html`<div class="actions"><${Action} action=${() => stop(job.id)}>Stop and keep the best<//></div>`;
  const leaving = html`<p class="muted">You can leave this page. The job goes on, and stays at this address.</p>`;
  if (job.state === "queued") return html`<${Card} title="Queued"><${Busy}>Waiting for a worker to be free.<//>${leaving}${stopping}<//>`;
  const isChoosing = job.verb === "fit" && about.options && about.options.penalty === undefined;
  // The other verbs solve many problems in turn, whose figures do not belong on one line.
  const isOneProblem = !isChoosing && ["fit", "minimize", "decide", "explain"].includes(job.verb);
  const found = isOneProblem ? history.filter(({ incumbent }) => incumbent !== null) : [];
  const line = (name, field) => ({ name, points: found.map((each) => [each.seconds, each[field] ?? 0]) });
  const latest = found.at(-1), limit = about.options && (about.options.time_limit ?? DEFAULT_SECONDS);
  return html`
    <${Card} title="Running">
      <${Busy}>
        ${latest ? `The best so far is ${number(latest.incumbent)}, and nothing can be below ${number(latest.lower_bound ?? 0)}.`
          : isChoosing ? "Trying trees of several sizes on held-out rows, and then proving the best." : ["frontier", "alternatives", "fit-path"].includes(job.verb) ? "Solving. Good trees come early, and proofs take the rest of the time." : "Solving…"}
      <//>
      <${Clock} seconds=${job.progress?.seconds ?? 0} limit=${limit} />
      ${found.length > 1 && html`<${Chart} xName="seconds" series=${[line("Best so far", "incumbent"), line("Lower bound", "lower_bound")]} />`}
      ${leaving}${stopping}
    <//>`;
}

// The server speaks only when something changes, so the page counts the seconds in between.
function Clock({ seconds, limit }) {
  const [shown, setShown] = useState(seconds);
  useEffect(() => {
    const heardAt = Date.now(), timer = setInterval(() => setShown(seconds + (Date.now() - heardAt) / 1000), 250);
    return () => clearInterval(timer);
  }, [seconds]);
  return limit > 0 && html`
    <label class="clock"><progress max=${limit} value=${shown} /> ${Math.round(Math.min(shown, limit))} of at most ${number(limit)} s</label>`;
}
