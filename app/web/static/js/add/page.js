// Adding images: files, a folder, a spreadsheet or an address.

import { call, get } from "../core/api.js";
import { checkbox, el, field, form, pageHead } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { notify } from "../core/notices.js";
import { may } from "../core/session.js";
import { checkStatus } from "../core/status.js";
import { chooser, droppedFiles } from "../parts/files.js";
import { activityView } from "./activity.js";
import { sendFiles } from "./sending.js";

const WELCOME =
  "Add some images, and in a moment you can search them by picture, by detail and by word.";
const LEAD = "Originals are never changed, and adding the same file twice does no harm.";

export default async function addPage({ signal }) {
  if (!may("curator")) return el("div.page.narrow", pageHead("Activity"), activityView(signal));
  const [{ images }, collections, { roots }] = await Promise.all([
    checkStatus(),
    get("/collections", {}, signal),
    get("/imports/roots", {}, signal),
  ]);
  const isEmpty = !(images.ready + images.pending + images.failed);
  const [options, chosen] = optionsForm(collections.items);
  return el(
    "div.page.narrow.add",
    isEmpty ? pageHead("Welcome to Borso", WELCOME) : pageHead("Add images", LEAD),
    el(
      "div.columns",
      el("div.stack", dropZone(chosen, signal), addressForm(roots, chosen), options),
      activityView(signal),
    ),
  );
}

function dropZone(chosen, signal) {
  const send = (files) => sendFiles(files, chosen()) || notify("There were no files in it.");
  const take = (files) =>
    send(files.map((file) => ({ file, path: file.webkitRelativePath || file.name })));
  function onDrop(event) {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    droppedFiles(event.dataTransfer).then(send);
  }
  // Capturing comes before the listener that would search with the file.
  addEventListener("drop", onDrop, { capture: true, signal });
  return el(
    "section.drop-zone",
    icon("upload"),
    el("h2", "Drop files or a folder here"),
    el(
      "p.muted",
      "Pictures, PDFs and ZIP files. A spreadsheet that describes them can come with them, or later.",
    ),
    el(
      "div.row",
      chooser("Choose files", { multiple: true }, take, { class: "primary" }),
      chooser("Choose a folder", { webkitdirectory: true }, take),
      chooser("Add a spreadsheet", { accept: ".csv,.tsv,.xlsx,.jsonl", multiple: true }, take),
    ),
  );
}

function addressForm(roots, chosen) {
  async function submit({ source }) {
    await call("POST", "/imports", { form: { ...chosen(), source: source.trim() } });
    input.value = "";
    await checkStatus();
  }
  const input = el("input", {
    name: "source",
    required: true,
    placeholder: "https://…/manifest.json",
  });
  const folders = roots.length ? ` Or a folder on the server, in ${roots.join(" or ")}.` : "";
  const hint = el(
    "small",
    `A manifest or a collection; a spreadsheet or ZIP file on the web works too.${folders}`,
  );
  const line = el("div.inline", field("Or paste a IIIF address", input), el("button", "Import"));
  return form({}, submit, line, hint);
}

/** The form, and a function that gives its values as POST /imports takes them. */
function optionsForm(collections) {
  const text = (label, name, hint, more) => field(label, el("input", { name, ...more }), hint);
  const known = el(
    "datalist",
    { id: "collections" },
    collections.map(({ name }) => el("option", { value: name })),
  );
  const options = form(
    { class: "stack" },
    () => {},
    text(
      "Collection",
      "collection",
      "For what you add next. If left empty, it is named after the folder, ZIP file or manifest.",
      {
        list: known.id,
      },
    ),
    known,
    el(
      "details",
      el("summary", "Options for spreadsheets and pages"),
      el(
        "div.stack",
        text("Columns to turn into tags", "tag_columns", "Separate their names with commas."),
        text("Column that names the files", "key_column", "Usually Borso finds it by itself."),
        text("Column that groups views of one record", "record_column"),
        text("Column that says whether an image is public", "public_column"),
        text(
          "Encoding",
          "encoding",
          "Only for a CSV file in neither UTF-8 nor Windows-1252, such as gb18030.",
        ),
        checkbox("Find the illustrations on each page", { name: "illustrations", value: "true" }),
      ),
    ),
  );
  function chosen() {
    const values = Object.fromEntries(
      [...new FormData(options)].map(([name, value]) => [name, value.trim()]),
    );
    return { ...values, tag_columns: values.tag_columns.split(/\s*,\s*/) };
  }
  return [options, chosen];
}
