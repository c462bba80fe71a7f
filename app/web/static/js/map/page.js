// The collection, or a search's results, laid out by similarity.

import { get } from "../core/api.js";
import { button, el, emptyState, fill } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { go } from "../core/router.js";
import { may } from "../core/session.js";
import { count, number } from "../core/words.js";
import { PictureGrid } from "../parts/grid.js";
import { askForTag } from "../parts/tagging.js";
import { imageAddress, picture } from "../parts/tiles.js";
import { lessTrashed, noteAlive } from "../parts/trashing.js";
import {
  changed,
  fetchImages,
  filtersOf,
  isFiltered,
  isRanked,
  readQuery,
  withExamples,
} from "../search/query.js";
import { MapCanvas } from "./canvas.js";

const MOST_POINTS = 6000;
const RESULTS_MAPPED = 500;

async function fetchMap(query, signal) {
  if (!isRanked(query)) return get("/map", { ...filtersOf(query), limit: MOST_POINTS }, signal);
  const { images } = await fetchImages(query, null, RESULTS_MAPPED, signal);
  return images.length ? get("/map", { id: images.map(({ id }) => id) }, signal) : { points: [] };
}

export default async function mapPage({ params, signal, memory }) {
  const query = readQuery(params);
  const points = memory.map
    ? lessTrashed(memory.map.points)
    : noteAlive((memory.map = await fetchMap(query, signal)).points);
  if (!points.length) {
    const state = emptyState("Nothing to map yet", "Images appear here once they are indexed.");
    return el("div.page", el("h1.unseen", "Map"), state);
  }
  const panel = el("aside.chosen", { "aria-label": "Selection", hidden: true });
  const add = (more) =>
    choose([...memory.chosen, ...more.filter(({ id }) => !map.selected.has(id))]);
  const drop = ({ id }) => choose(memory.chosen.filter((point) => point.id !== id));
  const onOpen = (point) => {
    if (!map.selecting) go(imageAddress(point));
    else if (map.selected.has(point.id)) drop(point);
    else add([point]);
  };
  const map = new MapCanvas(points, { onOpen, onSelect: add, signal });

  function choose(chosen) {
    memory.chosen = chosen;
    map.selected = new Set(chosen.map(({ id }) => id));
    map.redraw();
    if (!chosen.length && panel.contains(document.activeElement)) lasso.focus();
    const [scrolled, current] = [
      panel.scrollTop,
      panel.querySelector("picture-grid:focus-within")?.current,
    ];
    panel.hidden = !chosen.length;
    fill(panel, chosen.length && selectionView(chosen, drop, () => choose([])));
    panel.scrollTop = scrolled;
    if (current !== undefined) panel.querySelector("picture-grid")?.focusTile(current);
  }
  function switchTool() {
    map.selecting = !map.selecting;
    lasso.ariaPressed = String(map.selecting);
    map.element.classList.toggle("selecting", map.selecting);
  }
  const lasso = button("Draw to select", switchTool, { "aria-pressed": "false" });
  const tools = el(
    "div.row",
    lasso,
    button("Select all in view", () => choose(map.inView)),
  );
  choose(lessTrashed(memory.chosen ?? []));
  if (memory.view) map.view.resume(memory.view);
  memory.view = map.view;

  const total = memory.map.total - (memory.map.points.length - points.length);
  const ofSearch = isRanked(query) || isFiltered(query);
  const sample = points.length < total ? `A sample of ${number(points.length)} of ` : "";
  const what = `${sample}${count(total, ofSearch ? "result" : "image")}. Those that look alike lie together. `;
  const back = ofSearch && el("a", { href: changed(query, {}) }, "Back to the grid");
  const head = el("div.summary", el("div.row", el("h1", "Map"), el("p.muted", what, back)), tools);
  return el("div.page.map", head, el("div.columns", map.element, panel));
}

function selectionView(chosen, drop, clear) {
  const tile = (point, side) => [
    el("a", { href: imageAddress(point) }, picture(point, side, `Image ${point.id}`)),
    el(
      "div.tools",
      iconButton("close", "Leave this one out", () => drop(point)),
    ),
  ];
  const like = withExamples(
    readQuery(new URLSearchParams()),
    "like",
    chosen.map(({ id }) => id),
  );
  const title = el("h2", { "aria-live": "polite" }, `${number(chosen.length)} selected`);
  return [
    el(
      "div.chosen-head",
      el("div.row.spread", title, iconButton("close", "Clear the selection", clear)),
      el(
        "div.row",
        may("curator") && button("Tag…", () => askForTag(chosen), { class: "primary" }),
        el("a.button", { href: like }, "More like these"),
      ),
    ),
    new PictureGrid(chosen, { label: "Selected images", tile, rowHeight: 90, captions: false }),
  ];
}
