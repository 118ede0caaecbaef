// What went wrong, in the page's words.

export class Unreachable extends Error {
  isPassing = true;

  constructor() {
    super("The server is not answering. Check your connection, and that the server is running.");
  }
}

// What the page calls each field of a request.
export const FIELDS = {
  a: "The first model", b: "The other model", model: "The model", data: "The table",
  held_out: "The new rows", target: "Column to predict", time_limit: "Time limit",
  penalty: "Penalty for each leaf", max_depth: "Most levels", max_leaves: "Most leaves",
  min_samples_leaf: "Fewest rows in a leaf", max_columns: "Most columns", monotone: "Monotone",
  fairness: "Fairness", types: "Column types", claim: "The claim", row: "The row", group: "Groups",
  positive: "Label of interest", sheet: "Sheet", keep: "About", decimal: "Decimal mark", ignore: "Unticked columns",
  rows: "The people", label: "The outcome", actions: "What may change", max_changes: "Most changes", fixed: "Cannot change",
  missing: "Values may be missing", treatment: "Treatment", exposure: "Exposure", event: "Event", at_least: "At least", at_most: "At most", by: "Name each person by",
};

// The library names a type as Python does.
export const TYPE_ADVICE = [/the type real\b/, "the type Number"];

const STATUSES = {
  401: "This server needs an API key. Give one under “API key”, at the top of the page.",
  404: "The server has nothing at this address. It may have been deleted, have expired, or belong to another key.",
};
const OPENINGS = {
  403: "The server refuses this page", 413: "This is too large for the server",
  429: "The server is busy", 503: "The server cannot work just now",
};

export function refusal({ status, detail, place }) {
  const error = new Error(sentence(status, detail, place));
  return Object.assign(error, { status, detail, place, isPassing: status === 503 || status === 429 });
}

function sentence(status, detail, place) {
  if (place?.endsWith("data.dataset") || detail === "there is no such dataset") return "The table is no longer on the server. Upload it again.";
  if (STATUSES[status]) return STATUSES[status];
  const cause = (detail ?? `it answered with the status ${status}`)
    .replace(/^input should be/, "it must be")
    .replace(...TYPE_ADVICE)
    .replace(/^null is outside the domain: .*/, "it is missing, which the model, or “No value is ever missing”, does not allow")
    .replace(/`(\w+)`|the option (\w+)/g, (_, quoted, name = quoted) => `“${FIELDS[name] ?? name}”`);
  const where = place?.replace(/^\w+(\.\S*[^\s:])?/, (path) => FIELDS[path.split(".")[0]] ?? path).replaceAll(": ", ", ");
  const opening = OPENINGS[status] ?? (status === 422 ? where : "The server failed");
  const text = opening ? `${opening}: ${cause}` : cause;
  return `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;
}
