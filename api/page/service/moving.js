// Moves the models that an earlier release kept in this browser to the server.

import { allNotes, dropKeptModel, keptModel, keptModelIds, recall, remember } from "./memory.js";
import { storeModel } from "./models.js";

let moving = Promise.resolve();

// Gives those that could not be moved, each with its error. They stay here for the next try.
// One move waits for the last, so that no model is sent twice.
export const moveModels = () => (moving = moving.then(moveEach));

async function moveEach() {
  const stuck = [];
  for (const id of await keptModelIds()) {
    const name = (await recall(id))?.name ?? "A model";
    try {
      const stored = await storeModel(name, await keptModel(id));
      await remember(id, { name, movedTo: stored.id });
      await dropKeptModel(id);
    } catch (error) {
      stuck.push({ id, name, error });
    }
  }
  return stuck;
}

export async function earlierModels() {
  const stuck = await moveModels();
  return { stuck, moved: (await allNotes()).map(([, note]) => note).filter(({ movedTo }) => movedTo) };
}
