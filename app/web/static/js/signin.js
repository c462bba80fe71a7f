import { el, field, fill, form } from "./core/dom.js";
import { here } from "./core/router.js";
import { signIn } from "./core/session.js";

export default function signInPage() {
  const failure = el("p.failure", { role: "alert" });
  const key = el("input", {
    name: "key",
    type: "password",
    required: true,
    autocomplete: "current-password",
    "data-focus": true,
  });
  async function submit(values) {
    try {
      await signIn(values.key);
    } catch (problem) {
      return fill(failure, problem.message);
    }
    // A shared link still leads where it pointed.
    if (here().page === "signin") history.replaceState(null, "", location.pathname);
    location.reload();
  }
  return form(
    { class: "card signin" },
    submit,
    el("h1", "Sign in"),
    el("p.lead", "Search an archive by its pictures, and teach it your own concepts."),
    field("Your key", key),
    failure,
    el("button.primary", "Sign in"),
    el(
      "small",
      "An admin can make you a key. If you are the admin, follow the link that ",
      el("code", "borso serve"),
      " prints.",
    ),
  );
}
