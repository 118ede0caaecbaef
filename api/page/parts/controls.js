// Fields, buttons and messages. A control takes a `value`, and gives the new one to `onChange`.

import { Unreachable } from "../service/failures.js";
import { pause, untilItAnswers } from "../service/http.js";
import { useAction } from "./hooks.js";
import { html, useEffect, useId, useRef, useState } from "./ui.js";

const FEW_NAMES = 12, MOST_NAMES = 200;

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

// A list that starts with nothing chosen, since no default would be safe.
export const unchosen = (options) => [[undefined, "Choose…"], ...options];
export const named = (names) => names.map((name) => [name, name]);

// A few of many names. They are ticked, since a closed list would choose one at every key press.
export function Several({ label, hint, names, value = [], onChange }) {
  const [isOpen, setOpen] = useState(false), [sought, setSought] = useState(""), id = useId();
  const matching = names.filter((name) => name.toLowerCase().includes(sought.toLowerCase()));
  const toggle = (name) => (event) => onChange(event.target.checked ? [...value, name] : value.filter((each) => each !== name));
  return html`
    <div class="field" role="group" aria-labelledby=${id}>
      <span id=${id}>${label}</span>
      <details class="several" onToggle=${(event) => setOpen(event.target.open)}>
        <summary>${value.length ? value.join(", ") : "None"}</summary>
        ${isOpen && names.length > FEW_NAMES && html`
          <input type="search" aria-label="Find a name" placeholder="Find…" value=${sought} onInput=${(event) => setSought(event.target.value)}
            onKeyDown=${(event) => event.key === "Enter" && event.preventDefault()} />`}
        <div>
          ${isOpen && matching.slice(0, MOST_NAMES).map((name) => html`
            <label class="check" key=${name}><input type="checkbox" checked=${value.includes(name)} onChange=${toggle(name)} /><span>${name}</span></label>`)}
        </div>
      </details>
      ${hint && html`<small>${hint}</small>`}
    </div>`;
}

// A message that the server is away is taken back once it answers again.
export function Alert({ error, children }) {
  const ref = useRef(), [outlived, setOutlived] = useState();
  useEffect(() => {
    let isShown = true;
    ref.current?.scrollIntoView({ block: "nearest" });
    if (error instanceof Unreachable) pause(1).then(() => untilItAnswers(() => isShown)).then(() => setOutlived(error));
    return () => (isShown = false);
  }, [error]);
  if (error && error === outlived) return html`<div class="notice" role="status">The server is answering again, so try once more. ${children}</div>`;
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
