// Choosing several of a grid's images, and the bar that acts on them.

import { forEach, patch } from "../core/api.js";
import { button, el, fill } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { ask, notify } from "../core/notices.js";
import { redraw } from "../core/router.js";
import { may } from "../core/session.js";
import { count, number, titleOf } from "../core/words.js";
import { MOST_IDS, askForExport } from "./exporting.js";
import { askForTag } from "./tagging.js";
import { moveToTrash } from "./trashing.js";

export class Selection {
  bar = el("section.selection-bar", { "aria-label": "Selection", hidden: true });
  #ids;
  #grid;
  #actions;
  #anchor = null;

  /** `actions(images)` gives the page's own buttons. */
  constructor(ids = new Set(), actions = () => []) {
    [this.#ids, this.#actions] = [ids, actions];
  }

  attach(grid) {
    this.#grid = grid;
    grid.addEventListener("keydown", ({ key }) => {
      if (key === "Escape") this.set([]);
      if (key === "t" && this.#ids.size && may("curator")) setTimeout(askForTag, 0, this.images);
    });
    // Once something is selected, a click on a picture selects it too.
    grid.addEventListener("click", (event) => {
      if (!this.#ids.size || !event.detail || !event.target.closest(".frame")) return;
      event.preventDefault();
      this.#toggle(Number(event.target.closest(".tile").dataset.index), event.shiftKey);
    });
    this.set(this.images); // less any that have left the grid since
  }

  get images() {
    return this.#grid.images.filter(({ id }) => this.#ids.has(id));
  }

  set(images) {
    this.#ids.clear();
    for (const { id } of images) this.#ids.add(id);
    this.#draw();
  }

  checkbox(image, index) {
    return el("input.select", {
      type: "checkbox",
      checked: this.#ids.has(image.id),
      "aria-label": `Select ${titleOf(image)}`,
      onclick: (event) => this.#toggle(index, event.shiftKey),
    });
  }

  #toggle(index, asRange) {
    const from = asRange ? (this.#anchor ?? index) : index;
    const change = this.#ids.has(this.#grid.images[index].id) ? "delete" : "add";
    const range = this.#grid.images.slice(Math.min(from, index), Math.max(from, index) + 1);
    for (const { id } of range) this.#ids[change](id);
    this.#anchor = index;
    this.#draw();
  }

  #draw() {
    const { images } = this;
    const ids = images.map(({ id }) => id);
    this.#grid.classList.toggle("selecting", ids.length > 0);
    this.#grid.eachTile(
      (tile, { id }) => (tile.querySelector("input").checked = this.#ids.has(id)),
    );
    const exporting = () => askForExport(`Export ${count(ids.length, "image")}`, { id: ids });
    const clear = () => {
      this.set([]);
      this.#grid.focusTile(this.#grid.current);
    };
    this.bar.hidden = !ids.length;
    fill(
      this.bar,
      el("strong", { role: "status" }, `${number(ids.length)} selected`),
      may("curator") && button("Tag…", () => askForTag(images), { class: "primary" }),
      this.#actions(images),
      may("viewer") && ids.length <= MOST_IDS && button("Export…", exporting),
      may("curator") && button("Visibility…", () => askForVisibility(ids)),
      may("curator") && button("Delete", () => moveToTrash(ids).then(redraw)),
      iconButton("close", "Clear the selection", clear),
    );
  }
}

async function askForVisibility(ids) {
  const answer = (label, value) => el("button", { name: "answer", value }, label);
  const values = await ask(
    `Who may see ${count(ids.length, "image")}?`,
    el("p", "Visitors without a key see only public images, once the archive is open to them."),
    answer("Make private", "false"),
    answer("Make public", "true"),
    answer("As the collection", "null"),
  );
  if (!values) return;
  await forEach(ids, (id) => patch(`/images/${id}`, { public: JSON.parse(values.answer) }));
  notify(`The visibility of ${count(ids.length, "image")} is set.`);
}
