// An image's catalogue fields, and a curator's changes to them.

import { patch } from "../core/api.js";
import { button, el, field, fill, form, linked } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { refresh } from "../core/router.js";
import { may } from "../core/session.js";
import { fieldLabel, moment, valueText } from "../core/words.js";

export function metadataSection(image) {
  const body = el("section");
  const save = (changes) => patch(`/images/${image.id}`, changes).then(refresh);

  function show() {
    const edits = new Map(image.edits.map((edit) => [edit.field, edit]));
    const names = new Set([...Object.keys(image.metadata), ...edits.keys()]);
    const row = (name) => {
      const text = valueText(image.metadata[name]);
      const value = el(
        "dd",
        { dir: "auto" },
        linked(text),
        edits.has(name) && signature(edits.get(name), text),
      );
      return (text || edits.has(name)) && [el("dt", fieldLabel(name)), value];
    };
    const editing = may("curator") && button("Edit", edit, { id: "edit", class: "link" });
    const fields = names.size
      ? el("dl", [...names].map(row))
      : el("p.muted", "No description yet.");
    return fill(body, el("div.row.spread", el("h2", "Catalogue"), editing), fields);
  }

  function signature({ field: name, author, edited_at }, text) {
    const said = el(
      "span",
      { title: moment(edited_at) },
      `${text ? "Edited" : "Removed"} by ${author}. `,
    );
    const revert = button("Revert", () => save({ revert: [name] }), { class: "link" });
    return el("small", said, may("curator") && revert);
  }

  function edit() {
    const inputs = Object.entries(image.metadata).map(([name, value]) => {
      const input = el("textarea", { rows: 1, dir: "auto" }, valueText(value));
      return { name, value, input, initial: input.value };
    });
    const erase = (input) => iconButton("close", "Empty this field", () => (input.value = ""));
    const row = ({ name, input }) => el("div.edited", field(fieldLabel(name), input), erase(input));
    function submit({ name, value }) {
      // Only what was changed is sent, so that the rest still follows the source.
      const changes = inputs
        .filter(({ input, initial }) => input.value !== initial)
        .map((each) => [each.name, parsed(each.input.value.trim(), each.value)]);
      if (value.trim()) changes.push([name.trim(), value.trim()]);
      return save({ metadata: Object.fromEntries(changes) });
    }
    const added = [
      field("New field", el("input", { name: "name" })),
      field("Its value", el("input", { name: "value" })),
    ];
    const cancel = button("Cancel", show, { id: "edit", class: "quiet" });
    const answers = el("div.row", el("button.primary", "Save"), cancel);
    fill(
      body,
      el("h2", "Catalogue"),
      form({ class: "stack" }, submit, inputs.map(row), el("div.pair", added), answers),
    );
    body.querySelector("textarea, input").focus();
  }

  return (may("curator") || Object.keys(image.metadata).length) && show();
}

/** A list stays a list and a number a number. Nothing removes the field. */
function parsed(text, before) {
  if (!text) return null;
  if (Array.isArray(before))
    return text
      .split(";")
      .map((part) => part.trim())
      .filter(Boolean);
  return typeof before === "number" && String(Number(text)) === text ? Number(text) : text;
}
