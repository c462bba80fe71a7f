// The REST API. Addresses are relative, so the pages also work under a proxy's prefix.

const PREFIX = "api/v1";
const THUMBNAIL_SIZES = [96, 160, 320, 480, 640, 1024];

/** A failure whose message is fit to show. */
export class Problem extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** Arrays repeat their name, and empty values are left out. */
export function parameters(values = {}, into = new URLSearchParams()) {
  for (const [name, value] of Object.entries(values)) {
    for (const each of [value].flat()) {
      if (![undefined, null, false, ""].includes(each)) into.append(name, each);
    }
  }
  return into;
}

export function url(path, query) {
  const text = String(parameters(query));
  return `${PREFIX}${path}${text && "?"}${text}`;
}

/** `form` is sent as multipart, `json` as JSON. */
export async function send(method, path, { query, json, form, signal } = {}) {
  const headers = { "X-Borso-Page": "1", ...(json && { "Content-Type": "application/json" }) };
  const body = form ? parameters(form, new FormData()) : JSON.stringify(json);
  const answer = await fetch(url(path, query), { method, headers, body, signal }).catch(() => {
    signal?.throwIfAborted();
    throw new Problem("Borso cannot be reached. Check the connection, and that it is running.");
  });
  if (answer.ok) return answer;
  if (answer.status === 401 && path !== "/session") dispatchEvent(new Event("signedout"));
  const problem = await answer.json().catch(() => ({}));
  throw new Problem(problem.detail ?? `The server answered ${answer.status}.`, answer.status);
}

export async function call(method, path, options) {
  const answer = await send(method, path, options);
  return answer.status === 204 ? null : answer.json();
}

export const get = (path, query, signal) => call("GET", path, { query, signal });
export const post = (path, json) => call("POST", path, { json });
export const put = (path, json) => call("PUT", path, { json });
export const patch = (path, json) => call("PATCH", path, { json });
export const remove = (path) => call("DELETE", path);

/** One of a few sizes, so that the browser's cache is hit. `side` is in CSS pixels. */
export function thumbnailUrl(id, side, more) {
  const wanted = side * Math.min(devicePixelRatio, 2);
  const size = THUMBNAIL_SIZES.find((each) => each >= wanted) ?? THUMBNAIL_SIZES.at(-1);
  return url(`/images/${id}/thumbnail`, { size, ...more });
}

/** Runs `work` on each item, a few at a time, and stops at the first failure. */
export async function forEach(items, work) {
  const remaining = (function* () {
    yield* items;
  })();
  const lane = async () => {
    for (const item of remaining) await work(item);
  };
  await Promise.all([lane(), lane(), lane()]);
}
