// The options that say which points a question is about.

import { Check, TimeLimit } from "../parts/controls.js";
import { Fold } from "../parts/layout.js";
import { html } from "../parts/ui.js";
import { numeric } from "../parts/words.js";

export const domainOptions = ({ isComplete, time_limit }) => ({ missing: isComplete ? false : undefined, time_limit: numeric(time_limit) });

export const MoreOptions = ({ draft }) => html`
  <${Fold} title="More options" set=${[draft.values.isComplete, draft.values.time_limit].filter(Boolean).length}>
    <div class="fields">
      <${Check} label="No value is ever missing" ...${draft.bind("isComplete")} hint="Leaves out the points that have gaps, which is often much quicker." />
      <${TimeLimit} draft=${draft} />
    </div>
  <//>`;
