// What stands in a grid's tile.

import { thumbnailUrl } from "../core/api.js";
import { el } from "../core/dom.js";
import { iconLink } from "../core/icons.js";
import { address } from "../core/router.js";
import { makerOf, titleOf } from "../core/words.js";

export const imageAddress = ({ id }) => address("image", { id });

/** A region keeps its id when its box is adjusted, so the box tells its thumbnails apart. */
export const version = (image) => ({ v: image.box?.join("-"), deleted: Boolean(image.deleted_at) });

export function picture(image, side, alt = "") {
  if (image.status === "failed" && !image.width) return el("span.frame", "Unreadable");
  const src = thumbnailUrl(image.id, side, version(image));
  const onerror = ({ target }) => target.replaceWith("No picture");
  return el("span.frame", el("img", { src, alt, decoding: "async", onerror }));
}

export function caption(image, note = makerOf(image)) {
  return el("span.caption", el("span", { dir: "auto" }, titleOf(image)), el("small", note));
}

export function linkedPicture(image, side, { href = imageAddress(image), note } = {}) {
  return el("a", { href, title: titleOf(image) }, picture(image, side), caption(image, note));
}

export function similarLink(image) {
  return iconLink("search", "Find similar images", address("", { image: image.id }));
}

/** A few small pictures in a line, each a link to its page. */
export function strip(images, extra = () => null) {
  const item = (image) => {
    const link = { href: imageAddress(image), title: titleOf(image), "aria-label": titleOf(image) };
    return el("li", el("a", link, picture(image, 140)), extra(image));
  };
  return el("ul.strip", images.map(item));
}
