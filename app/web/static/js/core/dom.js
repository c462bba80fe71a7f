// Builds elements. Strings always become text nodes, so users' text is never read as markup.

/** `el("a.card", { href, onclick }, child, ...)`. Null and false attributes and children are left out. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...rest);
}

/** Replaces the children. If one had the focus, it goes to the new one with the same id. */
export function fill(element, ...children) {
  const focused = element.isConnected && element.querySelector(":focus");
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (focused && document.activeElement !== focused) {
    const heir = focused.isConnected ? focused : document.getElementById(focused.id);
    if (!heir) element.tabIndex = -1;
    (heir ?? element).focus({ preventScroll: true });
  }
  return element;
}

/** A handler that ignores repeats while it waits. Unlike `disabled`, this keeps the focus. */
function oneAtATime(act) {
  return async (event) => {
    event.preventDefault();
    const control = event.currentTarget;
    if (control.classList.contains("waiting")) return;
    control.classList.add("waiting");
    try {
      await act(event);
    } finally {
      control.classList.remove("waiting");
    }
  };
}

export function button(label, act, attributes = {}) {
  return el("button", { type: "button", ...attributes, onclick: oneAtATime(act) }, label);
}

/** `submit` receives the named fields' values. */
export function form(attributes, submit, ...children) {
  const onsubmit = oneAtATime((event) =>
    submit(Object.fromEntries(new FormData(event.target, event.submitter))),
  );
  return el("form", { ...attributes, onsubmit }, ...children);
}

export function field(label, control, hint) {
  return el("label.field", el("span", label), control, hint && el("small", hint));
}

export function checkbox(label, attributes) {
  return el("label.check", el("input", { type: "checkbox", ...attributes }), label);
}

/** `options` are pairs of value and label. */
export function select(attributes, options, chosen) {
  const option = ([value, label]) => el("option", { value, selected: value === chosen }, label);
  return el("select", attributes, options.map(option));
}

/** Links that act as tabs: `{ label, href, current }`. */
export function tabs(name, links) {
  const tab = ({ label, href, current }) =>
    el("a", { id: `tab-${label}`, href, "aria-current": current && "true" }, label);
  return el("nav.tabs", { "aria-label": name }, links.map(tab));
}

export function section(title, ...children) {
  return el("section", el("h2", title), ...children);
}

export function pageHead(title, lead, ...actions) {
  const text = el("div", el("h1", { dir: "auto" }, title), lead && el("p.lead", lead));
  return el("div.page-head", text, el("div.row", actions));
}

export function emptyState(title, text, ...actions) {
  return el("div.empty", el("h2", title), el("p", text), el("div.row", actions));
}

/** Text that is a web address becomes a link; no other scheme does. */
export function linked(text, label = text) {
  if (!/^https?:\/\/\S+$/i.test(text)) return text;
  return el("a", { href: text, target: "_blank", rel: "noreferrer" }, label);
}

/** Whether a key press belongs to a field, a dialog or the browser, and not to a shortcut. */
export function isTyping(event) {
  const typed = "input:not([type=checkbox]), textarea, select, dialog";
  return event.ctrlKey || event.metaKey || event.altKey || Boolean(event.target.closest(typed));
}

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
