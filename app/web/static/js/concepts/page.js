// The concepts, with their counts and measured quality.

import { get, patch, post, remove } from "../core/api.js";
import { button, el, emptyState, field, fill, pageHead, select } from "../core/dom.js";
import { ask, notify } from "../core/notices.js";
import { address, refresh } from "../core/router.js";
import { may, session } from "../core/session.js";
import { finished, watchStatus } from "../core/status.js";
import { count, number, percent } from "../core/words.js";
import { announce } from "../parts/tagging.js";
import { strip } from "../parts/tiles.js";

const LEAD =
  "Tag a few examples, and Borso suggests more. A suggestion becomes a tag only when a curator accepts it.";
const PRECISION = "Of the suggestions, the share that was right, on examples kept out of training";
const RECALL = "Of the true examples kept out of training, the share that was suggested";
const FEW_TAGS = 20;

export default async function conceptsPage({ signal }) {
  const list = el("div");
  const examples = new Map();
  // An archive may have hundreds of concepts, so only those in view fetch their pictures.
  const nearing = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearing.unobserve(target);
      const asked = { tag: target.dataset.concept, limit: 4 };
      get("/images", asked, signal).then(({ items }) => fill(target, items.length && strip(items)));
    }
  });
  function examplesOf({ name }) {
    if (!examples.has(name)) {
      examples.set(name, el("div.examples", { "data-concept": name }));
      nearing.observe(examples.get(name));
    }
    return examples.get(name);
  }
  async function load() {
    const { items } = await get("/concepts", {}, signal);
    const cards = items.map((concept) => card(concept, items, examplesOf(concept)));
    fill(list, items.length ? el("ul.concepts", cards) : noConcepts());
  }
  async function train() {
    const job = await finished(await post("/concepts/train"));
    const trained = job.result ? job.result.trained.length + job.result.by_name.length : 0;
    notify(job.error ?? `${count(trained, "concept")} trained.`, { failed: Boolean(job.error) });
    await load();
  }
  await load();
  let wasTraining = false;
  watchStatus(({ jobs }) => {
    const training = jobs.some(({ kind }) => kind === "train");
    if (wasTraining && !training) load();
    wasTraining = training;
  }, signal);
  const actions = may("curator") && [button("Train now", train), button("New concept", create)];
  return el("div.page.narrow", pageHead("Concepts", LEAD, actions), list);
}

function noConcepts() {
  const text =
    "Select a few images that show the same thing, and tag them. Their concept appears here.";
  return emptyState(
    "No concepts yet",
    text,
    el("a.button.primary", { href: address("") }, "Choose images"),
  );
}

function card(concept, all, examples) {
  const { id, name, description, yes, no, basis, needs } = concept;
  const review = {
    id: `review-${id}`,
    href: address("review", { id }),
    "aria-label": `Review: ${name}`,
  };
  const editing = { id: `edit-${id}`, class: "quiet", "aria-label": `Edit ${name}` };
  return el(
    "li.card",
    el(
      "div",
      el("h2", { dir: "auto" }, name),
      el(
        "p.muted",
        el("a", { href: address("", { tag: name }) }, `${number(yes)} tagged`),
        ` · ${number(no)} rejected`,
      ),
      description && el("p", description),
    ),
    examples,
    el("div", quality(concept), needs && el("small", needs)),
    el(
      "div.row",
      may("curator") && el(basis ? "a.button.primary" : "a.button", review, "Review"),
      may("curator") && button("Edit…", () => edit(concept, all), editing),
    ),
  );
}

function quality({ quality: measured, basis, yes }) {
  if (basis === "name") return el("small", "Suggested from its name alone. ");
  if (!measured) return basis && el("small", "Too few examples to measure its quality. ");
  const gauge = (label, value, title, least) =>
    value !== null &&
    el(
      "label.gauge",
      { title },
      el("span", label),
      el("meter", { value }),
      el("span", `${least ? "≥" : ""}${percent(value)}`),
    );
  return [
    gauge("Precision", measured.precision, PRECISION, measured.lower_bound),
    gauge("Recall", measured.recall, RECALL),
    yes < FEW_TAGS && el("small", `Measured on only ${count(yes, "example")}. `),
  ];
}

function fields({ name, description, authority }) {
  const hint = session.text_search && "Borso can suggest images from the name alone.";
  return [
    field("Name", el("input", { name: "name", value: name, required: true }), hint),
    field("Description", el("textarea", { name: "description" }, description)),
    field(
      "Authority",
      el("input", { name: "authority", value: authority }),
      "Such as its address in Iconclass or the AAT.",
    ),
  ];
}

const described = ({ name, description, authority }) => ({ name, description, authority });

async function create() {
  const values = await ask("New concept", fields({}), el("button.primary", "Create"));
  if (values) await post("/concepts", described(values)).then(refresh);
}

async function edit(concept, all) {
  const others = all.filter(({ id }) => id !== concept.id).map(({ id, name }) => [id, name]);
  const merging =
    others.length &&
    field("Merge into", select({ name: "into" }, [["", "Keep it apart"], ...others]));
  const answers = [
    el("button.primary", "Save"),
    el("button", { name: "deleting", value: "1" }, "Delete"),
  ];
  const values = await ask(`Edit “${concept.name}”`, [fields(concept), merging], answers);
  if (!values) return;
  const path = `/concepts/${concept.id}`;
  if (values.deleting) {
    announce(`“${concept.name}” and its tags are deleted.`, await remove(path), refresh);
  } else if (values.into) {
    const outcome = await post(`${path}/merge`, { into: Number(values.into) });
    announce(
      `“${concept.name}” is merged, with ${count(outcome.conflicts, "conflict")}.`,
      outcome,
      refresh,
    );
  } else {
    await patch(path, described(values));
  }
  await refresh();
}
