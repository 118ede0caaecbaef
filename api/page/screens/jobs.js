// The list of jobs, which keeps itself up to date.

import { Action, Busy } from "../parts/controls.js";
import { Card, Title, breakable } from "../parts/layout.js";
import { html, useEffect, useState } from "../parts/ui.js";
import { pause } from "../service/http.js";
import { list, remove, stop } from "../service/jobs.js";
import { detailOf, titleOf } from "./asked.js";

const STATES = { queued: "Queued", running: "Running", done: "Done", cancelled: "Stopped", failed: "Failed" };
const PAGE = 50, MOST_LISTED = 1000, REFRESH_SECONDS = 2;

export const JobsScreen = () => html`<${Title} text="Jobs" /><${Card}><${JobList} first=${PAGE} /><//>`;

// With a `model`, only the jobs about it are listed.
export function JobList({ first, model }) {
  const [limit, setLimit] = useState(first), [{ page, error }, setState] = useState({});
  useEffect(() => {
    let isShown = true;
    (async () => {
      for (; isShown; await pause(REFRESH_SECONDS)) {
        const state = await list(limit, model).then((page) => ({ page }), (error) => ({ error }));
        if (isShown) setState(state);
      }
    })();
    return () => (isShown = false);
  }, [limit]);

  if (error) return html`<p class="muted" role="status">${error.message}</p>`;
  if (!page) return html`<${Busy}>Loading…<//>`;
  if (!page.jobs.length) return html`<p class="muted">No jobs yet.</p>`;
  async function deleteJob({ id, verb }) {
    const trace = verb === "prove" ? " The audit of a stored model will still list the claim, as deleted." : "";
    if (!confirm(`Delete this job and its answer?${trace}`)) return;
    await remove(id);
    setState({ page: { ...page, jobs: page.jobs.filter((job) => job.id !== id) } });
  }
  return html`
    <ul class="jobs">
      ${page.jobs.map((job) => html`
        <li key=${job.id}>
          <div><a href=${`#/jobs/${job.id}`}>${breakable(titleOf(job))}</a><small>${detailOf(job)}</small></div>
          <span class=${`badge ${job.state}`}>${STATES[job.state]}</span>
          ${job.ended_at
            ? html`<${Action} key="delete" action=${() => deleteJob(job)}>Delete<//>`
            : html`<${Action} key="stop" action=${() => stop(job.id)}>Stop<//>`}
        </li>`)}
    </ul>
    ${page.next && limit < MOST_LISTED && html`
      <button type="button" class="link" onClick=${() => setLimit(Math.min(MOST_LISTED, limit + PAGE))}>Show older jobs</button>`}`;
}
