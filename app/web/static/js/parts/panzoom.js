// Dragging, the wheel, pinching and the keyboard, for a picture or a map in a frame.

import { clamp, el } from "../core/dom.js";
import { iconButton } from "../core/icons.js";

const STEP = 1.6;
const PAN = 80;

/** Content at (u, v) is drawn at (x + u * scale, y + v * scale) in the frame. */
export class PanZoom {
  x = 0;
  y = 0;
  scale = 1;
  /** How far the latest drag went, which tells it from a click. */
  travel = 0;
  #pointers = new Map();
  #frame;
  #options;
  #size = [0, 0];
  #fitted = 1;

  /** `content` is its width and height; `deepest` the largest scale; `margin` is in pixels. */
  constructor(frame, { content, deepest, margin = 0, onChange }) {
    this.#frame = frame;
    this.#options = { content, deepest, margin, onChange };
    frame.tabIndex = 0;
    new ResizeObserver(() => this.#resized()).observe(frame);
    frame.addEventListener("wheel", this.#onWheel, { passive: false });
    frame.addEventListener("keydown", this.#onKey);
    frame.addEventListener("dblclick", (event) => this.zoom(STEP ** 2, this.pointOf(event)));
    frame.addEventListener("pointerdown", this.#onDown);
    frame.addEventListener("pointermove", this.#onMove);
    frame.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
  }

  get size() {
    return this.#size;
  }

  /** 1 when the whole content is in view. */
  get magnification() {
    return this.scale / this.#fitted;
  }

  /** The content's x, y, width and height that the frame covers. */
  get visible() {
    return [-this.x, -this.y, ...this.#size].map((length) => length / this.scale);
  }

  pointOf({ clientX, clientY }) {
    const { left, top } = this.#frame.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  buttons() {
    return el(
      "div.zooming",
      iconButton("plus", "Zoom in", () => this.zoom(STEP)),
      iconButton("minus", "Zoom out", () => this.zoom(1 / STEP)),
      iconButton("fit", "Show all", () => this.zoom(0)),
    );
  }

  /** Takes up where another view of the same content left off. */
  resume(other) {
    [this.x, this.y, this.scale] = [other.x, other.y, other.scale];
    [this.#size, this.#fitted] = [other.#size, other.#fitted];
  }

  zoom(factor, [x, y] = this.#size.map((length) => length / 2)) {
    const deepest = Math.max(this.#options.deepest, this.#fitted * 2);
    const scale = clamp(this.scale * factor, this.#fitted, deepest);
    const ratio = scale / this.scale;
    this.scale = scale;
    this.pan((x - this.x) * (1 - ratio), (y - this.y) * (1 - ratio));
  }

  pan(right, down) {
    const { content, margin, onChange } = this.#options;
    [this.x, this.y] = [this.x + right, this.y + down].map((offset, axis) => {
      const spare = this.#size[axis] - content[axis] * this.scale;
      return spare >= 2 * margin ? spare / 2 : clamp(offset, spare - margin, margin);
    });
    this.#frame.classList.toggle("zoomed", this.magnification > 1.001);
    onChange();
  }

  #resized() {
    const { content, margin, deepest } = this.#options;
    const [before, wasFitted] = [this.#size, this.scale === this.#fitted];
    if (!this.#frame.clientWidth) return;
    this.#size = [this.#frame.clientWidth, this.#frame.clientHeight];
    const scales = this.#size.map((length, axis) => (length - 2 * margin) / content[axis]);
    this.#fitted = Math.min(...scales, deepest);
    if (before[0]) this.pan(...this.#size.map((length, axis) => (length - before[axis]) / 2));
    this.zoom(wasFitted ? 0 : 1);
  }

  #onWheel = (event) => {
    // With nothing left to zoom out, the wheel scrolls the page.
    if (event.deltaY > 0 && this.scale === this.#fitted && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
    this.zoom(Math.exp(-clamp(pixels, -200, 200) / 400), this.pointOf(event));
  };

  #onKey = (event) => {
    if (event.target !== this.#frame || event.ctrlKey || event.metaKey || event.altKey) return;
    const factor = { "+": STEP, "=": STEP, "-": 1 / STEP, 0: 0 }[event.key];
    const shift = ARROWS[event.key];
    if (factor !== undefined) this.zoom(factor);
    else if (shift && this.scale > this.#fitted) this.pan(...shift.map((sign) => -sign * PAN));
    else return;
    event.preventDefault();
  };

  #onDown = (event) => {
    if (event.button || event.defaultPrevented || event.target.closest("a")) return;
    this.travel = 0;
    this.#frame.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, this.pointOf(event));
  };

  #onMove = (event) => {
    const from = this.#pointers.get(event.pointerId);
    if (!from) return;
    const to = this.pointOf(event);
    const other = [...this.#pointers.values()].find((point) => point !== from);
    this.#pointers.set(event.pointerId, to);
    this.travel += distance(from, to);
    if (other) this.zoom(distance(to, other) / Math.max(1, distance(from, other)), other);
    else this.pan(to[0] - from[0], to[1] - from[1]);
  };
}

export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);

/** Follows one drag that `start` begins, and keeps it from panning or selecting text. */
export function drag(start, onMove, onEnd) {
  const [target, ended] = [start.currentTarget, new AbortController()];
  const { signal } = ended;
  start.preventDefault();
  target.setPointerCapture(start.pointerId);
  target.addEventListener("pointermove", onMove, { signal });
  const end = () => {
    ended.abort();
    onEnd();
  };
  target.addEventListener("lostpointercapture", end, { signal });
}
