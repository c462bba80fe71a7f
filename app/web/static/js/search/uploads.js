// Pictures of one's own to search with. They stay in this tab, and the address names them.

import { get, send, thumbnailUrl } from "../core/api.js";
import { el } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { address, go, here } from "../core/router.js";
import { titleOf } from "../core/words.js";
import { version } from "../parts/tiles.js";

const files = new Map();
const views = new WeakMap();

export const uploadedFile = (key) => files.get(key);

/** Filters and the kind of match stay as they are. */
export function searchWith(file) {
  const upload = Math.random().toString(36).slice(2, 8);
  files.set(upload, file);
  const { page, params } = here();
  const kept = ["q", "collection", "tag", "filter", "kind", "match", "descriptor"];
  const values = page ? [] : kept.map((name) => [name, params.getAll(name)]);
  go(address("", { ...Object.fromEntries(values), upload }));
}

/** `{ src, width, height, title, image }` of the picture that a query starts from, if it has one. */
export async function pictureOf({ image: id, upload }, signal) {
  if (id) {
    const image = await get(`/images/${id}`, {}, signal);
    const src = thumbnailUrl(id, 480, version(image));
    return { src, width: image.width, height: image.height, title: titleOf(image), image };
  }
  const file = files.get(upload);
  if (file && !views.has(file)) views.set(file, { ...(await viewOf(file)), title: file.name });
  return views.get(file);
}

async function viewOf(file) {
  const shown = el("img", { src: URL.createObjectURL(file) });
  try {
    await shown.decode();
    return { src: shown.src, width: shown.naturalWidth, height: shown.naturalHeight };
  } catch {
    // Browsers show no TIFF, JPEG 2000 or PDF.
    const answer = await send("POST", "/preview", { form: { file } });
    const [width, height] = ["X-Width", "X-Height"].map((name) => +answer.headers.get(name));
    return { src: URL.createObjectURL(await answer.blob()), width, height };
  }
}

/** A picture dropped or pasted on any page starts a search, unless the page takes it itself. */
export function acceptDroppedPictures() {
  const { classList } = document.body;
  let fromThisPage = false;
  addEventListener("dragstart", () => (fromThisPage = true));
  addEventListener("dragend", () => (fromThisPage = false));
  addEventListener("dragleave", (event) => event.relatedTarget || classList.remove("dropping"));
  addEventListener("dragover", (event) => {
    if (fromThisPage || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    classList.add("dropping");
  });
  const take = (event, { files: given }) => {
    classList.remove("dropping");
    if (event.defaultPrevented || !given.length) return;
    event.preventDefault();
    if (given.length === 1) searchWith(given[0]);
    else notify("Search with one picture at a time. Images are added on the Add page.");
  };
  addEventListener("drop", (event) => take(event, event.dataTransfer));
  addEventListener("paste", (event) => {
    // Word processors put a picture of copied text on the clipboard, beside the text.
    const typing = event.target.closest?.("input, textarea");
    if (!typing || !event.clipboardData.getData("text/plain")) take(event, event.clipboardData);
  });
}
