// Boxes on a picture. A box is [x, y, width, height] in the upright original's pixels.

import { clamp, el } from "../core/dom.js";
import { ARROWS, drag } from "./panzoom.js";

const LEAST_DRAG = 8; // screen pixels; less is a click
const CORNERS = ["0 0", "1 0", "0 1", "1 1"];

export function parseBox(text) {
  return /^\d+(,\d+){3}$/.test(text) ? text.split(",").map(Number) : null;
}

/** In percentages, so that it follows the picture at any size. */
export function placeBox(element, box, { width, height }) {
  const share = (length, index) => `${(100 * length) / (index % 2 ? height : width)}%`;
  const [left, top, wide, high] = box.map(share);
  Object.assign(element.style, { left, top, width: wide, height: high });
  return element;
}

export const middleBox = ({ width, height }) =>
  [width / 4, height / 4, width / 2, height / 2].map(Math.ceil);

/** A layer over a picture on which one box is drawn, moved and resized, by pointer or keys. */
export class BoxEditor {
  box = null;
  #size;
  #onDone;
  #proposed = null;

  /** `onDone(box, by)` is called after each "drag", and on the Enter "key". */
  constructor(size, box, onDone = () => {}) {
    [this.#size, this.#onDone] = [size, onDone];
    const label = "The box. Arrows move it, Shift and arrows resize it, Enter confirms.";
    this.outline = el(
      "div.box.editable",
      { id: "box", tabindex: 0, role: "application", "aria-label": label, onkeydown: this.#onKey },
      CORNERS.map((corner) => el("span.corner", { "data-corner": corner })),
    );
    this.element = el("div.box-editor", { onpointerdown: this.#onDown }, this.outline);
    this.set(box);
  }

  /** A box to start from by keyboard. A drag within it draws a new one, and does not move it. */
  propose(box) {
    this.set((this.#proposed = box));
  }

  set(box) {
    this.box = box;
    this.outline.hidden = !box;
    if (box) placeBox(this.outline, box, this.#size);
  }

  #pointOf({ clientX, clientY }) {
    const frame = this.element.getBoundingClientRect();
    return [
      Math.round(clamp((clientX - frame.left) / frame.width, 0, 1) * this.#size.width),
      Math.round(clamp((clientY - frame.top) / frame.height, 0, 1) * this.#size.height),
    ];
  }

  #moved([x, y, width, height], [right, down]) {
    const left = clamp(x + right, 0, this.#size.width - width);
    return [left, clamp(y + down, 0, this.#size.height - height), width, height];
  }

  #between([x, y], [otherX, otherY]) {
    const side = (from, to, most) => clamp(Math.abs(to - from), 1, most);
    const [width, height] = [side(x, otherX, this.#size.width), side(y, otherY, this.#size.height)];
    return this.#moved([Math.min(x, otherX), Math.min(y, otherY), width, height], [0, 0]);
  }

  #onDown = (start) => {
    if (start.button) return;
    const [before, from] = [this.box, this.#pointOf(start)];
    const corner = start.target.dataset.corner?.split(" ");
    const anchor = corner?.map((far, axis) => before[axis] + (1 - far) * before[axis + 2]) ?? from;
    const moves = start.target === this.outline && before !== this.#proposed;
    const onMove = (event) => {
      const travel = Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY);
      if (this.box === before && travel < LEAST_DRAG) return;
      const to = this.#pointOf(event);
      const shift = [to[0] - from[0], to[1] - from[1]];
      this.set(moves ? this.#moved(before, shift) : this.#between(anchor, to));
    };
    drag(start, onMove, () => this.box !== before && this.#onDone(this.box, "drag"));
  };

  #onKey = (event) => {
    if (event.key === "Enter") this.#onDone(this.box, "key");
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const step = Math.ceil(Math.max(this.#size.width, this.#size.height) / 50);
    const shift = ARROWS[event.key].map((sign) => sign * step);
    const [x, y, width, height] = this.box;
    const far = [
      clamp(x + width + shift[0], x + step, this.#size.width),
      clamp(y + height + shift[1], y + step, this.#size.height),
    ];
    this.set(event.shiftKey ? this.#between([x, y], far) : this.#moved(this.box, shift));
  };
}
