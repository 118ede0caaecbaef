// State that several screens keep in the same way.

import { remember } from "../service/memory.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./ui.js";

// Work that gives a `value` or an `error`. Starting it again clears both, and only the last counts.
export function useAction(action) {
  const [state, setState] = useState({});
  const turn = useRef(0);
  async function run(...given) {
    const mine = ++turn.current;
    setState({ busy: true });
    let outcome;
    try {
      outcome = { value: await action(...given) };
    } catch (error) {
      outcome = { error };
    }
    if (mine === turn.current) setState(outcome);
  }
  return { ...state, run };
}

// The same, started whenever one of `inputs` changes. Nothing is ever given for other inputs.
export function useLoaded(load, inputs) {
  const { value: loaded, run } = useAction(async () => {
    try {
      return { inputs, value: await load() };
    } catch (error) {
      return { inputs, error };
    }
  });
  useEffect(() => void run(), inputs);
  const { value, error, inputs: given } = loaded?.inputs.every((input, at) => input === inputs[at]) ? loaded : {};
  return { value, error, busy: !given, run };
}

// A form's values, which the browser remembers under `id`. `bind` gives a control its props.
export function useDraft(id, first) {
  const [values, setValues] = useState(first);
  useEffect(() => void remember(id, { draft: values }), [values]);
  const change = (changes) => setValues((old) => ({ ...old, ...changes }));
  const bind = (name, fallback) => ({ value: values[name] ?? fallback, onChange: (value) => change({ [name]: value }) });
  return { values, change, bind };
}

export function useWidth() {
  const ref = useRef(), [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setWidth(ref.current?.clientWidth ?? 0));
    setWidth(ref.current.clientWidth);
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, width];
}
