// An image's tags, with who set them, and the suggestions that wait for an answer.

import { get } from "../core/api.js";
import { checkbox, el, fill, form } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { address } from "../core/router.js";
import { may } from "../core/session.js";
import { moment, percent } from "../core/words.js";
import { announce, conceptInput, decide } from "../parts/tagging.js";

const LEAST_PROBABILITY = 0.1;
const MOST_SUGGESTIONS = 5;

export function tagsSection(image, signal) {
  const [decided, suggested] = [el("ul.tags"), el("div")];
  const wholeRecord = image.record && checkbox("For all views of the record", {});
  let [tags, predictions] = [image.tags, []];

  async function say(concept, present) {
    const outcome = await decide([image.id], concept, present, wholeRecord?.control.checked);
    const done = { true: "Tagged", false: "Marked as not", null: "Removed" }[present];
    announce(`${done} “${concept}”.`, outcome, reload);
    await reload();
  }

  async function reload() {
    ({ tags } = await get(`/images/${image.id}`));
    draw();
  }

  function tagRow({ concept, present, source, author, decided_at }) {
    const name = present
      ? el("a", { href: address("", { tag: concept }) }, concept)
      : `Not ${concept}`;
    const by =
      author && `${source === "import" ? "imported by " : ""}${author}, ${moment(decided_at)}`;
    const remove =
      may("curator") && iconButton("close", `Remove ${concept}`, () => say(concept, null));
    return el("li", el("span", name, el("small", by)), remove);
  }

  function suggestionRow({ concept, probability, basis }) {
    const likely = `${percent(probability)} likely${basis === "name" ? ", from its name alone" : ""}`;
    return el(
      "li.suggested",
      el("span", concept, el("small", likely)),
      may("curator") && iconButton("check", `Accept ${concept}`, () => say(concept, true)),
      may("curator") && iconButton("close", `Reject ${concept}`, () => say(concept, false)),
    );
  }

  function draw() {
    const open = predictions
      .filter(({ concept }) => !tags.some((tag) => tag.concept === concept))
      .filter(({ probability }) => probability >= LEAST_PROBABILITY)
      .slice(0, MOST_SUGGESTIONS);
    fill(decided, tags.map(tagRow));
    fill(suggested, open.length && [el("h3", "Suggested"), el("ul.tags", open.map(suggestionRow))]);
  }

  async function add({ concept }) {
    await say(concept, true);
    adding.reset();
  }

  if (may("viewer") && image.status === "ready") {
    get(`/images/${image.id}/predictions`, {}, signal).then((answer) => {
      ({ predictions } = answer);
      draw();
    });
  }
  const input = conceptInput("new-tag", { placeholder: "Add a tag", "aria-label": "Add a tag" });
  const adding = form({ class: "inline" }, add, input, el("button", "Add"));
  draw();
  if (!may("viewer") && !tags.length) return null;
  return el(
    "section",
    el("h2", "Tags"),
    decided,
    may("curator") && [adding, wholeRecord],
    suggested,
  );
}
