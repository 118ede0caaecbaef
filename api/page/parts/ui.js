// The libraries as the page uses them. A value in an `html` template is always text, never markup.

import htm from "../vendor/htm/htm.mjs";
import { h } from "../vendor/preact/preact.mjs";

export { render } from "../vendor/preact/preact.mjs";
export * from "../vendor/preact/hooks.mjs";
export const html = htm.bind(h);
