// Draws the map: a picture wherever there is room for one, and a dot for every other image.

import { clamp, el } from "../core/dom.js";
import { PanZoom, drag } from "../parts/panzoom.js";
import { byRoom, encloses, onLattice } from "./spacing.js";
import { Thumbnails } from "./thumbnails.js";

const CELLS_A_POINT = 1.9; // the spare cells keep the gaps between clusters
const SMALLEST_PICTURE = 32;
const LARGEST_PICTURE = 280;
const LABEL = "Map of the images by similarity. Plus and minus zoom, and the arrows move.";

export class MapCanvas {
  selected = new Set();
  /** Whether a plain drag draws a loop to select with; with Shift it always does. */
  selecting = false;
  #canvas = el("canvas");
  #points;
  #thumbnails;
  #pictured = [];
  #loop = [];
  #due = false;

  /** `onOpen(point)` follows a click on a picture, and `onSelect(points)` a loop. */
  constructor(points, { onOpen, onSelect, signal }) {
    // The layout is stretched to the window's shape, which matters less than the room gained.
    const shape = clamp(innerWidth / (innerHeight - 170), 0.5, 2.2);
    const rows = Math.ceil(Math.sqrt((CELLS_A_POINT * points.length) / shape));
    const lattice = [Math.ceil(rows * shape), rows];
    this.#points = byRoom(onLattice(points, lattice));
    this.#thumbnails = new Thumbnails(this.redraw, signal);
    const frame = el("div.pannable", { role: "application", "aria-label": LABEL }, this.#canvas);
    frame.addEventListener("pointerdown", (event) => {
      if (!event.button && (this.selecting || event.shiftKey)) this.#drawLoop(event, onSelect);
    });
    frame.addEventListener("pointermove", (event) => {
      frame.classList.toggle("pointing", !event.buttons && Boolean(this.#pictureAt(event)));
    });
    frame.addEventListener("click", (event) => {
      const point = this.view.travel < 5 && this.#pictureAt(event);
      if (point) onOpen(point);
    });
    const options = {
      content: lattice,
      deepest: LARGEST_PICTURE,
      margin: 24,
      onChange: this.redraw,
    };
    this.view = new PanZoom(frame, options);
    this.element = el("div.viewer", frame, this.view.buttons());
    addEventListener("themechange", this.redraw, { signal });
  }

  get inView() {
    const [left, top, width, height] = this.view.visible;
    const within = ({ x, y }) => x >= left && x <= left + width && y >= top && y <= top + height;
    return this.#points.filter(within);
  }

  redraw = () => {
    if (!this.#due) requestAnimationFrame(() => this.#draw());
    this.#due = true;
  };

  #onMap(event) {
    const [x, y] = this.view.pointOf(event);
    return [(x - this.view.x) / this.view.scale, (y - this.view.y) / this.view.scale];
  }

  #pictureAt(event) {
    const [[x, y], reach] = [this.#onMap(event), this.#side / 2 / this.view.scale];
    return this.#pictured.findLast(
      (point) => Math.max(Math.abs(point.x - x), Math.abs(point.y - y)) < reach,
    );
  }

  #drawLoop(start, onSelect) {
    this.view.travel = 0;
    const extend = (event) => {
      this.#loop.push(this.#onMap(event));
      this.view.travel = Math.max(
        this.view.travel,
        Math.hypot(event.x - start.x, event.y - start.y),
      );
      this.redraw();
    };
    extend(start);
    drag(start, extend, () => {
      if (this.view.travel >= 5)
        onSelect(this.#points.filter((point) => encloses(this.#loop, point)));
      this.#loop = [];
      this.redraw();
    });
  }

  /** How many cells a picture spans. At 1, every image has room. */
  get #span() {
    return Math.ceil(SMALLEST_PICTURE / this.view.scale);
  }

  get #side() {
    return 0.94 * this.#span * this.view.scale;
  }

  #draw() {
    this.#due = false;
    const { x, y, scale, size } = this.view;
    const [canvas, side] = [this.#canvas, this.#side];
    const [width, height] = size.map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    const { color: dot, outlineColor: accent } = getComputedStyle(canvas);
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, ...size);

    const least = this.#span;
    this.#pictured = [];
    for (const chosen of this.selected.size ? [false, true] : [false]) {
      context.fillStyle = chosen ? accent : dot;
      for (const point of this.#points) {
        const left = x + point.x * scale;
        const top = y + point.y * scale;
        if (left < -side || top < -side || left > size[0] + side || top > size[1] + side) continue;
        if (this.selected.has(point.id) !== chosen) continue;
        if (point.room >= least) this.#pictured.push(point);
        else context.fillRect(Math.round(left) - 1, Math.round(top) - 1, 3, 3);
      }
    }
    Object.assign(context, { fillStyle: dot, strokeStyle: accent, lineWidth: 2 });
    for (const point of this.#pictured) this.#drawPicture(context, point, side);
    context.globalAlpha = 1;
    context.beginPath();
    for (const [u, v] of this.#loop) context.lineTo(x + u * scale, y + v * scale);
    context.closePath();
    context.stroke();
    this.#thumbnails.want(this.#pictured, [96, 160].find((each) => each >= side) ?? 320);
  }

  #drawPicture(context, point, side) {
    const { x, y, scale } = this.view;
    const fit = side / Math.max(point.width, point.height);
    const [width, height] = [point.width * fit, point.height * fit];
    const place = [
      x + point.x * scale - width / 2,
      y + point.y * scale - height / 2,
      width,
      height,
    ];
    const [bitmap, chosen] = [this.#thumbnails.of(point.id), this.selected.has(point.id)];
    context.globalAlpha = this.selected.size && !chosen ? 0.4 : 1;
    if (bitmap) context.drawImage(bitmap, ...place);
    else context.fillRect(...place);
    if (chosen) context.strokeRect(...place);
  }
}
