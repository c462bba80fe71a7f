// A grid of any length. Only the tiles near the window exist, and the arrow keys move among them.

import { clamp, el, isTyping } from "../core/dom.js";
import { firstFrom, inNextRow, justify } from "./rows.js";

const MARGIN = 700; // pixels above and below the window in which tiles are kept ready
const CAPTION = 40;
const CONTROLS = "a, button, input";

export class PictureGrid extends HTMLElement {
  images = [];
  /** The index of the tile that the Tab key leads to. It is kept even when far out of view. */
  current = 0;
  #places = [];
  #tiles = new Map();
  #options;
  #width;
  // It also fires once on connecting, by when the router has restored the scroll. No scroll event
  // tells of that if the page ends where the one before it stood.
  #resizing = new ResizeObserver(() =>
    this.clientWidth === this.#width ? this.#draw() : this.#layOut(),
  );

  /** `tile(image, side, index)` builds a tile. `onEnd` is called when the end comes near. */
  constructor(images, { label, tile, rowHeight = 220, captions = true, onEnd }) {
    super();
    this.images = images;
    this.#options = { tile, rowHeight, below: captions ? CAPTION : 0, onEnd };
    this.setAttribute("role", "list");
    this.setAttribute("aria-label", label);
    this.addEventListener("keydown", this.#onKey);
    this.addEventListener("focusin", ({ target }) => {
      this.#makeCurrent(Number(target.closest(".tile").dataset.index));
    });
  }

  connectedCallback() {
    this.#layOut();
    this.#resizing.observe(this);
    // Capturing also hears the scrolling of a panel that holds the grid.
    addEventListener("scroll", this.#draw, { capture: true, passive: true });
    addEventListener("resize", this.#draw);
  }

  disconnectedCallback() {
    this.#resizing.disconnect();
    removeEventListener("scroll", this.#draw, { capture: true });
    removeEventListener("resize", this.#draw);
  }

  extend(images) {
    this.images.push(...images);
    this.#layOut();
  }

  /** Calls `update(tile, image)` for each tile that exists. */
  eachTile(update) {
    for (const [index, tile] of this.#tiles) update(tile, this.images[index]);
  }

  focusTile(index) {
    if (!this.#places.length) return;
    this.#makeCurrent(clamp(index, 0, this.images.length - 1));
    this.#draw();
    const tile = this.#tiles.get(this.current);
    tile.querySelector(CONTROLS).focus({ preventScroll: true });
    tile.scrollIntoView({ block: "nearest" });
  }

  #layOut() {
    const width = (this.#width = this.clientWidth);
    if (!width) return;
    const { rowHeight, below } = this.#options;
    // Tiny scans are not blown up far, and a phone gets two or three to a row.
    const tallest = Math.max(...this.images.slice(0, 50).map(({ height }) => height ?? rowHeight));
    const height = Math.min(rowHeight, Math.max(128, tallest), Math.max(96, width / 2.6));
    const gap = width < 600 || !below ? 8 : 14;
    this.#places = justify(this.images, { width, rowHeight: height, gap, below });
    const last = this.#places.at(-1);
    this.style.height = `${last ? Math.ceil(last.y + last.height + below) : 0}px`;
    for (const [index, tile] of this.#tiles) this.#place(tile, index);
    this.#draw();
  }

  #place(tile, index) {
    const { x, y, width, height } = this.#places[index];
    Object.assign(tile.style, { left: `${x}px`, top: `${y}px`, width: `${width}px` });
    tile.style.setProperty("--picture-height", `${height}px`);
  }

  #draw = () => {
    if (!this.#places.length) return;
    const { top, bottom } = this.getBoundingClientRect();
    const first = firstFrom(this.#places, -top - MARGIN);
    const end = firstFrom(this.#places, -top + innerHeight + MARGIN);
    for (const [index, tile] of this.#tiles) {
      if ((index >= first && index < end) || index === this.current) continue;
      tile.querySelector("img")?.removeAttribute("src"); // gives up a download that is under way
      tile.remove();
      this.#tiles.delete(index);
    }
    for (let index = first; index < end; index++) this.#mount(index);
    this.#mount(this.current);
    if (bottom < innerHeight + 3 * MARGIN) this.#options.onEnd?.();
  };

  #mount(index) {
    if (this.#tiles.has(index)) return;
    const { width, height } = this.#places[index];
    const content = this.#options.tile(this.images[index], Math.max(width, height), index);
    const tile = el("div.tile", { role: "listitem", "data-index": index }, content);
    let following = null;
    for (const other of this.#tiles.keys()) {
      if (other > index && (following === null || other < following)) following = other;
    }
    this.#tiles.set(index, tile);
    this.#place(tile, index);
    this.#setReachable(index);
    this.insertBefore(tile, this.#tiles.get(following) ?? null);
  }

  #makeCurrent(index) {
    const before = this.current;
    this.current = index;
    this.#setReachable(before);
    this.#setReachable(index);
  }

  #setReachable(index) {
    const tile = this.#tiles.get(index);
    tile?.classList.toggle("current", index === this.current);
    for (const control of tile?.querySelectorAll(CONTROLS) ?? []) {
      control.tabIndex = index === this.current ? 0 : -1;
    }
  }

  #onKey = (event) => {
    if (isTyping(event)) return;
    const target = {
      ArrowLeft: () => this.current - 1,
      ArrowRight: () => this.current + 1,
      ArrowUp: () => inNextRow(this.#places, this.current, -1),
      ArrowDown: () => inNextRow(this.#places, this.current, 1),
      Home: () => 0,
      End: () => this.images.length - 1,
    }[event.key];
    if (target) this.focusTile(target());
    const box = this.#tiles.get(this.current).querySelector("input");
    const selects = event.key === " " && event.target.matches("a") && box;
    if (selects) box.dispatchEvent(new MouseEvent("click", { shiftKey: event.shiftKey }));
    if (target || selects) event.preventDefault();
  };
}

customElements.define("picture-grid", PictureGrid);
