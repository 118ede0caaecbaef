// Calls to the public API. Paths are relative, so that the page works behind a prefix.

import { Unreachable, refusal } from "./failures.js";

const KEY = "exactree-key";
// A proxy answers with these while the server behind it is away.
const AWAY = [502, 504];

export const key = {
  get: () => sessionStorage.getItem(KEY) ?? "",
  set: (secret) => sessionStorage.setItem(KEY, secret),
  // The page puts its dialog here. It gives whether there is a new key to try.
  ask: async () => false,
};

export async function send(method, path, { body, headers = {}, signal } = {}) {
  for (;;) {
    const secret = key.get();
    const all = secret ? { ...headers, Authorization: `Bearer ${secret}` } : headers;
    const response = await fetch(path, { method, body, headers: all, signal }).catch(lost);
    if (response.ok) return response;
    if (AWAY.includes(response.status)) lost();
    if (response.status === 401 && (secret !== key.get() || (await key.ask()))) continue;
    throw refusal(await response.json().catch(() => ({ status: response.status })));
  }
}

function lost() {
  throw new Unreachable();
}

export const json = async (...request) => (await send(...request)).json().catch(lost);
export const call = (verb, fields, headers) =>
  json("POST", `v1/${verb}`, { body: JSON.stringify(fields), headers: { Accept: "application/json", ...headers } });

// Gives the table as a request names it.
export async function upload(content, reading = {}) {
  const query = new URLSearchParams(Object.entries(reading).filter(([, value]) => value));
  const { id } = await json("POST", `v1/datasets?${query}`, { body: content });
  return { dataset: id, ...Object.fromEntries(query) };
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export async function untilItAnswers(isWanted) {
  while (isWanted() && !(await fetch("healthz").then((response) => response.ok, () => false))) await pause(1);
}
