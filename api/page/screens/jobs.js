// The list of jobs, which keeps itself up to date.

import { Action, Busy } from "../parts/controls.js";
import { Card, Title, breakable } from "../parts/layout.js";
import { html, useEffect, useState } from "../parts/ui.js";
import { pause } from "../service/http.js";
import { list, remove, stop } from "../service/jobs.js";
import { allNotes, forget } from "../service/memory.js";

const STATES = { queued: "Queued", running: "Running", done: "Done", cancelled: "Stopped", failed: "Failed" };
const PAGE = 50, MOST_LISTED = 1000, REFRESH_SECONDS = 2;

export const startedAt = (job) => new Date(job.created_at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const titleOf = (job, about) => about?.title ?? `Job: ${job.verb}`;

export const JobsScreen = () => html`<${Title} text="Jobs" /><${Card}><${JobList} first=${PAGE} /><//>`;

export function JobList({ first }) {
  const [limit, setLimit] = useState(first), [{ page, notes, error }, setState] = useState({});
  useEffect(() => {
    let isShown = true;
    (async () => {
      for (; isShown; await pause(REFRESH_SECONDS)) {
        const state = await Promise.all([list(limit), allNotes()]).then(([page, notes]) => ({ page, notes }), (error) => ({ error }));
        if (isShown) setState(state);
      }
    })();
    return () => (isShown = false);
  }, [limit]);

  if (error) return html`<p class="muted" role="status">${error.message}</p>`;
  if (!page) return html`<${Busy}>Loading…<//>`;
  if (!page.jobs.length) return html`<p class="muted">No jobs yet.</p>`;
  async function deleteJob(id) {
    if (!confirm("Delete this job and its answer?")) return;
    await remove(id);
    await forget(id);
    setState({ page: { ...page, jobs: page.jobs.filter((job) => job.id !== id) }, notes });
  }
  return html`
    <ul class="jobs">
      ${page.jobs.map((job) => html`
        <li key=${job.id}>
          <div><a href=${`#/jobs/${job.id}`}>${breakable(titleOf(job, notes.get(job.id)))}</a><small>${[startedAt(job), notes.get(job.id)?.detail].filter(Boolean).join(": ")}</small></div>
          <span class=${`badge ${job.state}`}>${STATES[job.state]}</span>
          ${job.ended_at
            ? html`<${Action} key="delete" action=${() => deleteJob(job.id)}>Delete<//>`
            : html`<${Action} key="stop" action=${() => stop(job.id)}>Stop<//>`}
        </li>`)}
    </ul>
    ${page.next && limit < MOST_LISTED && html`
      <button type="button" class="link" onClick=${() => setLimit(Math.min(MOST_LISTED, limit + PAGE))}>Show older jobs</button>`}`;
}
