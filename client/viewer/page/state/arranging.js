// Edits of the hierarchy, and of where entities stand.

import { inParent, toMessage, worldFromLocal } from "../math/transform.js";
import { mat4, sphereAround } from "../math/vector.js";
import { ask } from "./bridge.js";
import { edit, gesture } from "./history.js";
import { boxOfOrigins, captureSelection, select, topmost } from "./selection.js";

/** @typedef {() => Promise<Description[]>} Subjects It reads the entities that an edit is about, in its turn. */

/** @type {(id: string) => Subjects} */
export const only = (id) => () => ask("entities", { ids: [id] });

/** Sets the parts of a transform that are given, and leaves the rest to others. @type {(id: string, parts: Partial<Placement>) => Op} */
export const placeOp = (id, parts) => ({
  update: { set: { id, transform: toMessage(parts) } },
  mask: [...Object.keys(parts), ...(parts.translation ? ["translation_offset"] : [])].map(
    (part) => `transform.${part}`,
  ),
});

/**
 * Makes an edit that creates entities, and selects them. Commands that follow at once already act on the new ones.
 * @param {() => Promise<{ops: Op[], ids: string[]}>} plan
 * @param {(applied: Applied) => unknown} [then]
 */
export function editAndSelect(plan, then) {
  const before = captureSelection();
  /** @type {string[]} */
  let created = [];
  const done = edit(async () => {
    const { ops, ids } = await plan();
    created = ids;
    return ops;
  }, then);
  select(done.then((isApplied) => (isApplied ? created : before.ids)));
  return done;
}

/** Hides them all, unless all are hidden. */
export const toggleHidden = (/** @type {Subjects} */ subjects = captureSelection()) =>
  edit(async () => {
    const entities = (await subjects()).map(({ entity }) => entity);
    const hidden = entities.some((entity) => !entity.hidden) || undefined;
    return entities.map(({ id }) => ({ update: { set: { id, hidden } }, mask: ["hidden"] }));
  });

/** @param {string} id */
export const togglePortal = (id) =>
  edit(async () =>
    (await only(id)()).flatMap(({ entity: { portal } }) =>
      portal ? [{ update: { set: { id, portal: { closed: !portal.closed } } }, mask: ["portal.closed"] }] : [],
    ),
  );

export function remove() {
  const subjects = captureSelection();
  return edit(async () => topmost(await subjects()).map(({ entity }) => ({ despawn: entity.id })));
}

/** @type {(id: string, name: string) => Promise<unknown>} */
export const rename = (id, name) => edit(() => [{ update: { set: { id, name: name || undefined } }, mask: ["name"] }]);

/** @type {(entity: string, id: string) => Promise<unknown>} */
export const changeId = (entity, id) => editAndSelect(async () => ({ ops: [{ rename: { entity, id } }], ids: [id] }));

/** A copy of "vase 2" is "vase 3", and not "vase 2 2". @param {string} text */
const withoutNumber = (text) => text.replace(/ \d+$/, "");

export function duplicate() {
  const subjects = captureSelection();
  return editAndSelect(async () => {
    const originals = topmost(await subjects()).map(({ entity }) => entity);
    const wishes = originals.map(({ id }) => withoutNumber(id));
    const ids = await ask("free_ids", { wishes });
    const ops = originals.flatMap(({ id: entity, name }, index) => {
      const id = ids[index];
      const set = { id, name: name && withoutNumber(name) + id.slice(wishes[index].length) };
      return [{ duplicate: { entity, id } }, { update: { set }, mask: ["name"] }];
    });
    return { ops, ids };
  });
}

/** Puts the selection under a new entity, which stands in its middle and below the nearest ancestor that all share. */
export function group() {
  const subjects = captureSelection();
  return editAndSelect(async () => {
    const members = topmost(await subjects());
    if (members.length === 0) return { ops: [], ids: [] };
    const parent = members[0].ancestors.find((id) => members.every(({ ancestors }) => ancestors.includes(id)));
    const [[id], space] = await Promise.all([ask("free_ids", { wishes: ["Group"] }), spaceOf(parent)]);
    const middle = {
      translation: sphereAround(boxOfOrigins(members)).centre,
      rotation: [0, 0, 0, 1],
      scale: [1, 1, 1],
    };
    // Keeping the parent's axes lets every member keep its place without a shear.
    const spawn = { id, parent, transform: toMessage({ translation: inParent(middle, space).translation }) };
    return {
      ops: [{ spawn }, ...members.map(({ entity }) => ({ reparent: { entity: entity.id, parent: id } }))],
      ids: [id],
    };
  });
}

/** The `world_from_parent` of an entity's children. @param {string | undefined} parent */
export async function spaceOf(parent) {
  const [description] = parent ? await only(parent)() : [];
  return description ? worldFromLocal(description) : mat4.identity();
}

/** They keep their places in the world. An empty parent is the top level. @type {(subjects: Subjects, parent: string) => Promise<unknown>} */
export const reparent = (subjects, parent) =>
  edit(async () => {
    const moved = topmost(await subjects()).filter(({ entity }) => (entity.parent ?? "") !== parent);
    if (moved.length === 0) return [];
    const [above] = parent ? await only(parent)() : [];
    const looped = moved.find(({ entity }) => entity.id === parent || above?.ancestors.includes(entity.id));
    if (looped) throw new Error(`“${looped.label}” cannot go inside itself.`);
    return moved.map(({ entity }) => ({ reparent: { entity: entity.id, parent } }));
  });

/** Starts to move, turn or scale the selection. Each motion is measured from where it stands now. @type {() => Gesture<Motion>} */
export function dragSelection() {
  const subjects = captureSelection();
  return gesture(async () => {
    const entities = topmost(await subjects());
    return (motion) => entities.map((description) => placeOp(description.entity.id, motion(description)));
  });
}
