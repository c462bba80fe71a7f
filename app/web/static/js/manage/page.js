// Collections, exports, descriptors and keys, each for those whose role allows it.

import { get, patch, url } from "../core/api.js";
import { checkbox, el, pageHead, section } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { address } from "../core/router.js";
import { may, session } from "../core/session.js";
import { count } from "../core/words.js";
import { FORMATS } from "../parts/exporting.js";
import { descriptorsSection } from "./descriptors.js";
import { keysSection } from "./keys.js";

export default async function managePage({ signal }) {
  const [collections, descriptors, keys] = await Promise.all([
    collectionsSection(signal),
    descriptorsSection(signal),
    may("admin") && keysSection(signal),
  ]);
  const links = [
    may("curator") && el("a.button", { href: address("trash") }, "Trash"),
    el("a.button", { href: "docs" }, "API reference"),
  ];
  const head = pageHead(
    "Manage",
    `Signed in as ${session.name}, with the role ${session.role}.`,
    links,
  );
  const columns = [
    el("div.stack", collections, keys, exportsSection()),
    el("div.stack", descriptors),
  ];
  return el("div.page.narrow.manage", head, el("div.columns", columns));
}

async function collectionsSection(signal) {
  const { items } = await get("/collections", {}, signal);
  function row({ name, images, public: isPublic }) {
    async function publish({ target }) {
      const wanted = target.checked;
      try {
        await patch(`/collections/${encodeURIComponent(name)}`, { public: wanted });
      } catch (problem) {
        target.checked = !wanted;
        throw problem;
      }
      notify(
        `“${name}” is now ${wanted ? "public" : "private"}. Images marked singly keep their mark.`,
      );
    }
    const state = { checked: isPublic, disabled: !may("curator"), "aria-label": `Public: ${name}` };
    const link = el("a", { href: address("", { collection: name }) }, name);
    return el(
      "li",
      el("span", link, el("small", count(images, "image"))),
      checkbox("Public", { ...state, onchange: publish }),
    );
  }
  const visitors = session.public_fields
    ? `Anyone can search the public images, and sees these fields: ${session.public_fields.join(", ")}.`
    : [
        "The archive is closed to visitors. Set ",
        el("code", "BORSO_VISITORS=true"),
        " to let anyone search its public images.",
      ];
  return section("Collections", el("p.muted", visitors), el("ul.lines", items.map(row)));
}

function exportsSection() {
  const row = ([format, name, gives]) => {
    const link = {
      href: url("/export", { format }),
      download: true,
      "aria-label": `Download ${name}`,
    };
    return el(
      "li",
      el("span", el("strong", name), el("small", gives)),
      el("a.button", link, "Download"),
    );
  };
  const lead = el(
    "p.muted",
    "The whole archive. A search or a selection is exported from the search page.",
  );
  return section("Exports", lead, el("ul.lines", FORMATS.map(row)));
}
