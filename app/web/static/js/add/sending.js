// Sends the user's files. It goes on while other pages are open.

import { call, forEach, post } from "../core/api.js";
import { pause } from "../core/dom.js";
import { checkQuietly } from "../core/status.js";

const SHEET = /\.(csv|tsv|xlsx)$/i;
const BUNDLE = /\.(zip|json|jsonl)$/i;
const CLUTTER = /(^|\/)(\.|__MACOSX\/|thumbs\.db$|desktop\.ini$|~\$)/i;
const BUSY_PAUSE_MS = 5000;

/** It announces each change with the event "change". */
export const sending = Object.assign(new EventTarget(), { total: 0, done: 0, failures: [] });

function update(changes) {
  Object.assign(sending, changes).dispatchEvent(new Event("change"));
}

addEventListener("beforeunload", (event) => sending.done < sending.total && event.preventDefault());

let queue = Promise.resolve();

/** Steps are `{ name, send }`. Each list waits for the one before, as a sheet must for its images. */
function enqueue(steps) {
  if (sending.done === sending.total) update({ done: 0, total: 0 });
  update({ total: sending.total + steps.length });
  queue = queue.then(() => forEach(steps, attempt)).then(checkQuietly);
}

async function attempt(step) {
  try {
    await step.send();
  } catch (problem) {
    if (problem.status === 429) return pause(BUSY_PAUSE_MS).then(() => attempt(step));
    sending.failures.push({ ...step, reason: problem.message });
  }
  if (!sending.done) checkQuietly();
  update({ done: sending.done + 1 });
}

export function retryFailures() {
  const { failures } = sending;
  update({ failures: [] });
  enqueue(failures.filter(({ name }) => !SHEET.test(name)));
  enqueue(failures.filter(({ name }) => SHEET.test(name)));
}

export const forgetFailures = () => update({ failures: [] });

/** As in an import, a ZIP or JSON file that lies in a folder is not opened. */
function kindOf(path) {
  if (SHEET.test(path)) return "sheet";
  return BUNDLE.test(path) && !path.includes("/") ? "bundle" : "picture";
}

/** `given` are `{ file, path }`; `options` are those of POST /imports. */
export function sendFiles(given, options) {
  const kept = given.filter(({ path }) => !CLUTTER.test(path));
  // One folder becomes a collection, and its files are named from within it, as an import does.
  const tops = new Set(
    kept.filter(({ path }) => path.includes("/")).map(({ path }) => path.split("/")[0]),
  );
  const [folder] = tops.size === 1 ? tops : [];
  const loose = kept.filter(({ path }) => !path.includes("/"));
  const filesOf = (wanted, among = kept) =>
    among
      .filter(({ path }) => kindOf(path) === wanted)
      .map(({ file, path }) => new File([file], folder ? path.replace(`${folder}/`, "") : path))
      .sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
  const [pictures, bundles, sheets] = ["picture", "bundle", "sheet"].map((kind) => filesOf(kind));
  const collection = options.collection || folder || (pictures.length ? "default" : null);

  const step = (path, file, more) => ({
    name: file.name,
    send: () => call("POST", path, { form: { ...more, file } }),
  });
  enqueue(pictures.map((file) => step("/images", file, { collection })));
  const metadata = filesOf("sheet", loose); // one within a folder describes only that folder
  enqueue(bundles.map((file) => step("/imports", file, { ...options, metadata })));
  const allWentWithBundles = bundles.length && sheets.length === metadata.length;
  if (sheets.length && (pictures.length || !allWentWithBundles)) {
    enqueue([step("/imports", sheets[0], { ...options, collection, metadata: sheets.slice(1) })]);
  }
  if (options.illustrations && pictures.length) {
    const send = () => post(`/collections/${encodeURIComponent(collection)}/illustrations`);
    enqueue([{ name: "Finding illustrations", send }]);
  }
  return kept.length;
}
