// What this browser remembers: models, the forms as they were left, and what each job was about.
// The server forgets a job's request when the job ends.

import { createStore, del, entries, get, set, update } from "../vendor/idb-keyval/index.js";

const KEPT_DAYS = 7;
// Notes are small, and are all read at once. The text of each model is kept apart from its note.
const notes = createStore("exactree-notes", "notes"), texts = createStore("exactree-models", "models");

export const newId = () => [...crypto.getRandomValues(new Uint8Array(16))].map(d3.format("02x")).join("");
export const recall = (id) => get(id, notes);
export const remember = (id, changes) => update(id, (note) => ({ ...note, ...changes, savedAt: Date.now() }), notes);
export const forget = (id) => Promise.all([del(id, notes), del(id, texts)]);
export const allNotes = async () => new Map(await entries(notes));

export async function keepModel(name, text) {
  const id = newId();
  await set(id, text, texts).catch(() => {
    throw new Error("This browser has no room to keep the model.");
  });
  await remember(id, { name });
  return id;
}

// The text is what requests send, since JavaScript would write the number 1.0 as 1.
export async function recallModel(id) {
  const [note, text] = await Promise.all([recall(id), get(id, texts)]);
  return note && text && { ...note, id, text, file: JSON.parse(text) };
}

export async function forgetOld(days = KEPT_DAYS) {
  for (const [id, { savedAt }] of await allNotes()) {
    if (Date.now() - savedAt >= days * 86_400_000) await forget(id);
  }
}
