// Files on their way in and out.

import { call, send } from "./http.js";

// A browser reads a chosen file from disk at each use, and fails once it has changed. So copy it.
export async function copyOf(file) {
  try {
    return new Blob([await file.arrayBuffer()]);
  } catch {
    throw new Error(`“${file.name}” could not be read. If it has changed or moved, choose it again.`);
  }
}

export function save(name, content) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(new Blob([content])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export async function saveExport(name, fields) {
  const { content, encoding } = await call("export", fields);
  save(name, encoding === "base64" ? Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0)) : content);
}

// An apostrophe keeps a spreadsheet from running text as a formula. The first mark says UTF-8.
export function saveRows(name, rows) {
  const asText = (cell) => (typeof cell === "string" && /^\s*[=+\-@]/.test(cell) ? `'${cell}` : cell);
  save(name, `\ufeff${d3.csvFormatRows(rows.map((row) => row.map(asText)))}\n`);
}

// The server adds the `columns`, each a heading and its values, to the user's own file.
export async function saveExtended({ name, data: { dataset, ...reading } }, suffix, columns) {
  const body = JSON.stringify({ ...reading, columns: Object.fromEntries(columns) });
  const response = await send("POST", `v1/datasets/${dataset}/extended`, { body });
  const [, ending] = response.headers.get("Content-Disposition").match(/\.(\w+)"$/);
  save(`${name.replace(/\.\w+(?=$|, sheet )/, "")}-${suffix}.${ending}`, await response.blob());
}

export const saveReport = async (fields) => save("report.html", (await call("report", fields)).html);
