// Boxes on an image's page: a detail to search for, and regions to draw, adjust and remove.

import { post, put } from "../core/api.js";
import { button, el, fill, section } from "../core/dom.js";
import { icon, iconButton } from "../core/icons.js";
import { notify } from "../core/notices.js";
import { address, go, refresh } from "../core/router.js";
import { may } from "../core/session.js";
import { checkQuietly, finished } from "../core/status.js";
import { count } from "../core/words.js";
import { BoxEditor, middleBox, placeBox } from "../parts/boxes.js";
import { imageAddress, strip } from "../parts/tiles.js";
import { moveToTrash } from "../parts/trashing.js";

/** Returns the line of tools under the viewer, and the section that lists the regions. */
export function regionTools(image, regions, viewer) {
  const tools = el("div.row.box-tools");
  const mayDraw = may("curator") && !image.parent;
  const outline = (region, index) => {
    const link = { href: imageAddress(region), tabindex: -1, "aria-hidden": "true" };
    return placeBox(el("div.box.region", el("a", link, `${index + 1}`)), region.box, image);
  };
  viewer.stage.append(...regions.map(outline));

  function edit(region) {
    viewer.stage.querySelector(".box-editor")?.remove();
    const [left, top, width, height] = viewer.visibleBox;
    const [x, y, ...size] = middleBox({ width, height });
    const search = () => go(address("", { image: image.id, region: editor.box.join(",") }));
    async function save() {
      const { box } = editor;
      await (region
        ? put(`/images/${region.id}/box`, { box })
        : post(`/images/${image.id}/regions`, { box }));
      checkQuietly();
      await refresh();
    }
    function cancel() {
      editor.element.remove();
      rest();
      tools.querySelector("button").focus();
    }
    const confirm = (_, by) => by === "key" && (region ? save() : search());
    const editor = new BoxEditor(image, region?.box, confirm);
    if (!region) editor.propose([left + x, top + y, ...size]);
    editor.element.addEventListener("keydown", ({ key }) => key === "Escape" && cancel());
    viewer.stage.append(editor.element);
    fill(
      tools,
      !region && button("Search this detail", search, { class: "primary" }),
      mayDraw &&
        button(region ? "Save the box" : "Save as a region", save, { class: region && "primary" }),
      button("Cancel", cancel, { class: "quiet" }),
      el("small", region ? "Move the box or its corners." : "Drag over the part that you want."),
    );
    viewer.element.scrollIntoView({ block: "nearest" });
    editor.outline.focus({ preventScroll: true });
  }

  function rest() {
    fill(
      tools,
      button([icon("box"), "Select a detail"], () => edit(null), { id: "select-detail" }),
      el("a.button", { href: address("", { image: image.id }) }, icon("search"), "Find similar"),
    );
  }

  async function findIllustrations() {
    const job = await finished(await post(`/images/${image.id}/illustrations`));
    const found = `${count(job.result?.added ?? 0, "new illustration")} found.`;
    notify(job.error ?? found, { failed: Boolean(job.error) });
    if (tools.isConnected) await refresh();
  }

  const controls = (region) =>
    may("curator") &&
    el(
      "div.tools",
      iconButton("box", "Adjust this region", () => edit(region)),
      iconButton("close", "Remove this region", () =>
        moveToTrash([region.id], "region").then(refresh),
      ),
    );
  const adding = el(
    "div.row",
    button("Draw a region", () => edit(null), { id: "draw-region" }),
    button("Find illustrations", findIllustrations, { id: "find-illustrations" }),
  );
  rest();
  const list = regions.length && strip(regions, controls);
  return [tools, (list || mayDraw) && section("Regions", list, mayDraw && adding)];
}
