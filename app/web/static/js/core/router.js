// The address after # names a page and holds its whole state, so Back works and it can be shared.

import { parameters } from "./api.js";
import { button, el, emptyState, fill } from "./dom.js";

const VISITS_REMEMBERED = 20;
const main = document.getElementById("main");
const visits = new Map();
let choosePage, leaving, shown;

export function address(page, values) {
  const text = String(parameters(values));
  return `#/${page}${text && "?"}${text}`;
}

export function here() {
  const [, page = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { page, params: new URLSearchParams(query) };
}

export const go = (target) => (target === location.hash ? refresh() : location.assign(target));

/** Draws the page again from fresh answers, where it is scrolled to. */
export function refresh() {
  if (shown) shown.memory = {};
  return render();
}

/** Draws the page again from what it remembers, so that a long list keeps its place. */
export const redraw = () => render();

/**
 * `choose(page)` gives a function of `{ params, signal, memory }` that resolves to the page's
 * element. `signal` aborts on leaving; `memory` is handed back on returning by Back or Forward.
 */
export function startRouter(choose) {
  choosePage = choose;
  history.scrollRestoration = "manual";
  addEventListener("hashchange", render);
  return render();
}

function currentVisit() {
  if (!history.state) history.replaceState(Math.random(), "");
  if (!visits.has(history.state)) visits.set(history.state, { memory: {}, scroll: 0 });
  if (visits.size > VISITS_REMEMBERED) visits.delete(visits.keys().next().value);
  return visits.get(history.state) ?? currentVisit();
}

async function render() {
  if (shown) shown.scroll = scrollY;
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const { page, params } = here();
  const visit = currentVisit();
  dispatchEvent(new Event("navigated"));
  main.ariaBusy = "true";
  let content;
  try {
    const build = await choosePage(page);
    content = await build({ params, signal, memory: visit.memory });
  } catch (problem) {
    content = failure(problem);
    if (problem.status === undefined && !signal.aborted) reportError(problem);
  }
  if (signal.aborted || !content) return;
  const arrived = shown && shown.page !== page;
  shown = Object.assign(visit, { page });
  fill(main, content);
  main.ariaBusy = null;
  document.title = `${main.querySelector("h1").textContent} · Borso`;
  scrollTo(0, visit.scroll);
  const first = main.querySelector("[data-focus]") ?? (arrived && main);
  if (first) first.focus({ preventScroll: true });
}

function failure(problem) {
  const title = problem.status === 404 ? "Not found" : "This page could not be shown";
  const home = el("a.button", { href: address("") }, "Go to search");
  const state = emptyState(title, problem.message, button("Try again", refresh), home);
  return el("div.page", el("h1.unseen", title), state);
}
