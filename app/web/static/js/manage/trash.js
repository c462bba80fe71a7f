// Deleted images, to bring back or to remove for good.

import { get, remove } from "../core/api.js";
import { button, el, emptyState, pageHead } from "../core/dom.js";
import { confirmLoss, notify } from "../core/notices.js";
import { refresh } from "../core/router.js";
import { may } from "../core/session.js";
import { count, moment, titleOf } from "../core/words.js";
import { PictureGrid } from "../parts/grid.js";
import { caption, picture } from "../parts/tiles.js";
import { restore } from "../parts/trashing.js";

const LEAD = "Deleted images keep their tags and regions until an admin empties the trash.";

export default async function trashPage({ signal }) {
  const fetchFrom = (cursor) => get("/images", { deleted: true, limit: 200, cursor }, signal);
  let { items, next } = await fetchFrom(null);
  if (!items.length)
    return el("div.page.narrow", pageHead("Trash"), emptyState("The trash is empty", LEAD));

  async function onEnd() {
    if (!next) return;
    const fetching = fetchFrom(next);
    next = null;
    ({ items, next } = await fetching);
    grid.extend(items);
  }
  const tile = (image, side) => [
    picture(image, side),
    caption(image, moment(image.deleted_at)),
    button("Restore", () => restore([image.id]).then(refresh), {
      class: "restore",
      "aria-label": `Restore ${titleOf(image)}`,
    }),
  ];
  const grid = new PictureGrid(items, { label: "Deleted images", tile, rowHeight: 180, onEnd });
  return el(
    "div.page.narrow",
    pageHead("Trash", LEAD, may("admin") && button("Empty the trash…", purge)),
    grid,
  );
}

async function purge() {
  const text =
    "These images go for good, with their tags and any uploaded files. This cannot be undone.";
  if (!(await confirmLoss("Empty the trash?", text, "Delete for good"))) return;
  const { purged } = await remove("/trash");
  notify(`${count(purged, "image")} deleted for good.`);
  await refresh();
}
