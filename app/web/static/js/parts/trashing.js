import { forEach, post, remove } from "../core/api.js";
import { notify } from "../core/notices.js";
import { refresh } from "../core/router.js";
import { count } from "../core/words.js";

const trashed = new Set();

/** For remembered answers, which are not fetched again. Regions go with their page. */
export const lessTrashed = (images) =>
  images.filter(({ id, parent }) => !trashed.has(id) && !trashed.has(parent));

/** For fresh answers: an image can also come back by being uploaded again. */
export function noteAlive(images) {
  for (const { id } of images) trashed.delete(id);
  return images;
}

export async function restore(ids) {
  await forEach(ids, async (id) => {
    await post(`/images/${id}/restore`);
    trashed.delete(id);
  });
}

export async function moveToTrash(ids, noun = "image") {
  await forEach(ids, async (id) => {
    // A region has already gone if its page went first.
    await remove(`/images/${id}`).catch((problem) => {
      if (problem.status !== 404) throw problem;
    });
    trashed.add(id);
  });
  const undo = () => restore(ids).then(refresh);
  notify(`${count(ids.length, noun)} moved to the trash.`, { undo });
}
