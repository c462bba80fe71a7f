// A picture that zooms down to the original's pixels.

import { thumbnailUrl, url } from "../core/api.js";
import { el } from "../core/dom.js";
import { may } from "../core/session.js";
import { placeBox } from "../parts/boxes.js";
import { PanZoom } from "../parts/panzoom.js";
import { version } from "../parts/tiles.js";

const PREVIEW_SIZE = 1024;
const SHARP_SIZE = 2048;
const REST_MS = 250;

export class Viewer {
  #picture;
  #sharp = null;
  #timer;

  /** `picture` is `{ width, height, title }` with the archive's `image` or a `src`. */
  constructor(picture) {
    const { width, height, title, image } = (this.#picture = picture);
    const src = image ? thumbnailUrl(image.id, PREVIEW_SIZE, version(image)) : picture.src;
    /** Lies exactly over the picture; boxes are placed in it. */
    this.stage = el("div.stage", el("img", { src, alt: title, draggable: "false" }));
    const label = `${title}. Plus and minus zoom, and the arrows move.`;
    const frame = el("div.pannable", { role: "group", "aria-label": label }, this.stage);
    const options = { content: [width, height], deepest: 4, margin: 16 };
    this.view = new PanZoom(frame, { ...options, onChange: () => this.#moved() });
    this.element = el("div.viewer", frame, this.view.buttons());
  }

  /** The part of the picture that is in view, as a box. */
  get visibleBox() {
    const [x, y, width, height] = this.view.visible;
    const [left, top] = [x, y].map((edge) => Math.max(0, Math.floor(edge)));
    const right = Math.min(this.#picture.width, Math.ceil(x + width));
    const bottom = Math.min(this.#picture.height, Math.ceil(y + height));
    return [left, top, right - left, bottom - top];
  }

  #moved() {
    const { x, y, scale } = this.view;
    const [width, height] = [this.#picture.width * scale, this.#picture.height * scale];
    const size = { width: `${width}px`, height: `${height}px` };
    Object.assign(this.stage.style, { ...size, translate: `${x}px ${y}px` });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#sharpen(Math.max(width, height)), REST_MS);
  }

  /** Lays the part in view, cut from the original, over the preview. */
  #sharpen(sideShown) {
    const { image, width, height } = this.#picture;
    const wanted = Math.min(sideShown * devicePixelRatio, Math.max(width, height));
    if (!image || !may("viewer") || wanted <= PREVIEW_SIZE || !this.stage.isConnected) return;
    const box = this.visibleBox;
    const query = { size: SHARP_SIZE, region: box.join(","), ...version(image) };
    const onload = () => {
      if (this.#sharp !== sharp) return;
      this.stage.querySelector(".sharp")?.remove();
      this.stage.firstChild.after(placeBox(sharp, box, this.#picture));
    };
    const src = url(`/images/${image.id}/thumbnail`, query);
    const sharp = (this.#sharp = el("img.sharp", { src, alt: "", draggable: "false", onload }));
  }
}
