// How numbers, dates and images are put into words.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const fieldLabel = (name) => capitalised(name.replaceAll("_", " "));

export const moment = (text) =>
  new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Metadata may hold any JSON. */
export function valueText(value) {
  if (value === null || value === undefined) return "";
  if (Array.isArray(value)) return value.map(valueText).join("; ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

const TITLES = ["title", "titolo", "titre", "titel", "título", "object name", "name", "名称"];
const MAKERS = ["artist", "creator", "maker", "author", "autore", "date"];

function firstOf(fields, { metadata = {} }) {
  const values = new Map(
    Object.entries(metadata).map(([key, value]) => [key.toLowerCase(), value]),
  );
  return fields.map((name) => valueText(values.get(name)).trim()).find(Boolean);
}

export const titleOf = (image) => firstOf(TITLES, image) ?? image.name ?? `Image ${image.id}`;
export const makerOf = (image) => firstOf(MAKERS, image) ?? "";
