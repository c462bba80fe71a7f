// Narrowing a search by collection, tag and the catalogue's values.

import { button, checkbox, el, fill } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { go } from "../core/router.js";
import { fieldLabel, number } from "../core/words.js";
import { changed } from "./query.js";

const SHOWN = 6;
const wide = matchMedia("(min-width: 801px)");
let openOnPhone = false;

function toggled(query, name, value) {
  if (!Array.isArray(query[name]))
    return changed(query, { [name]: query[name] === value ? null : value });
  const others = query[name].filter((other) => other !== value);
  return changed(query, { [name]: query[name].includes(value) ? others : [...others, value] });
}

function group(query, title, name, counts, prefix = "") {
  const isChosen = ({ value }) => [query[name]].flat().includes(prefix + value);
  const option = (each) =>
    checkbox([el("span", { title: each.value }, each.value), el("small", number(each.count))], {
      id: `facet-${name}-${prefix}${each.value}`,
      checked: isChosen(each),
      onchange: () => go(toggled(query, name, prefix + each.value)),
    });
  const first = counts.filter((each, index) => index < SHOWN || isChosen(each));
  const showAll = () => fill(options, counts.map(option));
  const more = first.length < counts.length && button("Show more", showAll, { class: "link" });
  const options = el("div", first.map(option), more);
  return counts.length && el("fieldset", el("legend", title), options);
}

export function facetPanel(query, { collections, tags, fields }) {
  const groups = [
    (collections.length > 1 || query.collection) &&
      group(query, "Collection", "collection", collections),
    group(query, "Tags", "tag", tags),
    ...Object.entries(fields)
      // A column that the tags were made from would only say the same again.
      .filter(([, counts]) => JSON.stringify(counts) !== JSON.stringify(tags))
      .map(([name, counts]) => group(query, fieldLabel(name), "filter", counts, `${name}=`)),
  ].filter(Boolean);
  const ontoggle = ({ target }) => wide.matches || (openOnPhone = target.open);
  const open = wide.matches || openOnPhone;
  return (
    groups.length && el("details.facets", { open, ontoggle }, el("summary", "Filters"), groups)
  );
}

const CHIPS = {
  text: (value) => `In pictures: ${value}`,
  q: (value) => `In the catalogue: ${value}`,
  collection: (value) => `Collection: ${value}`,
  record: (value) => `Record: ${value}`,
  tag: (value) => `Tag: ${value}`,
  filter: (value) => value.replace(/^([^=]*)=/, (_, name) => `${fieldLabel(name)}: `),
  kind: (value) => (value === "region" ? "Regions only" : "Whole images only"),
};

/** What narrows the search, each a link that takes it away. */
export function filterChips(query) {
  return Object.entries(CHIPS).flatMap(([name, label]) =>
    [query[name] || []].flat().map((value) => {
      const link = { href: toggled(query, name, value), "aria-label": `Remove ${label(value)}` };
      return el("a.chip", link, el("span", label(value)), icon("close"));
    }),
  );
}
