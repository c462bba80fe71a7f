// Recording curators' decisions, each of which can be undone.

import { get, post } from "../core/api.js";
import { checkbox, el, field } from "../core/dom.js";
import { ask, notify } from "../core/notices.js";
import { checkQuietly } from "../core/status.js";
import { count } from "../core/words.js";

/** `present` is true, false, or null to withdraw. Resolves to `{ change, changed }`. */
export function decide(ids, concept, present, wholeRecord = false) {
  const decisions = ids.map((image) => ({ image, concept, present }));
  return post(`/tags?whole_record=${wholeRecord}`, { decisions }).then(spreadTheWord);
}

export const undo = ({ change }) => post(`/tags/changes/${change}/undo`).then(spreadTheWord);

function spreadTheWord(outcome) {
  dispatchEvent(new Event("tagged"));
  checkQuietly();
  return outcome;
}

/** Says what was done, with an Undo button that ends by calling `redraw`. */
export function announce(text, outcome, redraw) {
  notify(text, { undo: outcome.change && (() => undo(outcome).then(redraw)) });
}

/** A field for a concept's name that offers the known ones. */
export function conceptInput(id, attributes) {
  const known = el("datalist", { id: `${id}-known` });
  const offer = async () => {
    const { items } = await get("/concepts");
    known.replaceChildren(...items.map(({ name }) => el("option", { value: name })));
  };
  const own = { id, name: "concept", list: known.id, required: true, autocomplete: "off" };
  const input = el("input", { ...own, ...attributes });
  input.addEventListener("focus", offer, { once: true });
  return [input, known];
}

export async function askForTag(images) {
  const answer = (label, value, style) => el(`button${style}`, { name: "answer", value }, label);
  const values = await ask(
    `Tag ${count(images.length, "image")}`,
    [
      field("Concept", conceptInput("concept"), "A new name makes a new concept."),
      images.some(({ record }) => record) &&
        checkbox("Also the other views of their records", { name: "views" }),
    ],
    answer("Tag", "true", ".primary"),
    answer("Mark as not this", "false", ""),
    answer("Remove tag", "null", ""),
  );
  if (!values) return;
  const ids = images.map(({ id }) => id);
  const present = JSON.parse(values.answer);
  const outcome = await decide(ids, values.concept, present, Boolean(values.views));
  const done = { true: "tagged", false: "marked as not", null: "no longer tagged" }[present];
  announce(`${count(outcome.changed, "image")} ${done} “${values.concept}”.`, outcome);
}
