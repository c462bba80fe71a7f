// Short messages at the foot of the window, and questions that need an answer.

import { button, el, form } from "./dom.js";
import { iconButton } from "./icons.js";

const SECONDS_SHOWN = 8;
const notices = document.getElementById("notices");

/** A failure, or a notice that can be undone, stays until the next notice or page. */
export function notify(text, { undo, failed } = {}) {
  const dismiss = () => notice.remove();
  const undoing = () => undo().then(dismiss);
  const notice = el(
    failed ? "div.notice.failed" : "div.notice",
    el("span", text),
    undo && button("Undo", undoing),
    iconButton("close", "Dismiss", dismiss),
  );
  notices.replaceChildren(notice);
  setTimeout(() => {
    if (undo || failed) addEventListener("navigated", dismiss, { once: true });
    else dismiss();
  }, SECONDS_SHOWN * 1000);
}

/** A dialog. Resolves to its fields' values, or to null if it is cancelled. */
export function ask(title, content, ...answers) {
  return new Promise((resolve) => {
    let values = null;
    const submit = (given) => {
      values = given;
      dialog.close();
    };
    const onclose = () => {
      dialog.remove();
      resolve(values);
    };
    const cancel = button("Cancel", () => dialog.close(), { class: "quiet" });
    const body = form({}, submit, el("h2", title), content, el("div.row", answers, cancel));
    const dialog = el("dialog", { "aria-label": title, onclose }, body);
    document.body.append(dialog);
    dialog.showModal();
  });
}

export function confirmLoss(title, text, verb) {
  return ask(title, el("p", text), el("button.danger", verb));
}
