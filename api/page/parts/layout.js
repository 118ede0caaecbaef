// The blocks of which screens are made.

import { html, useEffect } from "./ui.js";

// A long name may break after an underscore.
export const breakable = (name) => String(name).split(/(?<=[_/])/).map((part) => html`${part}<wbr />`);

export function Title({ text, from, children }) {
  useEffect(() => void (document.title = `${text} – exactree`), [text]);
  return html`
    <div class="title">
      ${from && html`<a href=${from.address}>← ${from.words}</a>`}
      <h1>${breakable(text)}</h1>
      ${children && html`<p class="muted">${children}</p>`}
    </div>`;
}

export const Card = ({ title, children, ...rest }) =>
  html`<section class="card" aria-label=${title} ...${rest}>${title && html`<h2>${title}</h2>`}${children}</section>`;

// `set` is how many of its fields have a value, which would else be out of sight.
export const Fold = ({ title, set, children }) => html`<details><summary>${title}${set > 0 && ` (${set} set)`}</summary>${children}</details>`;

// The first cell of each row is its heading. A table that is too wide scrolls sideways by itself.
export const Grid = ({ name, head, rows, kind = "" }) => html`
  <div class="scrolls" role="group" aria-label=${name} tabindex="0">
    <table class=${kind}>
      <thead><tr>${head.map((cell) => html`<th scope="col">${cell}</th>`)}</tr></thead>
      <tbody>
        ${rows.map(([first, ...rest]) => html`<tr><th scope="row">${first}</th>${rest.map((cell) => html`<td>${cell}</td>`)}</tr>`)}
      </tbody>
    </table>
  </div>`;
