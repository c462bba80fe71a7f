// The endless grid of a search's answers.

import { button, el, fill } from "../core/dom.js";
import { iconLink } from "../core/icons.js";
import { address, go } from "../core/router.js";
import { may } from "../core/session.js";
import { count } from "../core/words.js";
import { PictureGrid } from "../parts/grid.js";
import { Selection } from "../parts/selection.js";
import { imageAddress, linkedPicture, similarLink } from "../parts/tiles.js";
import { fetchImages, isRanked, withExamples } from "./query.js";

const LATER_PAGE = 200;
const MOST_SELECTED = 10_000;

/** The images that were last shown, and their addresses, for stepping from one to the next. */
export const trail = { images: [], addressOf: imageAddress };

/** `found` is the answer so far, and grows as the user scrolls. */
export function resultsView(query, found, signal) {
  const same = query.match === "same";
  const refinable = isRanked(query) && !same;
  const addressOf = same ? (image) => comparisonAddress(query, image) : imageAddress;
  const foot = el("p.foot", { role: "status" });
  let loading = null;

  function loadMore(limit = LATER_PAGE) {
    if (found.next === null) return null;
    loading ??= (async () => {
      fill(foot, "Loading more…");
      const page = await fetchImages(query, found.next, limit, signal);
      const known = new Set(found.images.map(({ id }) => id));
      [found.next, loading] = [page.next, null];
      fill(foot);
      grid.extend(page.images.filter(({ id }) => !known.has(id)));
    })();
    return loading;
  }

  function loadOnScroll() {
    if (loading) return;
    // After a failure, scrolling does not ask again; the button does.
    loadMore()?.catch(({ message }) => {
      const again = () => ((loading = null), loadOnScroll());
      fill(foot, message, " ", button("Try again", again));
    });
  }

  async function selectAll() {
    // Every image is similar to some degree, so of a ranking only what is loaded is taken.
    while (!isRanked(query) && found.next !== null && found.images.length < MOST_SELECTED) {
      await loadMore(1000);
    }
    selection.set(found.images);
  }

  const examples = (side, images) =>
    withExamples(
      query,
      side,
      images.map(({ id }) => id),
    );
  const selection = new Selection((found.selected ??= new Set()), (images) => [
    !same && button("More like these", () => go(examples("like", images))),
    refinable && button("Less like these", () => go(examples("unlike", images))),
    may("viewer") && button("Select all", selectAll, { id: "select-all" }),
  ]);
  const tile = (image, side, index) => [
    linkedPicture(image, side, { href: addressOf(image), note: noteOn(image) }),
    selection.checkbox(image, index),
    el(
      "div.tools",
      refinable && iconLink("plus", "More like this", examples("like", [image])),
      refinable && iconLink("minus", "Less like this", examples("unlike", [image])),
      similarLink(image),
    ),
  ];
  const grid = new PictureGrid(found.images, { label: "Images", tile, onEnd: loadOnScroll });
  grid.addEventListener("focusin", () => (found.current = grid.current));
  if (found.current < found.images.length) {
    grid.current = found.current;
    requestAnimationFrame(() => grid.querySelector(".current a")?.focus({ preventScroll: true }));
  }
  selection.attach(grid);
  Object.assign(trail, { images: found.images, addressOf });
  return [grid, selection.bar, foot];
}

function noteOn({ inliers, mirrored, status }) {
  if (inliers) return count(inliers, "matching point") + (mirrored ? ", mirrored" : "");
  return { pending: "Being indexed", failed: "Could not be indexed" }[status];
}

function comparisonAddress({ image, upload }, { id, region, query_region, inliers, mirrored }) {
  const boxes = { region: region.join(","), query_region: query_region.join(",") };
  return address("image", { id, image, upload, ...boxes, inliers, mirrored });
}
