// The line in which words are typed or a picture is chosen.

import { el, form, select } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { go } from "../core/router.js";
import { session } from "../core/session.js";
import { chooser } from "../parts/files.js";
import { changed } from "./query.js";
import { searchWith } from "./uploads.js";

const HINTS = {
  text: "Describe it: a ship in a storm",
  q: "Title, artist, any word in the catalogue",
};
const WHERE = [
  ["text", "In pictures"],
  ["q", "In the catalogue"],
];

export function searchBar(query) {
  const initial = session.text_search && (query.text || !query.q) ? "text" : "q";
  const words = el("input", {
    id: "words",
    name: "words",
    type: "search",
    dir: "auto",
    maxlength: 1000,
    value: query[initial],
    placeholder: HINTS[initial],
    "aria-label": "Words to search for",
  });
  const onchange = ({ target }) => (words.placeholder = HINTS[target.value]);
  const where = { id: "where", name: "where", "aria-label": "Where to look", onchange };
  function submit({ words: typed, where: chosen = "q" }) {
    // The same words looked for elsewhere replace the search; other words add to it.
    const moved = typed === query[initial] && { [initial]: null };
    go(changed(query, { ...moved, [chosen]: typed.trim() }));
  }
  return form(
    { class: "search-bar", role: "search" },
    submit,
    el(
      "div.words",
      words,
      session.text_search && select(where, WHERE, initial),
      el("button.icon", { id: "find", "aria-label": "Search" }, icon("search")),
    ),
    chooser([icon("picture"), "Search by picture"], {}, ([file]) => searchWith(file), {
      title: "Choose a file, or drop or paste a picture anywhere",
    }),
  );
}
