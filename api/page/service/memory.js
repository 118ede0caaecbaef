// What this browser remembers: each form as it was left. All that was asked is on the server.

import { createStore, del, entries, get, update } from "../vendor/idb-keyval/index.js";

const KEPT_DAYS = 7;
const notes = createStore("exactree-notes", "notes");

export const recall = (id) => get(id, notes).catch(() => undefined);
export const remember = (id, changes) => update(id, (note) => ({ ...note, ...changes, savedAt: Date.now() }), notes);

export async function forgetOld(days = KEPT_DAYS) {
  // Models were once kept in the browser, and must not stay there for ever.
  indexedDB.deleteDatabase("exactree-models");
  for (const [id, { savedAt }] of await entries(notes)) {
    if (Date.now() - savedAt >= days * 86_400_000) await del(id, notes);
  }
}
