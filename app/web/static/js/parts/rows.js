// Justified rows: each picture keeps its proportions, and each row but the last fills the width.

import { clamp } from "../core/dom.js";

/** A scroll or a spine gets a tile that can still be clicked; it is fitted inside, not cropped. */
const proportion = ({ width, height }) => (width && height ? clamp(width / height, 0.4, 4) : 1);

/** One `{ x, y, width, height, row }` for each image. `below` is the room under a picture. */
export function justify(images, { width, rowHeight, gap, below }) {
  const places = [];
  for (let start = 0, y = 0, row = 0; start < images.length; row++) {
    let [end, sum, height] = [start, 0, Infinity];
    while (end < images.length && height > rowHeight) {
      const longer = sum + proportion(images[end]);
      const lower = (width - gap * (end - start)) / longer;
      if (height / rowHeight < rowHeight / lower) break;
      [end, sum, height] = [end + 1, longer, lower];
    }
    if (end === images.length) height = Math.min(height, rowHeight * 1.1);
    for (let x = 0; start < end; start++) {
      const place = { x, y, width: height * proportion(images[start]), height, row };
      places.push(place);
      x += place.width + gap;
    }
    y += Math.round(height) + below + gap;
  }
  return places;
}

/** The first place at or below `y`. */
export function firstFrom(places, y) {
  let [low, high] = [0, places.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (places[middle].y < y) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The place in the row above (-1) or below (1) that is nearest to straight on. */
export function inNextRow(places, index, step) {
  const { row, x, width } = places[index];
  const distance = (other) => Math.abs(places[other].x + places[other].width / 2 - x - width / 2);
  let best = index;
  for (let other = index; places[other] && places[other].row !== row + 2 * step; other += step) {
    if (places[other].row !== row && (best === index || distance(other) < distance(best))) {
      best = other;
    }
  }
  return best;
}
