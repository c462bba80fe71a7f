// Who is signed in, and what they may do.

import { get, post, remove } from "./api.js";

const ROLES = ["visitor", "viewer", "curator", "admin"];

/** The answer of GET /session. It has no role while nobody may enter. */
export const session = {};

export const may = (role) => ROLES.indexOf(session.role) >= ROLES.indexOf(role);

export async function loadSession() {
  const { locked } = await (await fetch("entrance")).json();
  try {
    Object.assign(session, locked ? { role: null } : await get("/session"));
  } catch (problem) {
    if (problem.status !== 401) throw problem;
    session.role = null;
  }
}

export async function signIn(key) {
  Object.assign(session, await post("/session", { key }));
}

export async function signOut() {
  await remove("/session");
  // Loading afresh forgets all that was seen with the key.
  location.replace(location.pathname);
}
