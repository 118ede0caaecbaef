// A tree as nested lists: a diagram where its depth fits the width, and an outline where not.
// Text wraps and the page does the scrolling, so nothing is cut and no gesture is taken.

import { Check } from "../parts/controls.js";
import { useLoaded, useWidth } from "../parts/hooks.js";
import { breakable } from "../parts/layout.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "../parts/ui.js";
import { count, leaves } from "../parts/words.js";
import { call } from "../service/http.js";
import { LeafText, labelOf, leafStyle } from "./leaf.js";
import { conditionOf, isLeaf, itemsOf, rowsOf, thresholdWriters, unitWriter } from "./nodes.js";

// In pixels: a leaf's box, the link to a child, and a test's box at its narrowest and its widest.
const LEAF = 190, LINK = 44, NARROWEST = 112, WIDEST = 230;
const NODES_AT_FIRST = 63, MOST_NODES = 2047;
// A deeper test is opened by making it the top of the drawing.
const MOST_LEVELS = 10;

// `reached` is the position of a leaf, whose path is then marked. Leaves that record no rows show
// those of `table`. Give a new tree a new `key`.
export function TreeView({ file, nodes = file.nodes, labels, reached, table }) {
  const features = useMemo(() => new Map(file.features.map((feature) => [feature.name, feature])), [file]);
  const { items, writers, style } = useMemo(
    () => ({ items: itemsOf(nodes), writers: thresholdWriters(nodes), style: leafStyle(file, nodes, labels) }), [nodes]);
  const [top, setTop] = useState(items[0]), [open, setOpen] = useState(() => opened(items[0], NODES_AT_FIRST));
  const [isExact, setExact] = useState(false), [ref, width] = useWidth(), hasMoved = useRef(false);
  const { value: counts } = useLoaded(async () => table && !nodes.some(rowsOf) && rowsByLeaf(file, table), [JSON.stringify(table?.data)]);
  const path = useMemo(() => pathTo(items.find((item) => item.at === reached)), [reached]);
  useLayoutEffect(() => setOpen((old) => new Set([...old, ...path])), [path]);
  useLayoutEffect(() => void (hasMoved.current && ref.current.querySelector(".node button").focus()), [top]);

  const isOpen = (item) => open.has(item) && item.depth - top.depth < MOST_LEVELS;
  const moveTo = (item) => {
    hasMoved.current = true;
    setTop(item);
    setOpen(new Set([...opened(item, NODES_AT_FIRST), ...path]));
  };
  const toggle = (item) => {
    if (item.depth - top.depth >= MOST_LEVELS) return moveTo(item);
    const changed = new Set(open);
    return setOpen(changed.delete(item) ? changed : changed.add(item));
  };
  const shown = [top];
  for (const item of shown) if (isOpen(item)) for (const child of item.children) shown.push(child);
  const levels = shown.at(-1).depth - top.depth, room = Math.min(WIDEST, (width - LEAF) / (levels || 1) - LINK);
  const isRounded = shown.some(({ node }) => typeof node.le === "number" && Number(writers.get(node.feature)(node.le).replaceAll(",", "")) !== node.le);

  const draw = (item) => {
    const { node, answer, parent } = item, marks = path.has(item) ? " followed" : "";
    const branch = item !== top && html`<span class=${parent.node.cases ? "case" : "answer"}>${answer}</span> `;
    if (isLeaf(node)) {
      return html`
        <li key=${item.at}>
          <div class=${`node leaf${marks}`} style=${{ "--colour": style.colour(labelOf(node, style)) }}>
            ${branch}<div><span class="position">leaf ${item.at}</span><${LeafText} leaf=${node} style=${style} counted=${counts ? [counts.get(item.at) ?? 0, d3.sum(counts.values())] : undefined} /></div>
          </div>
        </li>`;
    }
    return html`
      <li key=${item.at}>
        <div class=${`node test${marks}`}>
          ${branch}
          <button type="button" aria-expanded=${isOpen(item)} onClick=${() => toggle(item)}>
            ${!node.cases && "if "}<strong>${breakable(node.feature)}</strong> ${breakable(conditionOf(node, unitWriter(features.get(node.feature), isExact ? undefined : writers.get(node.feature))))}
            ${!isOpen(item) && html`<small>+ ${count(item.tests, "test")} folded</small>`}
          </button>
        </div>
        ${isOpen(item) && html`<ul>${item.children.map(draw)}</ul>`}
      </li>`;
  };
  return html`
    <div class="tree" ref=${ref}>
      <div class="tools">
        <span class="muted">${count(items[0].tests, "test")}, ${leaves(items.length - items[0].tests)}, depth ${items.at(-1).depth}${counts && `, with the rows of ${table.name}`}</span>
        ${top.parent && html`<button type="button" class="link" onClick=${() => moveTo(items[0])}>Back to the top</button>`}
        ${shown.some((item) => item.tests && !isOpen(item)) && html`
          <button type="button" class="link" onClick=${() => setOpen(opened(top, MOST_NODES))}>Unfold</button>`}
        ${isRounded && html`<${Check} label="Thresholds unrounded" value=${isExact} onChange=${setExact} />`}
      </div>
      <ul class=${room >= NARROWEST ? "diagram" : "outline"} style=${{ "--test": `${room}px`, "--leaf": `${LEAF}px` }}>${draw(top)}</ul>
    </div>`;
}

// The tests to open, level by level, so that at most so many nodes show.
function opened(top, most) {
  const open = new Set([top]);
  for (let level = top.children, shown = 1 + level.length; level.length; level = level.flatMap((item) => item.children)) {
    shown += d3.sum(level, (item) => item.children.length);
    if (shown > most) break;
    for (const item of level) open.add(item);
  }
  return open;
}

async function rowsByLeaf(model, { data }) {
  const { predictions } = await call("predict", { model, data, returns: "leaf", check_domain: false });
  return d3.rollup(predictions, (rows) => rows.length, (leaf) => leaf);
}

function pathTo(leaf) {
  const path = new Set();
  for (let item = leaf; item; item = item.parent) path.add(item);
  return path;
}
