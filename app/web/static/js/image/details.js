// Where an image comes from, who may see it, and deleting it.

import { patch } from "../core/api.js";
import { button, el, field, linked, section, select } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { address, refresh } from "../core/router.js";
import { may, session } from "../core/session.js";
import { number } from "../core/words.js";
import { moveToTrash } from "../parts/trashing.js";

const VISIBILITIES = [
  ["false", "Keep it private"],
  ["true", "Make it public"],
  ["null", "Follow its collection or catalogue"],
];

export function detailsSection(image) {
  const search = (name, value) => value && el("a", { href: address("", { [name]: value }) }, value);
  const facts = [
    ["Collection", search("collection", image.collection)],
    ["Record", search("record", image.record)],
    [
      "Region of",
      image.parent && el("a", { href: address("image", { id: image.parent }) }, "The whole page"),
    ],
    ["File name", may("viewer") && image.name],
    ["Size", image.width && `${number(image.width)} × ${number(image.height)} pixels`],
    ["Source", image.link?.manifest && linked(image.link.manifest, "IIIF manifest")],
  ];
  const rows = facts.map(([name, value]) => value && [el("dt", name), el("dd", value)]);
  return section("Details", el("dl", rows), may("curator") && curatorsControls(image));
}

function curatorsControls(image) {
  async function publish({ target }) {
    const changed = await patch(`/images/${image.id}`, { public: JSON.parse(target.value) });
    notify(`This image is now ${changed.public ? "public" : "private"}.`);
    await refresh();
  }
  async function discard() {
    await moveToTrash([image.id]);
    if (history.length > 1) history.back();
    else location.replace(address(""));
  }
  const choice = select({ id: "visibility", onchange: publish }, [
    ["", image.public ? "Public" : "Private"],
    ...VISIBILITIES,
  ]);
  const hint = session.public_fields
    ? "Visitors see public images."
    : "The archive is closed to visitors.";
  return [field("Visibility", choice, hint), el("div", button("Move to the trash", discard))];
}
