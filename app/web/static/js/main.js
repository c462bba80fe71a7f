import { Problem } from "./core/api.js";
import { notify } from "./core/notices.js";
import { startRouter } from "./core/router.js";
import { loadSession, may, session, signIn } from "./core/session.js";
import { checkQuietly, watchStatus } from "./core/status.js";
import { drawHeader } from "./header.js";
import { acceptDroppedPictures } from "./search/uploads.js";

/** Each page's module, and the least role that may open it. */
const PAGES = new Map([
  ["", ["./search/page.js", "visitor"]],
  ["image", ["./image/page.js", "visitor"]],
  ["map", ["./map/page.js", "visitor"]],
  ["concepts", ["./concepts/page.js", "viewer"]],
  ["review", ["./concepts/review.js", "curator"]],
  ["duplicates", ["./duplicates.js", "viewer"]],
  ["add", ["./add/page.js", "viewer"]],
  ["manage", ["./manage/page.js", "viewer"]],
  ["trash", ["./manage/trash.js", "curator"]],
  ["signin", ["./signin.js", null]],
]);

async function choosePage(page) {
  if (!PAGES.has(page)) throw new Problem("There is no such page.", 404);
  const [module, role] = PAGES.get(page);
  if (may("viewer") && !may(role)) throw new Problem(`This page needs a ${role}'s key.`, 403);
  return (await import(may(role) ? module : "./signin.js")).default;
}

const ticket = () => location.hash.match(/^#signin=(.+)/)?.[1];

async function enter() {
  const key = ticket();
  if (key) {
    history.replaceState(null, "", location.pathname);
    await signIn(key).catch(() => {});
  }
  if (!session.role) await loadSession();
  if (key && !may("viewer")) {
    notify("That link has been used or has expired. Sign in with a key.", { failed: true });
  }
}

// Whatever a handler does not deal with itself is shown here.
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (reason.name !== "AbortError") notify(reason.message, { failed: true });
  if (reason.name === "AbortError" || reason instanceof Problem) event.preventDefault();
});
addEventListener("hashchange", () => ticket() && location.reload());
addEventListener("signedout", () => location.reload());
addEventListener("navigated", drawHeader);

await enter().catch(({ message }) => notify(message, { failed: true }));
if (may("visitor")) acceptDroppedPictures();
if (may("viewer")) {
  // A descriptor that has just been filled in brings new ways to search.
  let wasIdle = true;
  watchStatus(({ idle }) => {
    if (idle && !wasIdle) loadSession();
    wasIdle = idle;
  });
  checkQuietly();
}
startRouter(choosePage);
