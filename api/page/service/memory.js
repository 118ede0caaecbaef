// What this browser remembers: each form as it was left. All that was asked is on the server.

import { clear, createStore, del, entries, get, keys, update } from "../vendor/idb-keyval/index.js";

const KEPT_DAYS = 7;
const notes = createStore("exactree-notes", "notes");
// An earlier release kept the text of each model here, and its name in the note of the same id.
const models = createStore("exactree-models", "models");

export const recall = (id) => get(id, notes).catch(() => undefined);
export const remember = (id, changes) => update(id, (note) => ({ ...note, ...changes, savedAt: Date.now() }), notes);
export const allNotes = () => entries(notes).catch(() => []);

export const keptModelIds = () => keys(models).catch(() => []);
export const keptModel = (id) => get(id, models);
export const dropKeptModel = (id) => del(id, models);

export async function forgetOld() {
  const unmoved = await keptModelIds();
  for (const [id, { savedAt }] of await allNotes()) {
    if (Date.now() - savedAt >= KEPT_DAYS * 86_400_000 && !unmoved.includes(id)) await del(id, notes);
  }
}

export const forgetEverything = () => Promise.all([clear(notes), clear(models)]);
