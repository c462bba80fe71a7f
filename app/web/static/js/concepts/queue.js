// A curator's way through one concept's suggestions: a batch at a time, each step undoable.

import { get } from "../core/api.js";
import { decide, undo } from "../parts/tagging.js";

const BATCH = 20;

export class ReviewQueue {
  /** The API's latest page: `items`, `undecided`, `remaining`, `basis`. */
  batch = { items: [] };
  /** This visit's answers, by image id. */
  answers = new Map();
  #steps = [];
  #saved = Promise.resolve();
  #concept;
  #order;
  #onChange;

  constructor(concept, order) {
    [this.#concept, this.#order] = [concept, order];
  }

  /** `onChange(index)` is called after each change, with the tile to go to if there is one. */
  async open(onChange) {
    await this.#fetch();
    // An answer may have been withdrawn on another page.
    for (const { id } of this.batch.items) this.answers.delete(id);
    this.#onChange = onChange;
    onChange(0);
  }

  get unanswered() {
    return this.batch.items.filter(({ id }) => !this.answers.has(id));
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  /** Without a cursor, so that the newest model chooses, having learnt from the answers so far. */
  async load(cursor) {
    await this.#fetch(cursor);
    this.#onChange(0);
  }

  async #fetch(cursor) {
    await this.#saved;
    const query = { order: this.#order, limit: BATCH, cursor };
    this.batch = await get(`/concepts/${this.#concept.id}/review`, query);
  }

  /** Shown at once and saved in order. An answer that could not be saved is taken back. */
  answer(images, present) {
    const ids = images.map(({ id }) => id);
    const step = { batch: this.batch, before: ids.map((id) => [id, this.answers.get(id)]) };
    this.#steps.push(step);
    for (const id of ids) this.answers.set(id, present);
    this.#onChange();
    return this.#inTurn(async () => {
      try {
        step.outcome = await decide(ids, this.#concept.name, present);
      } catch (problem) {
        this.#forget(step);
        throw problem;
      }
    });
  }

  undo() {
    return this.#inTurn(async () => {
      const step = this.#steps.findLast(({ outcome }) => outcome);
      if (step?.outcome.change) await undo(step.outcome);
      if (step) this.#forget(step);
    });
  }

  #inTurn(work) {
    const done = this.#saved.then(work);
    this.#saved = done.catch(() => {});
    return done;
  }

  #forget(step) {
    this.#steps.splice(this.#steps.indexOf(step), 1);
    for (const [id, present] of step.before) {
      if (present === undefined) this.answers.delete(id);
      else this.answers.set(id, present);
    }
    this.batch = step.batch;
    this.#onChange(this.batch.items.findIndex(({ id }) => id === step.before[0][0]));
  }
}
