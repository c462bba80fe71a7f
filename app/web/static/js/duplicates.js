// Groups of images that are copies of one another.

import { get } from "./core/api.js";
import { button, clamp, el, emptyState, fill, pageHead, pause } from "./core/dom.js";
import { iconButton } from "./core/icons.js";
import { redraw } from "./core/router.js";
import { may } from "./core/session.js";
import { count } from "./core/words.js";
import { PictureGrid } from "./parts/grid.js";
import { askForTag } from "./parts/tagging.js";
import { linkedPicture } from "./parts/tiles.js";
import { moveToTrash } from "./parts/trashing.js";

const PAGE = 24;
const MOST_AT_ONCE = 1000;
const ANSWER_AWAITED_MS = 1000;
const LEAD = "The same picture more than once: copied, resized or saved again.";

export default async function duplicatesPage({ signal, memory }) {
  const [list, foot] = [el("ul.groups"), el("div.foot")];
  const note = el("p.muted", { role: "status" }, "Comparing the images…");

  async function load(offset, limit) {
    const answer = await get("/duplicates", { limit, offset }, signal);
    const { groups, total, next_offset: next, unexamined } = answer;
    if (!offset) fill(list);
    list.append(...groups.map(groupCard));
    memory.shown = clamp(list.children.length, PAGE, MOST_AT_ONCE);
    const waiting = unexamined ? ` so far. ${count(unexamined, "image")} still to compare…` : "";
    fill(note, (total || unexamined) && count(total, "group") + waiting);
    if (unexamined) {
      fill(foot);
      // Images are compared only while a request is open, so the next follows at once.
      loadShown();
    } else if (!total) {
      fill(foot, emptyState("No duplicates", "Every picture is in the archive once."));
    } else {
      fill(foot, next !== null && button("Show more", () => load(next, PAGE), { id: "more" }));
    }
  }

  const loadShown = () =>
    load(0, memory.shown ?? PAGE).catch(({ message }) =>
      fill(note, message, " ", button("Try again", loadShown, { class: "link" })),
    );

  // Coming back, the page waits for its groups, so that it can be scrolled to where it was.
  await (memory.shown ? loadShown() : Promise.race([loadShown(), pause(ANSWER_AWAITED_MS)]));
  return el("div.page", pageHead("Duplicates", LEAD), note, list, foot);
}

function groupCard({ images }) {
  function tile(image, side) {
    const note = `${image.width} × ${image.height} · ${image.collection}`;
    const discard = iconButton("trash", "Move to the trash", () =>
      moveToTrash([image.id]).then(redraw),
    );
    // Copies share a title; their files' names tell them apart.
    return [
      linkedPicture({ ...image, metadata: {} }, side, { note }),
      may("curator") && el("div.tools", discard),
    ];
  }
  const title = count(images.length, "image");
  const tagging = may("curator") && button("Tag all…", () => askForTag(images));
  const grid = new PictureGrid(images, { label: title, tile, rowHeight: 150 });
  return el("li.card", el("div.row.spread", el("h2", title), tagging), grid);
}
