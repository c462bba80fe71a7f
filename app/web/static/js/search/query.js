// A search as it stands in the address, and as the API is asked for it.

import { Problem, call, get } from "../core/api.js";
import { address } from "../core/router.js";
import { noteAlive } from "../parts/trashing.js";
import { uploadedFile } from "./uploads.js";

const FILTERS = ["q", "collection", "tag", "filter", "kind", "record"];
const RANKING = ["text", "like", "unlike", "region", "match", "metric", "descriptor", "group"];
const LISTS = ["tag", "filter", "like", "unlike"];
const MOST_EXAMPLES = 50;

const pick = (query, names) => Object.fromEntries(names.map((name) => [name, query[name]]));

export function readQuery(params) {
  const read = (name) => [name, LISTS.includes(name) ? params.getAll(name) : params.get(name)];
  const query = Object.fromEntries([...FILTERS, ...RANKING, "image", "upload"].map(read));
  // Ids go into paths, so a link must not be able to put anything else there.
  const isId = (text) => /^\d+$/.test(text);
  const [like, unlike] = [query.like.filter(isId), query.unlike.filter(isId)];
  return { ...query, like, unlike, image: isId(query.image) ? query.image : null };
}

export const filtersOf = (query) => pick(query, FILTERS);
const hasPicture = (query) => Boolean(query.image || query.upload);
export const exampleCount = (query) => hasPicture(query) + Boolean(query.text) + query.like.length;
export const isRanked = (query) => exampleCount(query) > 0;
export const isFiltered = (query) => FILTERS.some((name) => query[name]?.length);

/** The address of the query with these changes, less whatever they make meaningless. */
export function changed(query, changes, page = "") {
  const next = { ...query, ...changes };
  if (!isRanked(next)) return address(page, filtersOf(next));
  const single = exampleCount(next) === 1 && !next.unlike.length;
  if (!hasPicture(next)) next.region = null;
  if (!single || !hasPicture(next)) next.match = null;
  if (!single || next.match || (next.text && next.metric === "skl")) next.metric = null;
  if (next.match || next.text) next.descriptor = null;
  return address(page, next);
}

/** `side` is "like" or "unlike". */
export function withExamples(query, side, ids) {
  const added = ids.map(String).filter((id) => id !== query.image);
  const others = (name) => query[name].filter((id) => !added.includes(id));
  const lists = { like: others("like"), unlike: others("unlike") };
  return changed(query, { ...lists, [side]: [...lists[side], ...added].slice(-MOST_EXAMPLES) });
}

/** One page of the answer: `{ images, next, descriptor }`. `from` is the `next` of the last. */
export async function fetchImages(query, from, limit, signal) {
  if (!isRanked(query)) {
    const page = await get("/images", { ...filtersOf(query), cursor: from, limit }, signal);
    return { images: noteAlive(page.items), next: page.next };
  }
  const asked = { ...filtersOf(query), ...pick(query, RANKING), offset: from, limit };
  const answer = await (query.upload
    ? call("POST", "/search", { query: asked, form: { file: fileOf(query) }, signal })
    : get(query.image ? `/images/${query.image}/similar` : "/search", asked, signal));
  const images = noteAlive(answer.results);
  return { images, next: answer.next_offset, descriptor: answer.descriptor };
}

function fileOf(query) {
  const file = uploadedFile(query.upload);
  if (file) return file;
  throw new Problem("A picture of your own is not kept. Drop, paste or choose it again.");
}
