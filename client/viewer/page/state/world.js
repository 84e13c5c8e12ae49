// What the panels show of the world as a whole.

import { ask, changes } from "./bridge.js";
import { remote } from "./remote.js";

const collator = new Intl.Collator(undefined, { numeric: true });

export const summary = remote([changes.world], () => ask("summary", {}), null, 1000);
export const assets = remote(
  [changes.assets],
  async () => (await ask("assets", {})).sort((a, b) => collator.compare(labelOf(a), labelOf(b))),
  [],
  200,
);
export const rooms = remote([changes.rows], () => ask("rooms", {}), [], 200);
export const settings = remote([changes.world], () => ask("settings", {}), {});

/**
 * An asset's name, or else its id without the root that an import put in front. Where that is only a number, a mesh is
 * called after something that has it.
 * @param {Asset} asset
 */
export function labelOf({ kind, id, name, user }) {
  const last = id.slice(id.lastIndexOf("/") + 1);
  return name || (/^\d*$/.test(last) ? user || `${kind} ${last}` : last);
}
