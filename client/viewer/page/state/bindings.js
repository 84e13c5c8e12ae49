// What a form edits. Each binding turns a change at a path into a masked op, so that two people can edit one thing.

import { ask, changes, isLive } from "./bridge.js";
import { edit, gesture } from "./history.js";
import { keepMoving, options } from "./picture.js";
import { remote } from "./remote.js";
import { maskOf, withChange } from "./schema.js";
import { openMaterial, selection } from "./selection.js";
import { settings } from "./world.js";

/**
 * @param {{refresh: () => Promise<void>}} shown What the form shows. A change is over once that has caught up.
 * @param {(path: Path) => Promise<(change: Change) => Op[]>} prepare
 * @returns {Binding}
 */
export function bind(shown, prepare) {
  const catchUp = () => (isLive.peek() ? shown.refresh() : undefined);
  return {
    set: (path, change) => edit(async () => (await prepare(path))(change)).then(catchUp),
    scrub(path) {
      const { update, end, cancel } = gesture(() => prepare(path));
      return { update: (change) => (keepMoving(), update(change)), end: () => end().then(catchUp), cancel };
    },
  };
}

/** A change within a component goes to those of the entities that have it. @param {string[]} ids */
export const bindEntities = (ids) =>
  bind(selection, async (path) => {
    const [component] = path;
    const entities = (await ask("entities", { ids })).map(({ entity }) => entity);
    const concerned = entities.filter((entity) => path.length === 1 || component === "userData" || entity[component]);
    return (change) =>
      concerned.map((entity) => ({
        update: { set: { id: entity.id, [component]: withChange(entity, path, change)[component] } },
        mask: [maskOf("Entity", path)],
      }));
  });

export const material = remote(
  [openMaterial, changes.assets],
  async () => (openMaterial.value === null ? null : ask("material", { id: openMaterial.value })),
  null,
);

/** @param {string} id */
export const bindMaterial = (id) =>
  bind(material, async (path) => {
    const old = await ask("material", { id });
    if (!old) throw new Error(`The material “${id}” has been deleted.`);
    return (change) => [{ putMaterial: withChange(old, path, change), mask: [maskOf("Material", path)] }];
  });

export const settingsBinding = bind(settings, async (path) => {
  const old = await ask("settings", {});
  return (change) => [{ setSettings: withChange(old, path, change), mask: [maskOf("WorldSettings", path)] }];
});

/** The view's options are this page's alone, so they make no edits. @type {Binding} */
export const optionsBinding = {
  set: async (path, change) => (options.value = withChange(options.value, path, change)),
  scrub: (path) => ({ update: (change) => optionsBinding.set(path, change), end: async () => {}, cancel() {} }),
};
