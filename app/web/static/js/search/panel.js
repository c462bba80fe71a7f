// The picture and the examples that a search starts from.

import { button, el, section, tabs } from "../core/dom.js";
import { iconLink } from "../core/icons.js";
import { go } from "../core/router.js";
import { session } from "../core/session.js";
import { BoxEditor, middleBox, parseBox } from "../parts/boxes.js";
import { imageAddress, strip } from "../parts/tiles.js";
import { changed } from "./query.js";

export function picturePanel(query, picture) {
  const title = picture.image
    ? el("a", { href: imageAddress(picture.image) }, picture.title)
    : el("span", picture.title);
  const without = changed(query, { image: null, upload: null });
  return el(
    "section.query-picture",
    { "aria-label": "The picture searched for" },
    el("div.row.spread", title, iconLink("close", "Search without this picture", without)),
    picture.width && detailChooser(query, picture),
    session.same_picture && matchTabs(query),
  );
}

function detailChooser(query, picture) {
  const search = (box) => go(changed(query, { region: box?.join(",") }));
  const editor = new BoxEditor(picture, parseBox(query.region), search);
  const stage = el("div.stage", el("img", { src: picture.src, alt: "" }), editor.element);
  stage.style.setProperty("--proportion", picture.width / picture.height);
  function placeByKeys() {
    editor.propose(middleBox(picture));
    editor.outline.focus();
    control.replaceWith(button("Search the box", () => search(editor.box), { class: "link" }));
  }
  const control = editor.box
    ? button("Use the whole picture", () => search(null), { class: "link" })
    : button("Place a box", placeByKeys, { class: "link" });
  const hint = editor.box ? "Searching for a detail. " : "Drag a box to search for a detail. ";
  return [stage, el("small", hint, control)];
}

function matchTabs(query) {
  const same = changed(query, { match: "same", text: null, like: [], unlike: [] });
  return tabs("What to find", [
    { label: "Similar", href: changed(query, { match: null }), current: query.match !== "same" },
    { label: "The same work", href: same, current: query.match === "same" },
  ]);
}

export function examplesPanel(query) {
  const examples = (side, title) => {
    const without = ({ id }) =>
      changed(query, { [side]: query[side].filter((other) => other !== id) });
    const remove = (image) => iconLink("close", "Remove this example", without(image));
    const images = query[side].map((id) => ({ id }));
    return images.length && section(title, strip(images, remove));
  };
  return [examples("like", "More like"), examples("unlike", "Less like")];
}
