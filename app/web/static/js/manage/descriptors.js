import { progressBar } from "../add/jobs.js";
import { get, put, remove } from "../core/api.js";
import { button, el, fill, section } from "../core/dom.js";
import { confirmLoss } from "../core/notices.js";
import { loadSession, may } from "../core/session.js";
import { checkStatus, watchStatus } from "../core/status.js";
import { count } from "../core/words.js";

const LEAD =
  "Ways of comparing pictures. A new one is filled in in the background, and the best one then serves by default.";
/** In this order. The others are for studying the methods, and are folded away until added. */
const EVERYDAY = ["mgd", "siglip2", "keypoints", "dinov2"];

export async function descriptorsSection(signal) {
  const [everyday, research] = [el("ul.lines"), el("ul.lines")];
  async function load() {
    const [{ items }, jobs] = await Promise.all([
      get("/descriptors", {}, signal),
      get("/jobs", { kind: "descriptor" }, signal),
    ]);
    const draw = (each) =>
      row(
        each,
        jobs.items.find(({ parameters }) => parameters.name === each.name),
      );
    const first = EVERYDAY.flatMap((name) => items.filter((each) => each.name === name));
    const others = items.filter((each) => !first.includes(each));
    fill(everyday, [...first, ...others.filter(({ added }) => added)].map(draw));
    fill(research, others.filter(({ added }) => !added).map(draw));
  }
  await load();
  watchStatus(load, signal);
  const folded = el("details", el("summary", "Methods from the papers"), research);
  return section("Descriptors", el("p.muted", LEAD), everyday, folded);
}

function row({ name, gives, costs, added, default: serves, pending, ready, failed }, job) {
  const path = `/descriptors/${name}`;
  const preparing = job && !job.finished_at;
  async function discard() {
    const text = "Its values for every image are deleted. Adding it again computes them anew.";
    if (await confirmLoss(`Remove ${name}?`, text, "Remove"))
      await remove(path).then(checkStatus).then(loadSession);
  }
  const [label, act] = added ? ["Remove", discard] : ["Add", () => put(path).then(checkStatus)];
  const about = el(
    "span",
    el("strong", name),
    added && el("span.badge", serves ? "Default" : "Added"),
    el("span.gives", gives),
    el("small", costs, failed && ` It failed on ${count(failed, "picture")}.`),
    preparing && progressBar(job.activity || "Waiting", job.done, job.total),
    pending && progressBar("Filling in", ready, ready + pending),
    !added && job?.error && el("small.failure", job.error),
  );
  const changeable = may("admin") && name !== "mgd" && !preparing;
  return el(
    "li",
    about,
    changeable &&
      button(label, act, { id: `descriptor-${name}`, "aria-label": `${label} ${name}` }),
  );
}
