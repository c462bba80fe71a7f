// The review grid, worked from the keyboard.

import { get } from "../core/api.js";
import { button, el, emptyState, fill, isTyping, pageHead, tabs } from "../core/dom.js";
import { iconButton, iconLink } from "../core/icons.js";
import { address, refresh } from "../core/router.js";
import { watchStatus } from "../core/status.js";
import { count, number, percent } from "../core/words.js";
import { PictureGrid } from "../parts/grid.js";
import { caption, imageAddress, picture } from "../parts/tiles.js";
import { ReviewQueue } from "./queue.js";

const ORDERS = [
  ["likely", "Most likely"],
  ["informative", "Most instructive"],
];
const LEAD = "Press a picture to accept it, and again to reject it.";
const VERDICTS = { true: "Accepted", false: "Rejected" };

export default async function reviewPage({ params, signal, memory }) {
  const concept = await get(`/concepts/${Number(params.get("id"))}`, {}, signal);
  const order = params.get("order") ?? "likely";
  const tab = ([value, label]) => ({
    label,
    href: address("review", { id: concept.id, order: value }),
    current: value === order,
  });
  const ordering = concept.basis && tabs("Order", ORDERS.map(tab));
  const head = pageHead(
    `Is this “${concept.name}”?`,
    concept.description || (concept.basis && LEAD),
    ordering,
  );
  const body = await (concept.basis
    ? workbench(concept, order, signal, memory)
    : untrained(concept, signal));
  return el("div.page.review", head, body);
}

async function untrained({ id, name, needs }, signal) {
  const { items } = await get("/images", { tag: name, limit: 20 }, signal);
  watchStatus(async () => (await get(`/concepts/${id}`, {}, signal)).basis && refresh(), signal);
  const href = address("", { like: items.map((image) => image.id) });
  const more = el("a.button.primary", { href }, "Look for examples");
  return emptyState("No suggestions yet", needs ?? "Borso is learning this concept.", more);
}

async function workbench(concept, order, signal, memory) {
  const [holder, tally] = [el("div"), el("p.muted", { role: "status" })];
  // Back from an image's page, the tally stands and the answers can still be undone.
  const queue = (memory.queue ??= new ReviewQueue(concept, order));
  let grid, drawn;

  function mark(tile, { id }) {
    const verdict = VERDICTS[queue.answers.get(id)] ?? "";
    tile.querySelector(".verdict").textContent = tile.querySelector(".verdict").dataset.is =
      verdict;
  }

  function tile(image, side) {
    const cycle = () => void queue.answer([image], !queue.answers.get(image.id));
    const note = caption(image, `${percent(image.probability)} likely`);
    const content = el(
      "button.candidate",
      { onclick: cycle },
      picture(image, side),
      note,
      el("span.verdict"),
    );
    mark(content, image);
    const tools = el(
      "div.tools",
      iconButton("check", "Accept", () => queue.answer([image], true)),
      iconButton("close", "Reject", () => queue.answer([image], false)),
      iconLink("open", "Open", imageAddress(image)),
    );
    return [content, tools];
  }

  function draw(index) {
    const { items } = queue.batch;
    if (drawn !== queue.batch) {
      drawn = queue.batch;
      grid = new PictureGrid(items, { label: "Suggestions", tile, rowHeight: 190 });
      fill(holder, items.length ? grid : finishedState(concept));
    }
    grid.eachTile(mark);
    if (index !== undefined) grid.focusTile(index);
    const yes = [...queue.answers.values()].filter(Boolean).length;
    const no = queue.answers.size - yes;
    fill(tally, `${number(yes)} accepted, ${number(no)} rejected. ${outlook(queue)}`);
    controls.z.ariaDisabled = String(!queue.canUndo);
  }

  function answerCurrent(present) {
    const image = grid.images[grid.current];
    if (!image) return;
    queue.answer([image], present);
    grid.focusTile(grid.current + 1);
  }

  async function answerRest(present) {
    const rest = queue.unanswered;
    if (rest.length) await queue.answer(rest, present);
    await queue.load();
  }

  const control = (key, label, act, style) => {
    const shortcut = key < "a" ? `Shift+${key}` : key.toUpperCase();
    const hint = el("kbd", { "aria-hidden": "true" }, shortcut.replace("Shift+", "⇧"));
    return [key, button([label, hint], act, { class: style, "aria-keyshortcuts": shortcut })];
  };
  const controls = Object.fromEntries([
    control("a", "Accept", () => answerCurrent(true), "by-keys"),
    control("r", "Reject", () => answerCurrent(false), "by-keys"),
    control("A", "Accept the rest", () => answerRest(true), "primary"),
    control("R", "Reject the rest", () => answerRest(false)),
    control("n", "Next batch", () => queue.load(queue.unanswered.length ? queue.batch.next : null)),
    control("z", "Undo", () => void queue.undo()),
  ]);
  function onKey(event) {
    // By the Shift key itself, so that Caps Lock does not answer for a whole batch.
    const key = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
    if (isTyping(event) || event.repeat) return;
    if (key === "a" || key === "r") answerCurrent(key === "a");
    else if (key === "z") queue.undo();
    else controls[key]?.click();
  }
  await queue.open(draw);
  addEventListener("keydown", onKey, { signal });
  requestAnimationFrame(() => grid.focusTile(0));
  return [el("div.review-bar", el("div.row", Object.values(controls)), tally), holder];
}

/** The model counts only the kinds of match that it has been shown, so its figure is no target. */
function outlook({ batch, answers, unanswered }) {
  if (!unanswered.length) return batch.items.length ? "Go on to the next batch." : "";
  const answered = batch.items.filter(({ id }) => answers.has(id));
  const expected = answered.reduce((left, { probability }) => left - probability, batch.remaining);
  const among = count(batch.undecided - answered.length, "image");
  if (expected < 1) return `Borso expects none among ${among}, but there may be some.`;
  return `Borso expects ${number(Math.round(expected))} among ${among}; there may be many more.`;
}

function finishedState({ name }) {
  const tagged = el("a.button", { href: address("", { tag: name }) }, "See the tagged images");
  return emptyState(
    "Nothing left to review",
    "Every image has an answer for this concept.",
    tagged,
  );
}
