// Groups of images that are copies of one another.

import { get } from "./core/api.js";
import { button, el, emptyState, fill, pageHead, pause } from "./core/dom.js";
import { iconButton } from "./core/icons.js";
import { refresh } from "./core/router.js";
import { may } from "./core/session.js";
import { count } from "./core/words.js";
import { PictureGrid } from "./parts/grid.js";
import { askForTag } from "./parts/tagging.js";
import { linkedPicture } from "./parts/tiles.js";
import { moveToTrash } from "./parts/trashing.js";

const PAGE = 24;
const LEAD = "The same picture more than once: copied, resized or saved again.";

export default async function duplicatesPage({ signal, memory }) {
  const [list, foot, note] = [el("ul.groups"), el("div.foot"), el("p.muted", { role: "status" })];
  const fetchFrom = (offset) => get("/duplicates", { limit: PAGE, offset }, signal);

  function show(answer, earlier = []) {
    const { groups, total, next_offset: next, unexamined } = answer;
    memory.answer = { ...answer, groups: [...earlier, ...groups] };
    if (!earlier.length) fill(list);
    list.append(...groups.map(groupCard));
    const waiting = unexamined ? ` so far. ${count(unexamined, "image")} still to compare…` : "";
    fill(note, (total || unexamined) && count(total, "group") + waiting);
    const more = async () => show(await fetchFrom(next), memory.answer.groups);
    if (unexamined)
      pause(1500)
        .then(() => fetchFrom(0))
        .then(show);
    else if (!total)
      fill(foot, emptyState("No duplicates", "Every picture is in the archive once."));
    else fill(foot, next !== null && button("Show more", more, { id: "more" }));
  }

  show(memory.answer ?? (await fetchFrom(0)));
  return el("div.page", pageHead("Duplicates", LEAD), note, list, foot);
}

function groupCard({ images }) {
  function tile(image, side) {
    const note = `${image.width} × ${image.height} · ${image.collection}`;
    const discard = iconButton("trash", "Move to the trash", () =>
      moveToTrash([image.id]).then(refresh),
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
