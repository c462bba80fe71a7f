import { url } from "../core/api.js";
import { el, field, select } from "../core/dom.js";
import { ask } from "../core/notices.js";

/** The most images that an export or a map takes by their ids. */
export const MOST_IDS = 1000;

export const FORMATS = [
  ["csv", "Spreadsheet (CSV)", "Metadata, tags and suggestions. Edit it and import it again."],
  ["jsonl", "JSON Lines", "The same with authors and times, for programs and other archives."],
  ["iiif", "IIIF manifest", "The images, for viewers such as Mirador."],
  ["annotations", "Web Annotations", "Tags and regions in the W3C's format."],
];

/** `query` holds filters, or `id`. */
export async function askForExport(title, query) {
  const format = field("Format", select({ name: "format" }, FORMATS));
  const values = await ask(title, format, el("button.primary", "Download"));
  if (values) el("a", { href: url("/export", { ...query, ...values }), download: true }).click();
}
