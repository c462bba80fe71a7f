// Browsing and searching.

import { get } from "../core/api.js";
import { button, el, emptyState, fill, pause } from "../core/dom.js";
import { address, refresh } from "../core/router.js";
import { may, session } from "../core/session.js";
import { watchStatus } from "../core/status.js";
import { count } from "../core/words.js";
import { MOST_IDS, askForExport } from "../parts/exporting.js";
import { lessTrashed } from "../parts/trashing.js";
import { searchBar } from "./bar.js";
import { facetPanel, filterChips } from "./facets.js";
import { optionsMenu } from "./options.js";
import { examplesPanel, picturePanel } from "./panel.js";
import { changed, fetchImages, filtersOf, isFiltered, isRanked, readQuery } from "./query.js";
import { resultsView } from "./results.js";
import { pictureOf } from "./uploads.js";

const FIRST_PAGE = 80;
const FACETS_AWAITED_MS = 400;

export default async function searchPage({ params, signal, memory }) {
  const query = readQuery(params);
  // Whatever is wrong with the filters, the search itself reports it.
  const countFacets = () =>
    get("/facets", { ...filtersOf(query), limit: 40 }, signal).catch(() => null);
  const counting = countFacets();
  if (memory.found) dropTrashed(query, memory.found);
  const [answer, picture] = await Promise.allSettled([
    memory.found?.images.length ? memory.found : fetchImages(query, null, FIRST_PAGE, signal),
    pictureOf(query, signal),
  ]);
  signal.throwIfAborted();
  const found = answer.value;
  if (found?.images.length) {
    memory.found = found;
  } else if (found && may("curator") && !isRanked(query) && !isFiltered(query)) {
    return location.replace(address("add"));
  }

  const heading = el("h1", headingOf(query));
  const panels = [picture.value && picturePanel(query, picture.value), examplesPanel(query)];
  const side = el("aside", { "aria-label": "Refine the search" }, panels);
  function showFacets(facets) {
    if (!facets) return;
    memory.facets = facets;
    fill(side, panels, facetPanel(query, facets));
    if (!isRanked(query)) fill(heading, count(facets.total, "image"));
  }
  addEventListener("tagged", () => countFacets().then(showFacets), { signal });
  // Without the panel the grid would be wider, and a remembered scroll would land elsewhere.
  showFacets(memory.facets);
  await Promise.race([counting.then(showFacets), pause(FACETS_AWAITED_MS)]);

  const summary = el(
    "div.summary",
    el("div.row", heading, filterChips(query)),
    el(
      "div.row",
      found?.images.length && actions(query, found),
      optionsMenu(query, found?.descriptor),
    ),
  );
  const body = found?.images.length
    ? resultsView(query, found, signal)
    : nothing(query, answer.reason);
  const results = el("div.results", summary, may("viewer") && indexingNote(signal), body);
  return el("div.page.search", searchBar(query), el("div.columns", side, results));
}

/** A ranking goes on from an offset, which falls as images leave it. */
function dropTrashed(query, found) {
  const kept = lessTrashed(found.images);
  if (isRanked(query) && found.next) found.next -= found.images.length - kept.length;
  found.images = kept;
}

function headingOf(query) {
  if (!isRanked(query)) return "Images";
  return query.match === "same" ? "The same work" : "Closest first";
}

function actions(query, found) {
  function exporting() {
    if (!isRanked(query)) return askForExport("Export these images", filtersOf(query));
    const id = found.images.slice(0, MOST_IDS).map((image) => image.id);
    return askForExport(`Export the first ${count(id.length, "result")}`, { id });
  }
  return [
    (isRanked(query) || isFiltered(query)) &&
      el("a.button.quiet", { href: changed(query, {}, "map") }, "On the map"),
    may("viewer") && button("Export…", exporting, { class: "quiet" }),
  ];
}

function nothing(query, problem) {
  const clear = el("a.button", { href: address("") }, "Show all images");
  if (problem) {
    return emptyState(
      "This search did not run",
      problem.message,
      button("Try again", refresh),
      clear,
    );
  }
  if (query.match === "same") {
    const similar = el(
      "a.button",
      { href: changed(query, { match: null }) },
      "Show similar images",
    );
    return emptyState("No match", "No image here shows the same work.", similar);
  }
  if (!isFiltered(query))
    return emptyState("Nothing to show yet", "No images are here for you to search.");
  const described = changed(query, { q: null, text: query.q });
  const elsewhere =
    query.q && session.text_search && el("a.button", { href: described }, "Look in the pictures");
  return emptyState("No images match", "Try fewer words, or take a filter away.", elsewhere, clear);
}

/** Results do not shift under the user while more images become searchable; it is offered. */
function indexingNote(signal) {
  const note = el("p.banner", { hidden: true });
  const words = el("span");
  watchStatus(({ images: { pending } }) => {
    if (pending) note.hidden = false;
    fill(
      words,
      pending ? `${count(pending, "image")} still to index. ` : "Indexing has finished. ",
    );
  }, signal);
  return fill(note, words, button("Refresh", refresh, { class: "link" }));
}
