// Wires the form to the service, and the answers to the views.

import { choices, round, verdict } from "./answers.js";
import { drawChart } from "./chart.js";
import { buildRowForm } from "./row-form.js";
import * as service from "./service.js";
import { EXAMPLES, Source } from "./sources.js";
import { TreeView } from "./tree-view.js";

const $ = (id) => document.getElementById(id);
const verb = () => $("question").elements.verb.value;
const sources = { model: new Source($("model")), other: new Source($("other")), table: new Source($("table"), guarded(uploadTable)) };
let running, shown;

function guarded(action) {
  return async (event) => {
    event?.preventDefault();
    $("error").hidden = true;
    try {
      await action();
    } catch (error) {
      Object.assign($("error"), { textContent: error.message, hidden: false });
    }
  };
}

function showFields() {
  for (const element of document.querySelectorAll("[data-for]")) {
    element.hidden = !element.dataset.for.split(" ").includes(verb());
  }
  $("penalty-name").textContent = verb() === "fit" ? "Penalty" : "Smallest penalty";
}

// The same bytes get the same id, so uploading again costs the server nothing.
async function uploadTable() {
  if (!sources.table.content) return undefined;
  const { id, columns } = await service.upload(sources.table.content), chosen = $("target").value;
  $("target").replaceChildren(...columns.map((name) => new Option(name, name)));
  $("target").value = columns.includes(chosen) ? chosen : columns.at(-1);
  return { dataset: id };
}

async function modelFrom(source) {
  if (!source.content) throw new Error("Give a model first, or use an example.");
  return service.asModelField(source.content);
}

async function request() {
  const number = (id) => ($(id).value === "" ? undefined : $(id).valueAsNumber);
  const fields = { time_limit: number("seconds") };
  if (!$("complete").parentElement.hidden) fields.missing = !$("complete").checked;
  if (verb() === "equivalent") return { ...fields, a: await modelFrom(sources.model), b: await modelFrom(sources.other) };
  fields.max_depth = number("depth");
  if (!$("certify").parentElement.hidden) fields.certificate = $("certify").checked;
  if (!$("table").hidden) fields.data = await uploadTable();
  if (!$("model").hidden) return { ...fields, model: await modelFrom(sources.model) };
  if (!fields.data) throw new Error("Give a table first, or use an example.");
  return { ...fields, target: $("target").value, [verb() === "fit" ? "penalty" : "min_penalty"]: number("penalty") };
}

async function run() {
  const asked = verb(), series = [{ name: "best tree", points: [] }, { name: "lower bound", points: [] }];
  const watch = ({ id, progress }) => {
    running = id;
    $("stop").disabled = false;
    if (!progress) return;
    const { seconds, incumbent, lower_bound: bound } = progress;
    if (incumbent !== null) series[0].points.push([seconds, incumbent]);
    series[1].points.push([seconds, bound]);
    drawChart($("chart"), "seconds", series);
    $("status").textContent = `Solving: best so far ${incumbent === null ? "none" : round(incumbent)}, lower bound ${round(bound)}.`;
  };
  for (const id of ["slide", "follow", "downloads"]) $(id).hidden = true;
  for (const id of ["chart", "trees"]) $(id).replaceChildren();
  $("run").disabled = true;
  $("status").textContent = "Solving…";
  try {
    const fields = await request();
    const job = await service.solve(asked, fields, watch), { seconds, size, objective, lower_bound } = job.result;
    if (series[1].points.length && (size ?? objective) != null) {
      watch({ id: job.id, progress: { seconds, incumbent: size ?? objective, lower_bound } });
    }
    await showAnswer(asked, fields, job);
  } catch (error) {
    $("status").textContent = "";
    throw error;
  } finally {
    $("run").disabled = false;
    $("stop").disabled = true;
  }
}

async function showAnswer(asked, fields, { id, result }) {
  const inputs = asked === "equivalent" ? { "Model": fields.a, "Other model": fields.b } : { "Before": fields.model };
  const before = [];
  for (const [title, model] of Object.entries(inputs)) if (model) before.push([title, await service.treeFile(model)]);
  const show = (tree, words) => {
    shown = { id, tree, fields, certificate: result.certificate };
    showTrees(tree ? [...before, [before.length ? "After" : "Tree", tree]] : before, result.counterexample);
    $("downloads").hidden = !tree;
    $("save-certificate").hidden = !result.certificate;
    $("status").textContent = words;
  };
  const options = result.points || result.steps ? choices(asked, result) : [];
  if (!options.length) return show(result.tree, verdict(asked, result));
  const slider = Object.assign($("slide").querySelector("input"), { max: options.length - 1, value: options.length - 1 });
  const [xName, name] = asked === "frontier" ? ["size", "disagreement"] : ["leaves", "errors"];
  slider.oninput = () => {
    const { tree, point, words } = options[slider.valueAsNumber];
    drawChart($("chart"), xName, [{ name, points: options.map((each) => each.point) }], point);
    show(tree, words);
  };
  $("slide").hidden = false;
  return slider.oninput();
}

function showTrees(files, row) {
  // Every place is made first, so that each view knows its width.
  const places = files.map(() => document.createElement("div"));
  $("trees").replaceChildren(...places);
  const views = files.map(([title, file], at) => {
    const name = file.trees ? `${title} (the first of its ${file.trees.length} trees)` : title;
    return new TreeView(places[at], name, file.nodes ?? file.trees[0].nodes);
  });
  const tested = new Set(views.flatMap((view) => view.nodes.map((node) => node.feature)));
  const features = new Map(files.flatMap(([, file]) => file.features.map((feature) => [feature.name, feature])));
  const asked = [...features.values()].filter(({ name }) => row || tested.has(name));
  $("follow").hidden = !asked.length;
  buildRowForm($("row"), asked, row, (values) => {
    const said = views.map((view) => [view.title, view.follow(values)]).filter(([, label]) => label !== undefined);
    $("outcome").textContent = said.map(([title, label]) => `${title} says ${label}.`).join(" ");
  });
}

function save(name, blob) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(blob) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function saveReport() {
  const { tree: model, certificate, fields: { data, target } } = shown;
  const rows = target ? { data, target } : {};
  save("report.html", await (await service.post("report", { model, certificate, ...rows }, { Accept: "text/html" })).blob());
}

async function useExample() {
  const names = $("model").hidden ? ["table"] : ["model", "other"];
  for (const name of names) await sources[name].set(EXAMPLES[name]);
  if (verb() === "frontier") await sources.table.set("");
  await run();
}

$("verbs").addEventListener("change", showFields);
$("question").addEventListener("submit", guarded(run));
$("example").addEventListener("click", guarded(useExample));
$("stop").addEventListener("click", guarded(() => service.cancel(running)));
$("save-tree").addEventListener("click", guarded(async () => save(...(await service.exported(shown.tree, $("format").value)))));
$("save-certificate").addEventListener("click", guarded(async () => save("certificate.json", await (await service.certificateOf(shown.id)).blob())));
$("save-report").addEventListener("click", guarded(saveReport));
showFields();
guarded(async () => $("format").append(...(await service.exportFormats()).map((name) => new Option(name))))();
