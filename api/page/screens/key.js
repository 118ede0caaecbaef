// The API key. A request that is refused for want of one waits here, and is then sent again.

import { Input } from "../parts/controls.js";
import { html, useLayoutEffect, useRef, useState } from "../parts/ui.js";
import { key } from "../service/http.js";
import { forgetEverything } from "../service/memory.js";

export function KeyButton({ onChange }) {
  const dialog = useRef(), asking = useRef(), isDeclined = useRef(false);
  const [secret, setSecret] = useState(""), [wasRefused, setRefused] = useState(false);

  // Gives whether a key was entered. Requests that are refused together share one dialog.
  function ask(isAfterRefusal) {
    asking.current ??= new Promise((resolve) => {
      setSecret("");
      setRefused(isAfterRefusal && key.get() !== "");
      dialog.current.returnValue = "";
      dialog.current.onclose = () => {
        asking.current = null;
        isDeclined.current = dialog.current.returnValue !== "given";
        resolve(!isDeclined.current);
      };
      dialog.current.showModal();
    });
    return asking.current;
  }
  useLayoutEffect(() => void (key.ask = async () => !isDeclined.current && ask(true)), []);

  function use(event) {
    event.preventDefault();
    key.set(secret.trim());
    dialog.current.close("given");
  }
  async function forgetAll() {
    key.set("");
    await forgetEverything();
    dialog.current.close("given");
  }
  return html`
    <button type="button" class="link" onClick=${async () => (await ask(false)) && onChange()}>API key</button>
    <dialog ref=${dialog} aria-labelledby="key-title">
      <form onSubmit=${use}>
        <h2 id="key-title">API key</h2>
        ${wasRefused && html`<p class="alert" role="alert">The server does not know that key.</p>`}
        <${Input} label="Your key" type="password" required pattern=" *[!-~]+ *" autocomplete="off" value=${secret} onChange=${setSecret}
          hint="Whoever runs the server has it. It is kept until you close this tab." />
        <div class="actions">
          <button class="main">Use this key</button>
          <button type="button" onClick=${() => dialog.current.close()}>Cancel</button>
        </div>
        <button type="button" class="link" onClick=${forgetAll}>Forget the key, and all that this browser keeps</button>
      </form>
    </dialog>`;
}
