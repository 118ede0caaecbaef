// The frame of the page, and the screen that each address leads to.

import { Alert } from "./parts/controls.js";
import { html, render, useEffect, useErrorBoundary, useRef, useState } from "./parts/ui.js";
import { Home } from "./screens/home.js";
import { JobScreen } from "./screens/job.js";
import { JobsScreen } from "./screens/jobs.js";
import { KeyButton } from "./screens/key.js";
import { ModelScreen } from "./screens/model.js";
import { TableScreen } from "./screens/table.js";
import { forgetOld } from "./service/memory.js";
import { moveModels } from "./service/moving.js";

function Screen({ kind, id, part }) {
  const [fault] = useErrorBoundary();
  if (fault) return html`<${Alert} error=${new Error(`This screen cannot be shown: ${fault.message}`)} />`;
  if (kind === "tables" && id) return html`<${TableScreen} id=${id} />`;
  if (kind === "models" && id) return html`<${ModelScreen} id=${id} question=${part} />`;
  if (kind === "jobs") return id ? html`<${JobScreen} id=${id} part=${part} />` : html`<${JobsScreen} />`;
  return html`<${Home} />`;
}

function App() {
  const [address, setAddress] = useState(location.hash);
  const [keyChanges, setKeyChanges] = useState(0);
  const main = useRef();
  const [, kind, id, part] = address.split("/").map(encodeURIComponent);
  useEffect(() => addEventListener("hashchange", () => setAddress(location.hash)), []);
  useEffect(() => {
    main.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [kind, id]);
  // A new key builds the screen afresh, so that nothing of one job is left beside another.
  const key = [kind, id, keyChanges].join();
  return html`
    <header>
      <a class="brand" href="#/"><img src="page/icon.svg" alt="" width="20" height="20" />exactree</a>
      <nav aria-label="Main">
        <a href="#/">New</a>
        <a href="#/jobs">Jobs</a>
        <a href="docs" title="The HTTP API">Docs</a>
        <${KeyButton} onChange=${() => setKeyChanges((count) => count + 1)} />
      </nav>
    </header>
    <main ref=${main} tabindex="-1"><${Screen} key=${key} kind=${kind} id=${id} part=${part} /></main>`;
}

render(html`<${App} />`, document.getElementById("app"));
moveModels().then(forgetOld);
