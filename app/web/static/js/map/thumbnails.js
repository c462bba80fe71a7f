// The map's pictures. Only what the latest frame lacked is fetched, a few at a time.

import { thumbnailUrl } from "../core/api.js";
import { pause } from "../core/dom.js";

const AT_ONCE = 6;
const KEPT = 2000;
const GATHERING_MS = 100; // one redraw serves all the pictures that arrive in this time
const BUSY_PAUSE_MS = 5000;

export class Thumbnails {
  #loaded = new Map();
  #asked = new Set();
  #wanted = [];
  #running = 0;
  #timer = null;
  #onLoad;
  #signal;

  constructor(onLoad, signal) {
    [this.#onLoad, this.#signal] = [onLoad, signal];
  }

  /** The best picture at hand, if any. */
  of(id) {
    return this.#loaded.get(id)?.bitmap;
  }

  want(points, side) {
    this.#wanted = points.filter(({ id }) => !(this.#loaded.get(id)?.side >= side));
    this.#wanted = this.#wanted.map(({ id }) => ({ id, side })).reverse();
    this.#fetchMore();
  }

  #fetchMore() {
    while (this.#running < AT_ONCE && this.#wanted.length && !this.#signal.aborted) {
      const { id, side } = this.#wanted.pop();
      const address = thumbnailUrl(id, side);
      if (!this.#asked.has(address)) this.#fetch(id, side, address);
    }
  }

  async #fetch(id, side, address) {
    this.#asked.add(address);
    this.#running++;
    try {
      const answer = await fetch(address, { signal: this.#signal });
      if (answer.headers.has("Retry-After")) {
        await pause(BUSY_PAUSE_MS);
        this.#asked.delete(address);
      } else {
        this.#keep(id, { bitmap: await createImageBitmap(await answer.blob()), side, address });
      }
      this.#timer ??= setTimeout(() => {
        this.#timer = null;
        this.#onLoad();
      }, GATHERING_MS);
    } catch {
      // Its place stays a plain square, and it is not asked for again.
    }
    this.#running--;
    this.#fetchMore();
  }

  #keep(id, picture) {
    this.#forget(id);
    this.#loaded.set(id, picture);
    if (this.#loaded.size > KEPT) this.#forget(this.#loaded.keys().next().value);
  }

  #forget(id) {
    const { bitmap, address } = this.#loaded.get(id) ?? {};
    bitmap?.close();
    this.#asked.delete(address);
    this.#loaded.delete(id);
  }
}
