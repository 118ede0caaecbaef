// Starting, following and stopping jobs.

import { call, json, pause, send } from "./http.js";
import { newId, remember } from "./memory.js";

// The server sends something every 15 s, so a longer silence is a connection that has dropped.
const LONGEST_SILENCE = 40;
const ATTEMPTS = 3;

// `about` is what the job's screen will need: its `title`, where it came `from`, and its inputs.
export async function start(verb, fields, about) {
  const here = location.hash, job = await submit(verb, fields);
  const { model, a, b, ...options } = fields;
  await remember(job.id, { ...about, options });
  if (location.hash === here) location.hash = `#/jobs/${job.id}`;
}

// Every attempt has the same key, so that a lost answer never makes a second job.
async function submit(verb, fields) {
  const headers = { Prefer: "wait=0", "Idempotency-Key": newId() };
  for (let attempt = 1; ; attempt++) {
    try {
      return await call(verb, fields, headers);
    } catch (error) {
      if (!error.isPassing || attempt === ATTEMPTS) throw error;
      await pause(1);
    }
  }
}

export const read = (id) => json("GET", `v1/jobs/${id}`);
export const list = (limit) => json("GET", `v1/jobs?limit=${limit}`);
export const stop = (id) => send("POST", `v1/jobs/${id}/cancel`);
export const remove = (id) => send("DELETE", `v1/jobs/${id}`);
export const certificateOf = async (id) => (await send("GET", `v1/jobs/${id}/certificate`)).text();

// Until the job ends or `signal` aborts, through any outage.
export async function follow(id, signal, onJob, onOutage) {
  while (!signal.aborted) {
    try {
      for await (const job of events(id, signal)) {
        onJob(job);
        if (job.ended_at) return;
      }
    } catch (error) {
      if (error.status && !error.isPassing) throw error;
      if (!signal.aborted) onOutage();
    }
    await pause(1);
  }
}

// EventSource cannot send a key, so this reads the stream itself.
async function* events(id, signal) {
  const silence = new AbortController();
  let timer;
  const stillThere = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), 1000 * LONGEST_SILENCE);
  };
  stillThere();
  const response = await send("GET", `v1/jobs/${id}/events`, { signal: AbortSignal.any([signal, silence.signal]) });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; stillThere()) {
    const lines = chunk.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}
