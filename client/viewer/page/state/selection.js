// The selected entities, kept up to date as anyone edits them.

import { computed, signal } from "@preact/signals";
import { inWorld } from "../math/transform.js";
import { ask, changes } from "./bridge.js";
import { complain } from "./notices.js";
import { remote } from "./remote.js";

/** The last is the active one, which the inspector shows. An id stays while its entity is gone, for an undo's sake. */
export const selectedIds = signal(/** @type {string[]} */ ([]));

/** The material that the inspector shows in place of the entities. */
export const openMaterial = signal(/** @type {string | null} */ (null));

/** The same ids, once every click that is on its way has found its entity. */
let intended = Promise.resolve(selectedIds.value);

export const selection = remote(
  [selectedIds, changes.world],
  async () => {
    const ids = selectedIds.value;
    if (ids.length === 0) return null;
    const [entities, extent] = await Promise.all([ask("entities", { ids }), ask("extent", { ids })]);
    return entities.length > 0 ? { entities, box: extent ?? boxOfOrigins(entities) } : null;
  },
  null,
);

export const active = computed(() => selection.value?.entities.at(-1));

/** @type {(entities: Description[]) => Box} */
export function boxOfOrigins(entities) {
  const origins = entities.map((description) => inWorld(description).translation);
  const extreme = (/** @type {typeof Math.min} */ pick) =>
    origins.reduce((a, b) => a.map((value, axis) => pick(value, b[axis])));
  return [extreme(Math.min), extreme(Math.max)];
}

/**
 * Selects ids, which may still be on their way from the server. The latest call wins, however soon it is answered.
 * @param {string[] | Promise<string[]>} ids
 * @param {"replace" | "add" | "toggle"} mode
 */
export function select(ids, mode = "replace") {
  const found = Promise.resolve(ids).catch((problem) => (complain(problem), []));
  const mine = Promise.all([mode === "replace" ? [] : intended, found]).then(([old, given]) => {
    const [wasSelected, isGiven] = [new Set(old), new Set(given)];
    const added = given.filter((id) => mode !== "toggle" || !wasSelected.has(id));
    const next = [...old.filter((id) => !isGiven.has(id)), ...added];
    if (intended === mine) [selectedIds.value, openMaterial.value] = [next, null];
    return next;
  });
  intended = mine;
}

/** Notes what is selected at this moment, and gives a function that reads those entities later, in an edit's turn. */
export function captureSelection() {
  const ids = intended;
  return Object.assign(async () => ask("entities", { ids: await ids }), { ids });
}

/** Leaves out those that have an ancestor among the rest. @type {(entities: Description[]) => Description[]} */
export function topmost(entities) {
  const ids = new Set(entities.map(({ entity }) => entity.id));
  return entities.filter(({ ancestors }) => !ancestors.some((id) => ids.has(id)));
}
