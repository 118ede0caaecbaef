// Starting, following and stopping jobs.

import { call, json, pause, send } from "./http.js";

const ATTEMPTS = 3;
// In seconds: between the first looks at a job, between later ones, and the longest wait for one.
const FIRST_PAUSE = 0.1, LONGEST_PAUSE = 1, LONGEST_SILENCE = 40;

// The `fields` hold the job's `title` and `names` too. `part` ends the address of its screen.
export async function start(verb, fields, part = "") {
  const here = location.hash, job = await submit(verb, fields);
  if (location.hash === here) location.hash = `#/jobs/${job.id}${part}`;
}

// Every attempt has the same key, so that a lost answer never makes a second job.
async function submit(verb, fields) {
  const headers = { Prefer: "wait=0", "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  for (let attempt = 1; ; attempt++) {
    try {
      return await call(verb, fields, headers);
    } catch (error) {
      if (!error.isPassing || attempt === ATTEMPTS) throw error;
      await pause(1);
    }
  }
}

const query = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined));

export const list = (limit, model) => json("GET", `v1/jobs?${query({ limit, model })}`);
export const stop = (id) => send("POST", `v1/jobs/${id}/cancel`, { headers: { Prefer: "wait=0" } });
export const remove = (id) => send("DELETE", `v1/jobs/${id}`);
export const answerOf = (id) => json("GET", `v1/jobs/${id}/answer`);
export const handoutOf = async (id, fields = {}) => (await send("GET", `v1/jobs/${id}/handout?${query(fields)}`)).text();
export const certificateOf = async (id) => (await send("GET", `v1/jobs/${id}/certificate`)).text();

// The table that a job was given under this name, if that was an upload.
export function tableOf({ question: { tables, names } }, input = "data") {
  return tables[input] && { name: names[input] ?? "the table", data: tables[input] };
}

// Until the job ends or `signal` aborts, through any outage. It asks again and again, and holds no
// stream open, because a browser shares six connections to a server among all of its tabs.
export async function follow(id, signal, onJob, onOutage) {
  for (let seconds = FIRST_PAUSE; !signal.aborted; seconds = Math.min(1.4 * seconds, LONGEST_PAUSE)) {
    const silence = new AbortController(), timer = setTimeout(() => silence.abort(), 1000 * LONGEST_SILENCE);
    try {
      // Only the wait for an answer to begin is limited, since a large one takes its time.
      const response = await send("GET", `v1/jobs/${id}?brief=true`, { signal: AbortSignal.any([signal, silence.signal]) });
      clearTimeout(timer);
      const job = await response.json();
      onJob(job);
      if (job.ended_at) return;
    } catch (error) {
      if (error.status && !error.isPassing) throw error;
      if (!signal.aborted) onOutage();
    }
    await pause(seconds);
  }
}
