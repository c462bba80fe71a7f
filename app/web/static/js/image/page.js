// One image: a large view, all that is known of it, and the images like it.

import { get, post } from "../core/api.js";
import { button, el, emptyState, fill, isTyping, section } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { address, refresh } from "../core/router.js";
import { may, session } from "../core/session.js";
import { checkQuietly, watchStatus } from "../core/status.js";
import { count, makerOf, titleOf } from "../core/words.js";
import { parseBox, placeBox } from "../parts/boxes.js";
import { PictureGrid } from "../parts/grid.js";
import { ARROWS } from "../parts/panzoom.js";
import { linkedPicture, similarLink, strip } from "../parts/tiles.js";
import { readQuery } from "../search/query.js";
import { trail } from "../search/results.js";
import { pictureOf } from "../search/uploads.js";
import { detailsSection } from "./details.js";
import { metadataSection } from "./metadata.js";
import { regionTools } from "./regions.js";
import { tagsSection } from "./tags.js";
import { Viewer } from "./viewer.js";

const SIMILAR_SHOWN = 24;

export default async function imagePage({ params, signal }) {
  const path = `/images/${Number(params.get("id"))}`;
  const image = await get(path, {}, signal);
  const [views, regions, compared] = await Promise.all([
    get(`${path}/views`, {}, signal),
    get(`${path}/regions`, { limit: 1000 }, signal),
    pictureOf(readQuery(params), signal),
  ]);
  const viewer = image.width && new Viewer({ ...image, title: titleOf(image), image });
  const [tools, regionsSection] = viewer ? regionTools(image, regions.items, viewer) : [];
  const shown = viewer ? comparison(viewer, image, compared, params) : noPicture(image);
  const facts = el(
    "div.facts",
    el("div", el("h1", { dir: "auto" }, titleOf(image)), el("p.lead", makerOf(image))),
    statusNote(image, path, signal),
    tagsSection(image, signal),
    metadataSection(image),
    views.items.length && section("Other views", strip(views.items)),
    regionsSection,
    detailsSection(image),
  );
  const picture = el("div.picture", shown, el("div.row.spread", tools, stepping(image, signal)));
  const similar = image.status === "ready" && similarSection(image, path, signal);
  return el("div.page.image", el("div.columns", picture, facts), similar);
}

/** For a same-picture result, the query stands beside it and the matched parts are outlined. */
function comparison(viewer, image, compared, params) {
  const outline = (target, size, name) => {
    const box = parseBox(params.get(name));
    if (box) target.stage.append(placeBox(el("div.box.match"), box, size));
  };
  outline(viewer, image, "region");
  if (!compared) return viewer.element;
  const other = new Viewer(compared);
  outline(other, compared, "query_region");
  const evidence = count(Number(params.get("inliers")), "matching point");
  const side = ({ element }, text) => el("figure", el("figcaption", text), element);
  return el(
    "div.comparison",
    side(other, `Searched for: ${compared.title}`),
    side(viewer, `Found: ${evidence}${params.has("mirrored") ? ", mirrored" : ""}`),
  );
}

function noPicture({ status }) {
  const text =
    status === "failed" ? "The file could not be read." : "The file is waiting to be read.";
  return el("div.viewer", emptyState("No picture", text));
}

function statusNote(image, path, signal) {
  if (image.status === "ready") return null;
  if (image.status === "failed") {
    const retry = () => post(`${path}/retry`).then(checkQuietly).then(refresh);
    const again = may("curator") && button("Retry", retry, { class: "link" });
    return el("p.banner.failure", "It could not be indexed. ", image.error, " ", again);
  }
  const note = el("p.banner", "It is being indexed, and cannot be searched yet.");
  watchStatus(async () => {
    if (note.querySelector("button") || (await get(path, {}, signal)).status === "pending") return;
    fill(note, "Indexing has finished. ", button("Refresh", refresh, { class: "link" }));
  }, signal);
  return note;
}

/** Through the results that led here. Back still returns to them. */
function stepping(image, signal) {
  const index = trail.images.findIndex(({ id }) => id === image.id);
  if (index < 0) return null;
  const step = (by) => {
    const other = trail.images[index + by];
    if (other) location.replace(trail.addressOf(other));
  };
  const onKey = (event) => {
    const by = ARROWS[event.key]?.[0];
    if (by && !event.defaultPrevented && !isTyping(event)) step(by);
  };
  addEventListener("keydown", onKey, { signal });
  const control = (name, label, by) =>
    iconButton(name, label, () => step(by), { id: name, disabled: !trail.images[index + by] });
  return el(
    "div.row",
    control("previous", "Previous result", -1),
    control("next", "Next result", 1),
  );
}

function similarSection(image, path, signal) {
  const body = el("div", el("p.muted", "Looking…"));
  const tile = (other, side) => [linkedPicture(other, side), el("div.tools", similarLink(other))];
  const grid = (images) =>
    new PictureGrid(images, { label: "Similar images", tile, rowHeight: 180 });
  get(`${path}/similar`, { limit: SIMILAR_SHOWN }, signal).then(
    ({ results }) =>
      fill(body, results.length ? grid(results) : el("p.muted", "There are no others yet.")),
    ({ message }) => fill(body, el("p.muted", message)),
  );
  const link = (label, more) => el("a", { href: address("", { image: image.id, ...more }) }, label);
  const links = [
    session.same_picture && link("Find the same work", { match: "same" }),
    link("Show all"),
  ];
  return el(
    "section.similar",
    el("div.row.spread", el("h2", "Similar images"), el("div.row", links)),
    body,
  );
}
