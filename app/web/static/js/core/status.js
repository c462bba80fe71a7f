// Follows the archive's background work: often while there is some, seldom when it is idle.

import { get } from "./api.js";
import { pause } from "./dom.js";

const BUSY_MS = 1000;
const IDLE_MS = 10_000;
const watchers = new Set();
let latest, timer;

/** Calls `watcher` with each answer of GET /status until `signal` aborts. */
export function watchStatus(watcher, signal) {
  if (signal?.aborted) return;
  watchers.add(watcher);
  signal?.addEventListener("abort", () => watchers.delete(watcher));
  if (latest) watcher(latest);
}

/** Call it after starting work, so that the work shows at once. */
export async function checkStatus() {
  try {
    latest = await get("/status");
    for (const watcher of watchers) watcher(latest);
    return latest;
  } finally {
    clearTimeout(timer);
    timer = setTimeout(checkQuietly, latest?.idle === false ? BUSY_MS : IDLE_MS);
  }
}

/** A server that is away is reported when someone asks it for something, not by a timer. */
export function checkQuietly() {
  if (document.hidden) document.addEventListener("visibilitychange", checkQuietly, { once: true });
  else checkStatus().catch(() => {});
}

/** Resolves to the job once it has ended. */
export async function finished(job) {
  checkQuietly();
  while (!job.finished_at) {
    await pause(BUSY_MS / 2);
    job = await get(`/jobs/${job.id}`);
  }
  return job;
}
