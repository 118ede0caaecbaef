// The two ways in: a table, or a model.

import { Action } from "../parts/controls.js";
import { useLoaded } from "../parts/hooks.js";
import { Card, Title, breakable } from "../parts/layout.js";
import { Picker } from "../parts/picker.js";
import { html } from "../parts/ui.js";
import { save } from "../service/files.js";
import { upload } from "../service/http.js";
import { keptModel, remember } from "../service/memory.js";
import { storeModel } from "../service/models.js";
import { earlierModels } from "../service/moving.js";
import { EXAMPLE_MODEL, EXAMPLE_TABLE } from "./examples.js";
import { JobList } from "./jobs.js";

const RECENT_JOBS = 5;

async function openTable(name, content, reading) {
  const { dataset, sheet, decimal } = await upload(content, reading);
  await remember(dataset, { name, reading: { sheet, decimal } });
  location.hash = `#/tables/${dataset}`;
}

async function openModel(name, content) {
  location.hash = `#/models/${(await storeModel(name, content)).id}`;
}

function EarlierModels() {
  const { moved = [], stuck = [] } = useLoaded(earlierModels, []).value ?? {};
  return moved.length + stuck.length > 0 && html`
    <${Card} title="Models that this browser kept">
      <ul class="jobs">
        ${moved.map(({ name, movedTo }) => html`
          <li><div><a href=${`#/models/${movedTo}`}>${breakable(name)}</a><small>It was moved to the server.</small></div></li>`)}
        ${stuck.map(({ id, name, error }) => html`
          <li key=${id}>
            <div>${breakable(name)}<small>It is still in this browser, since the server did not take it. ${error.message}</small></div>
            <${Action} action=${async () => save("model.json", await keptModel(id))}>Save its file<//>
          </li>`)}
      </ul>
    <//>`;
}

export const Home = () => html`
  <${Title} text="Decision trees, proven to be the best possible" />
  <div class="columns">
    <${Card} title="From a table to a tree">
      <p>Say what the tree is for: to predict, to catch cases, to choose a treatment, to rate counts or to time an event. You get a small tree, how well it does on rows that it has not seen, and what is proven about it.</p>
      <${Picker} kind="table" label="Choose a table" example=${EXAMPLE_TABLE} onGiven=${openTable} />
    <//>
    <${Card} title="From a model to its audit">
      <p>Bring a tree or a forest. Prove a claim about it, explain a row, advise those whom it declines, compare it with another, or get a tree that people can read.</p>
      <${Picker} kind="model" label="Choose a model" example=${EXAMPLE_MODEL} onGiven=${openModel} />
    <//>
  </div>
  <${EarlierModels} />
  <${Card} title="Recent jobs"><${JobList} first=${RECENT_JOBS} /><//>`;
