import { button, el, fill } from "./core/dom.js";
import { iconButton } from "./core/icons.js";
import { address, here } from "./core/router.js";
import { may, session, signOut } from "./core/session.js";
import { watchStatus } from "./core/status.js";
import { capitalised, count, number } from "./core/words.js";

const LINKS = [
  ["Search", "visitor", "", "image"],
  ["Map", "visitor", "map"],
  ["Concepts", "viewer", "concepts", "review"],
  ["Duplicates", "viewer", "duplicates"],
  ["Add", "curator", "add"],
  ["Manage", "viewer", "manage", "trash"],
];
const root = document.documentElement;
const activity = el("a.activity", { href: address("add"), hidden: true });

if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (theme === system) {
    delete root.dataset.theme;
    delete localStorage.theme;
  } else {
    root.dataset.theme = localStorage.theme = theme;
  }
  dispatchEvent(new Event("themechange"));
}

watchStatus(({ idle, images, jobs, pending_encodings: waiting }) => {
  const job = jobs.find(({ kind, state }) => state === "running" && kind !== "index");
  activity.hidden = idle && !images.failed;
  activity.classList.toggle("working", !idle);
  if (idle) fill(activity, `${number(images.failed)} failed`);
  else if (waiting) fill(activity, `Indexing ${count(images.pending || waiting, "image")}`);
  else fill(activity, capitalised(job?.activity || "Working"));
});

export function drawHeader() {
  const link = ([label, , ...pages]) => {
    const current = pages.includes(here().page) && "page";
    return el("a", { id: `to-${label}`, href: address(pages[0]), "aria-current": current }, label);
  };
  const links = LINKS.filter(([, role]) => may(role)).map(link);
  const title = `Signed in as ${session.name} (${session.role})`;
  fill(
    document.getElementById("header"),
    button("Skip to the content", () => document.getElementById("main").focus(), { class: "skip" }),
    el("a.brand", { href: address("") }, el("img", { src: "static/icon.svg", alt: "" }), "Borso"),
    links.length && el("nav", { "aria-label": "Pages" }, links),
    el(
      "div.row.account",
      may("viewer") && activity,
      iconButton("theme", "Switch between light and dark", switchTheme),
      may("viewer") && button("Sign out", signOut, { class: "quiet", title }),
      session.role === "visitor" && el("a.button.quiet", { href: address("signin") }, "Sign in"),
    ),
  );
}
