// Live progress, and whatever failed with its reason.

import { get, post } from "../core/api.js";
import { button, el, fill, section } from "../core/dom.js";
import { address } from "../core/router.js";
import { may } from "../core/session.js";
import { checkStatus, watchStatus } from "../core/status.js";
import { count, number } from "../core/words.js";
import { imageAddress } from "../parts/tiles.js";
import { jobCard, progressBar, reasonRow } from "./jobs.js";
import { forgetFailures, retryFailures, sending } from "./sending.js";

const FAILURES_SHOWN = 200;
const JOBS_SHOWN = 8;

export function activityView(signal) {
  const [uploading, refused, indexing, failed, recent] = Array.from({ length: 5 }, () => el("div"));
  let [refusals, failures, cards] = [0, 0, new Map()];

  function drawSending() {
    const { done, total } = sending;
    fill(uploading, done < total && el("div.card", progressBar("Uploading", done, total)));
    if (refusals !== sending.failures.length)
      fill(refused, (refusals = sending.failures.length) && refusedCard());
  }

  async function drawFailed(total) {
    const { items } = await get("/images", { status: "failed", limit: FAILURES_SHOWN }, signal);
    fill(failed, items.length && failedCard(items, total));
  }

  async function drawJobs() {
    const ofKind = (kind) => get("/jobs", { kind, limit: JOBS_SHOWN }, signal);
    const pages = await Promise.all(["import", "illustrations", "descriptor"].map(ofKind));
    const jobs = pages.flatMap(({ items }) => items).sort((one, other) => other.id - one.id);
    // A card that has not changed is kept, with its open report.
    const keyed = jobs.slice(0, JOBS_SHOWN).map((job) => [JSON.stringify(job), job]);
    if (keyed.every(([key]) => cards.has(key))) return;
    cards = new Map(keyed.map(([key, job]) => [key, cards.get(key) ?? jobCard(job)]));
    fill(recent, section("Recent work", el("ul.stack", [...cards.values()])));
  }

  sending.addEventListener("change", drawSending, { signal });
  drawSending();
  watchStatus((status) => {
    fill(indexing, indexingCard(status));
    if (failures !== status.images.failed) drawFailed((failures = status.images.failed));
    drawJobs();
  }, signal);
  return el("div.stack.activity-list", uploading, indexing, refused, failed, recent);
}

function indexingCard({ images: { ready, pending }, pending_encodings: waiting }) {
  if (!ready && !pending) return null;
  const browse = el("a.button.primary", { id: "browse", href: address("") }, "Browse the images");
  return el(
    "div.card",
    el("div.row.spread", el("h2", `${count(ready, "image")} ready to search`), browse),
    pending && progressBar("Indexing", ready, ready + pending),
    !pending && waiting && progressBar(`Filling in descriptors: ${number(waiting)} to go`),
  );
}

function refusedCard() {
  const { failures } = sending;
  const actions = el(
    "div.row",
    button("Retry", retryFailures),
    button("Dismiss", forgetFailures, { class: "quiet" }),
  );
  const rows = failures.slice(0, FAILURES_SHOWN).map(({ name, reason }) => reasonRow(name, reason));
  const title = el("h2", `${count(failures.length, "file")} not added`);
  return el("section.card", el("div.row.spread", title, actions), el("ul.lines", rows));
}

function failedCard(images, total) {
  const retry = (label, path) =>
    may("curator") && button(label, () => post(path).then(checkStatus));
  const row = (image) => {
    const name = el("a", { href: imageAddress(image) }, image.name);
    return reasonRow(name, image.error, retry("Retry", `/images/${image.id}/retry`));
  };
  const title = el("h2", `${count(total, "image")} could not be indexed`);
  const head = el("div.row.spread", title, retry("Retry all", "/images/retry"));
  return el("section.card", head, el("ul.lines", images.map(row)));
}
