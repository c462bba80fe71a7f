import { button, el } from "./dom.js";

const PATHS = {
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  picture: "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5M16 9h.01",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 13l4 4L19 7",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  box: "M7 3v14h14M3 7h14v14",
  open: "M14 4h6v6M20 4l-8 8M18 14v6H4V6h6",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  theme: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18v18M12 8h8M12 12h9M12 16h8",
  upload: "M12 16V4M7 9l5-5 5 5M4 15v5h16v-5",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.ariaHidden = "true";
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}

const named = (label) => ({ class: "icon", title: label, "aria-label": label });

export function iconButton(name, label, act, attributes) {
  return button(icon(name), act, { ...named(label), ...attributes });
}

export function iconLink(name, label, href) {
  return el("a", { ...named(label), href }, icon(name));
}
