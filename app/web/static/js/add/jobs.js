// Imports and other work that someone asked for, each with its outcome and report.

import { get, post } from "../core/api.js";
import { button, el, fill } from "../core/dom.js";
import { may } from "../core/session.js";
import { checkStatus } from "../core/status.js";
import { capitalised, moment, number } from "../core/words.js";

const COUNTS = {
  added: "added",
  replaced: "replaced",
  updated: "updated",
  moved: "moved",
  restored: "restored",
  unchanged: "unchanged",
  pruned: "moved to the trash",
  skipped: "skipped",
  conflicts: "left as a curator set them",
  unpaired_rows: "rows without an image",
  unpaired_files: "images without a row",
};

export function progressBar(label, done, total) {
  const amount = total ? `${number(done)} of ${number(total)}` : "";
  const bar = el("progress", total ? { value: done, max: total } : {});
  return el("label.progress", el("span.row.spread", el("span", label), el("small", amount)), bar);
}

/** Rows of what went wrong: each a subject and its reason. */
export const reasonRow = (subject, reason, ...more) =>
  el("li", el("span", el("strong", subject), el("small", reason)), more);

function titleOf({ kind, parameters }) {
  if (kind === "descriptor") return `Adding ${parameters.name}`;
  if (kind !== "import") return "Finding illustrations";
  return parameters.source.replace(/^upload:.*\//, "");
}

function outcomeOf({ state, result, error }) {
  if (state === "failed") return el("p.failure", error);
  if (state === "cancelled") return el("p.muted", "Cancelled. What was done stays.");
  const counts = Object.entries(COUNTS).filter(([name]) => result?.[name]);
  const text = counts.map(([name, label]) => `${number(result[name])} ${label}`).join(", ");
  const home = result?.collection ? ` in “${result.collection}”` : "";
  return el("p.muted", `Finished${home}${text && ": "}${text}.`);
}

function report({ id }) {
  const [list, foot] = [el("ul.lines"), el("div", "Loading…")];
  async function load(cursor) {
    const { items, next } = await get(`/jobs/${id}/report`, { cursor });
    list.append(
      ...items.map(({ kind, subject, reason }) =>
        reasonRow(subject, `${capitalised(kind)}: ${reason}`),
      ),
    );
    const empty = !list.children.length && el("small", "Nothing to report.");
    fill(
      foot,
      empty,
      next && button("Show more", () => load(next), { id: `more-${id}`, class: "link" }),
    );
  }
  const details = el("details", el("summary", "Report"), list, foot);
  details.addEventListener("toggle", () => load(), { once: true });
  return details;
}

export function jobCard(job) {
  const steer = (label, action) =>
    may(job.kind === "descriptor" ? "admin" : "curator") &&
    button(label, () => post(`/jobs/${job.id}/${action}`).then(checkStatus), {
      id: `steer-${job.id}`,
    });
  const title = el(
    "div",
    el("h3", titleOf(job)),
    el("small", `${job.author}, ${moment(job.created_at)}`),
  );
  if (!job.finished_at) {
    const bar = progressBar(job.activity || "Waiting", job.done, job.total);
    return el("li.card", el("div.row.spread", title, steer("Cancel", "cancel")), bar);
  }
  const again = (job.state !== "done" || job.result?.skipped) && steer("Retry", "retry");
  return el(
    "li.card",
    el("div.row.spread", title, again),
    outcomeOf(job),
    job.kind !== "descriptor" && report(job),
  );
}
