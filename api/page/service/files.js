// Files on their way in and out.

import { call } from "./http.js";
import { keepModel } from "./memory.js";

// A browser reads a chosen file from disk at each use, and fails once it has changed. So copy it.
export async function copyOf(file) {
  try {
    return new Blob([await file.arrayBuffer()]);
  } catch {
    throw new Error(`“${file.name}” could not be read. If it has changed or moved, choose it again.`);
  }
}

// The server recognises the format, and gives the model as a tree file. Gives its id in this browser.
export async function importModel(name, content) {
  const model = typeof content === "string" ? content : { base64: await base64Of(content) };
  return keepModel(name, (await call("export", { model, format: "json" })).content);
}

function base64Of(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(blob.size ? reader.result.slice(reader.result.lastIndexOf(",") + 1) : "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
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
