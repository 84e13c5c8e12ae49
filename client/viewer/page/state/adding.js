// Edits that add entities, and that put assets to use.

import { ray } from "../math/camera.js";
import { fromEuler, inParent, toMessage } from "../math/transform.js";
import { DEGREE, cornersOf, quat, toPoint, vec3 } from "../math/vector.js";
import { editAndSelect, only, spaceOf } from "./arranging.js";
import { ask } from "./bridge.js";
import { edit } from "./history.js";
import { painted, pose, shown, size } from "./picture.js";
import { active, openMaterial } from "./selection.js";
import { labelOf } from "./world.js";

/** @typedef {{position: Vector, normal: Vector, room?: string}} Spot */
/** @typedef {{components: object, translation: Vector, rotation?: number[], parent?: string}} Blueprint In world space. */

const UP = [0, 1, 0];
/** @type {(halfWidth: number, bottom: number, top: number) => Point[]} */
const rectangle = (x, bottom, top) => [[-x, bottom, 0], [x, bottom, 0], [x, top, 0], [-x, top, 0]].map(toPoint); // prettier-ignore

/** The value that each component starts with, where an empty one would be refused or useless. */
export const STARTERS = {
  light: { kind: "LIGHT_KIND_POINT", intensity: 5, range: 8 },
  camera: { fovY: 60 * DEGREE },
  room: { points: cornersOf([[-2, 0, -2], [2, 3, 2]]).map(toPoint) }, // prettier-ignore
  portal: { points: rectangle(0.6, -1.1, 1.1) },
  occluder: { polygon: { outline: { points: rectangle(1, -1, 1) } } },
  notifier: { min: toPoint([-1, -1, -1]), max: toPoint([1, 1, 1]) },
  lodSwitch: { boundaries: [{ border: 20 }] },
};

/** What the picture on screen shows at a point of it. @type {(at: Pixel) => Promise<Hit | null>} */
export async function pick({ x, y }) {
  if (!shown.value) return null;
  const { view } = shown.value;
  return ask("pick", { view, x: (x * view.width) / size.value.width, y: (y * view.height) / size.value.height });
}

/** In a level the middle of the picture is on a far wall, and below it is the floor ahead. @param {boolean} [seeksWall] */
const ahead = (seeksWall) => ({ x: size.value.width / 2, y: size.value.height * (seeksWall ? 0.5 : 0.8) });

/** The surface at a point of the picture. Where there is none, it is as far away as the camera's target. @type {(at: Pixel) => Promise<Spot>} */
export async function spotAt(at) {
  const from = shown.value?.pose ?? pose.value;
  const direction = ray(from, at, size.value);
  const hit = await pick(at);
  if (!hit) return { position: vec3.addScaled(from.eye, direction, from.distance), normal: UP };
  const [struck] = await only(hit.id)();
  const normal = vec3.dot(hit.normal, direction) > 0 ? vec3.negate(hit.normal) : hit.normal;
  return { position: hit.position, normal, room: struck?.entity.room ? hit.id : (struck?.room ?? undefined) };
}

/** @param {Spot} spot */
const isWall = ({ normal }) => Math.abs(normal[1]) < 0.5;

/** Stands upright with +Z out of a wall, or else towards the camera. @type {(spot: Spot, extraDegrees?: number) => number[]} */
function upright(spot, extraDegrees = 0) {
  const yaw = isWall(spot) ? Math.atan2(spot.normal[0], spot.normal[2]) : pose.value.yaw;
  return fromEuler([0, yaw / DEGREE + extraDegrees, 0]);
}

/** @type {(spot: Spot, metres: number) => Vector} */
const off = ({ position, normal }, metres) => vec3.addScaled(position, normal, metres);

/** What the Add menu offers, by name. @type {Record<string, {icon: string, seeksWall?: boolean, at: (spot: Spot) => Blueprint}>} */
export const ADDITIONS = {
  Lamp: { icon: "light", at: (spot) => ({ components: { light: STARTERS.light }, translation: off(spot, 0.75) }) },
  Spotlight: {
    icon: "light",
    at: (spot) => ({
      components: { light: { kind: "LIGHT_KIND_SPOT", intensity: 20, range: 12, outerConeAngle: 30 * DEGREE } },
      translation: off(spot, 2),
      rotation: quat.rotationTo([0, 0, 1], spot.normal),
    }),
  },
  Sun: {
    icon: "sun",
    at: (spot) => ({
      components: { light: { kind: "LIGHT_KIND_DIRECTIONAL", intensity: 3 } },
      translation: off(spot, 1),
      rotation: fromEuler([-55, 30, 0]),
      parent: "",
    }),
  },
  Camera: {
    icon: "camera",
    at: () => ({
      components: { camera: { fovY: pose.value.fovY } },
      translation: pose.value.eye,
      rotation: fromEuler([pose.value.pitch / DEGREE, pose.value.yaw / DEGREE, 0]),
      parent: "",
    }),
  },
  Room: {
    icon: "room",
    at: (spot) => ({ components: { room: STARTERS.room }, translation: spot.position, parent: "" }),
  },
  Portal: {
    icon: "portal",
    seeksWall: true,
    at(spot) {
      const selected = active.value?.entity.room && active.value.entity.id;
      const parent = selected || spot.room || painted.value?.header.stats.cull?.camera_room;
      if (!parent) throw new Error("A portal belongs to a room. Select a room, or add one, first.");
      const translation = isWall(spot) ? spot.position : off(spot, 1.1);
      // Its front is the side that the next room sees.
      return { components: { portal: STARTERS.portal }, translation, rotation: upright(spot, 180), parent };
    },
  },
  Occluder: {
    icon: "occluder",
    seeksWall: true,
    at: (spot) => ({
      components: { occluder: STARTERS.occluder },
      translation: isWall(spot) ? spot.position : off(spot, 1),
      rotation: upright(spot),
    }),
  },
  Empty: { icon: "group", at: (spot) => ({ components: {}, translation: spot.position }) },
};

/** Spawns an entity at a point of the picture, in the room that is there. @type {(name: string, at: Pixel, design: (spot: Spot) => Blueprint | Promise<Blueprint>) => Promise<unknown>} */
function spawn(name, at, design) {
  const found = spotAt(at);
  // The edit reports a failure, unless it is refused before it looks.
  found.catch(() => {});
  return editAndSelect(async () => {
    const spot = await found;
    const { components, translation, rotation = [0, 0, 0, 1], parent = spot.room } = await design(spot);
    const [ids, space] = await Promise.all([ask("free_ids", { wishes: [name] }), spaceOf(parent)]);
    const transform = toMessage(inParent({ translation, rotation, scale: [1, 1, 1] }, space));
    return { ops: [{ spawn: { id: ids[0], parent: parent || undefined, transform, ...components } }], ids };
  });
}

/** @param {string} name One of ADDITIONS. */
export const add = (name) => spawn(name, ahead(ADDITIONS[name].seeksWall), ADDITIONS[name].at);

/** Puts a mesh against the surface, with its box touching it. @type {(mesh: Asset, at?: Pixel) => Promise<unknown>} */
export const placeMesh = (mesh, at = ahead()) =>
  spawn(labelOf(mesh), at, async (spot) => {
    const components = { instance: { mesh: mesh.id } };
    const box = await ask("mesh_extent", { id: mesh.id });
    const rotation = isWall(spot) ? upright(spot) : [0, 0, 0, 1];
    if (!box) return { components, translation: spot.position, rotation };
    const contact = vec3.midpoint(...box);
    if (isWall(spot)) contact[2] = box[0][2];
    else contact[1] = box[spot.normal[1] > 0 ? 0 : 1][1];
    return { components, translation: vec3.subtract(spot.position, vec3.transformQuat(contact, rotation)), rotation };
  });

/** Gives a material to all of an entity's mesh. @type {(material: string, subjects: import("./arranging.js").Subjects) => Promise<unknown>} */
export const paint = (material, subjects) =>
  edit(async () => {
    const instances = (await subjects()).filter(({ entity }) => entity.instance);
    if (instances.length === 0) throw new Error("A material goes on an entity that has a mesh.");
    return instances.map(({ entity: { id }, mesh_materials }) => ({
      update: { set: { id, instance: { materials: mesh_materials.map(() => material) } } },
      mask: ["instance.materials"],
    }));
  });

/** Makes a material, as a copy of another if one is given, and opens it. @param {Message} [original] */
export function addMaterial(original) {
  let id = "";
  return edit(
    async () => {
      [id] = await ask("free_ids", { wishes: [original?.name || original?.id || "Material"] });
      return [{ putMaterial: { ...original, id, name: "" }, expect: [{ material: { id }, absent: true }] }];
    },
    () => (openMaterial.value = id),
  );
}
