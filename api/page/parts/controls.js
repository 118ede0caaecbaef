// Fields, buttons and messages. A control takes a `value`, and gives the new one to `onChange`.

import { useAction } from "./hooks.js";
import { html, useEffect, useId, useRef } from "./ui.js";

function Field({ label, hint, control }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      ${control({ id, "aria-describedby": hint && `${id}-hint` })}
      ${hint && html`<small id=${`${id}-hint`}>${hint}</small>`}
    </div>`;
}

// `options` are [value, words]. Values go by position, so that 1 and "1" stay apart.
export function Choice({ options, value, onChange, ...rest }) {
  const chosen = Math.max(0, options.findIndex(([each]) => each === value));
  return html`
    <select ...${rest} value=${String(chosen)} onChange=${(event) => onChange(options[event.target.value][0])}>
      ${options.map(([, words], at) => html`<option value=${String(at)}>${words}</option>`)}
    </select>`;
}

export const Select = ({ label, hint, ...rest }) =>
  html`<${Field} label=${label} hint=${hint} control=${(ids) => html`<${Choice} ...${ids} ...${rest} />`} />`;

export function Input({ label, hint, value = "", onChange, type = "number", ...rest }) {
  const control = (ids) => html`
    <input type=${type} step="any" ...${ids} ...${rest} value=${value} onInput=${(event) => onChange(event.target.value)} />`;
  return html`<${Field} label=${label} hint=${hint} control=${control} />`;
}

export const Whole = (props) => html`<${Input} step="1" min="1" ...${props} />`;
export const TimeLimit = ({ draft }) => html`
  <${Input} label="Time limit, in seconds" min="0" placeholder="60" ...${draft.bind("time_limit")}
    hint="At the limit you get the best answer so far." />`;

export function Check({ label, hint, value, onChange }) {
  const id = useId();
  return html`
    <div class="field">
      <label class="check">
        <input type="checkbox" checked=${Boolean(value)} aria-describedby=${hint && id} onChange=${(event) => onChange(event.target.checked)} />
        <span>${label}</span>
      </label>
      ${hint && html`<small id=${id}>${hint}</small>`}
    </div>`;
}

export const named = (names) => names.map((name) => [name, name]);

// A few of many names, added one at a time.
export function Several({ label, hint, names, value = [], onChange }) {
  const options = [[undefined, "Add one…"], ...named(names.filter((name) => !value.includes(name)))];
  return html`
    <div>
      <${Select} label=${label} hint=${hint} options=${options} onChange=${(name) => onChange([...value, name])} />
      <div class="chips">
        ${value.map((name) => html`
          <button type="button" aria-label=${`Remove ${name}`} onClick=${() => onChange(value.filter((each) => each !== name))}>${name} ×</button>`)}
      </div>
    </div>`;
}

export function Alert({ error, children }) {
  const ref = useRef();
  useEffect(() => void ref.current?.scrollIntoView({ block: "nearest" }), [error]);
  return error && html`<div class="alert" role="alert" ref=${ref}><p>${error.message || "Something went wrong."}</p>${children}</div>`;
}

export const Notes = ({ notes, kind = "notes" }) =>
  notes?.length > 0 && html`<ul class=${kind}>${notes.map((note) => html`<li>${note}</li>`)}</ul>`;

export const Busy = ({ children }) => html`<p class="busy" role="status">${children}</p>`;

// What `useLoaded` has so far. Its child is a function of the value.
export function Loading({ state, saying = "Loading…", children }) {
  if (state.busy) return html`<${Busy}>${saying}<//>`;
  if (!state.error) return children(state.value);
  return html`<${Alert} error=${state.error}><button type="button" onClick=${state.run}>Try again</button><//>`;
}

// A button whose failure is shown right beside it.
export function Action({ action, children, ...rest }) {
  const { busy, error, run } = useAction(action);
  return html`
    <button type="button" ...${rest} aria-busy=${busy} onClick=${() => busy || run()}>${children}</button>
    <${Alert} error=${error} />`;
}

// The same for a form. `more` is folded away below its button.
export function Form({ action, button, more, children }) {
  const { busy, error, run } = useAction(action);
  const submit = (event) => {
    event.preventDefault();
    if (!busy) run();
  };
  // A browser cannot point at a wrong field that is folded away.
  const unfold = (event) => event.target.closest("details")?.setAttribute("open", "");
  return html`
    <form onSubmit=${submit} onInvalidCapture=${unfold}>
      ${children}
      <div class="actions"><button class="main" aria-busy=${busy}>${button}</button><${Alert} error=${error} /></div>
      ${more}
    </form>`;
}
