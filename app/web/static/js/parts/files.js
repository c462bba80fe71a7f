// Getting files from the user.

import { button, el } from "../core/dom.js";

/** A button that opens the browser's file chooser. `attributes` are the hidden input's. */
export function chooser(label, attributes, take, buttonAttributes) {
  const onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) take(files);
  };
  const input = el("input", { type: "file", hidden: true, ...attributes, onchange });
  return [button(label, () => input.click(), buttonAttributes), input];
}

/** `{ file, path }` for each file dropped, and for all that is in the folders dropped. */
export async function droppedFiles({ items }) {
  // The items are gone after the first await.
  const dropped = [...items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = [];
  async function visit(entry) {
    if (entry.isFile) {
      const file = await new Promise((...settle) => entry.file(...settle));
      return found.push({ file, path: entry.fullPath.slice(1) });
    }
    const reader = entry.createReader();
    const read = () => new Promise((...settle) => reader.readEntries(...settle));
    for (let batch = await read(); batch.length; batch = await read()) {
      await Promise.all(batch.map(visit));
    }
  }
  for (const [entry, file] of dropped) {
    if (entry?.isDirectory) await visit(entry);
    else if (file) found.push({ file, path: file.name });
  }
  return found;
}
