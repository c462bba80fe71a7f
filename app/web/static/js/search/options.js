// The choices that few searches need.

import { checkbox, el, field, select } from "../core/dom.js";
import { go } from "../core/router.js";
import { session } from "../core/session.js";
import { changed, exampleCount, isRanked } from "./query.js";

const METRICS = [
  ["", "Best ranking"],
  ["cosine", "Cosine"],
  ["l2", "Euclidean"],
  ["skl", "Symmetric Kullback–Leibler"],
];
const KINDS = [
  ["", "Images and regions"],
  ["whole", "Whole images only"],
  ["region", "Regions only"],
];

export function optionsMenu(query, descriptorUsed) {
  const choice = (label, name, options) => {
    const onchange = ({ target }) => go(changed(query, { [name]: target.value }));
    return field(label, select({ id: name, onchange }, options, query[name] ?? ""));
  };
  const similar = isRanked(query) && query.match !== "same";
  const automatic = query.descriptor || !descriptorUsed ? "" : ` (${descriptorUsed})`;
  const descriptors = session.descriptors.filter((name) => name !== "keypoints");
  const grouping = {
    id: "group",
    checked: Boolean(query.group),
    onchange: ({ target }) => go(changed(query, { group: target.checked && "record" })),
  };
  return menu(
    "Options",
    choice("Show", "kind", KINDS),
    similar &&
      !query.text &&
      choice("Descriptor", "descriptor", [
        ["", `Automatic${automatic}`],
        ...descriptors.map((name) => [name, name]),
      ]),
    similar &&
      exampleCount(query) === 1 &&
      !query.unlike.length &&
      choice("Metric", "metric", METRICS),
    isRanked(query) && checkbox("One view of each record", grouping),
  );
}

/** It stays open while one of its controls redraws the page. */
function menu(label, ...content) {
  const open = Boolean(document.activeElement.closest(".menu .card"));
  const summary = el("summary.button.quiet", label);
  const close = () => (details.open = false);
  const onkeydown = ({ key }) => key === "Escape" && (close(), summary.focus());
  const onfocusout = ({ relatedTarget }) =>
    relatedTarget && !details.contains(relatedTarget) && close();
  const details = el(
    "details.menu",
    { open, onkeydown, onfocusout },
    summary,
    el("div.card", { tabindex: -1 }, content),
  );
  return details;
}
