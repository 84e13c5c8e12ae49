// An entity's transform, in its parent's space and in the world's.

import { AXES, DEGREE, fromPoint, joinOffset, mat4, quat, splitOffset, toPoint, vec3 } from "./vector.js";

/** @type {(transform: Transform | undefined) => Placement} */
export function fromMessage({ translation, translationOffset, rotation, scale } = {}) {
  return {
    translation: joinOffset(translation, translationOffset),
    rotation: rotation ? quat.normalize([...fromPoint(rotation), rotation.w ?? 0]) : [0, 0, 0, 1],
    scale: scale ? fromPoint(scale) : [1, 1, 1],
  };
}

/** @type {(placement: Partial<Placement>) => Transform} */
export const toMessage = ({ translation, rotation, scale }) => ({
  ...(translation && { translation: splitOffset(translation)[0], translationOffset: splitOffset(translation)[1] }),
  ...(rotation && { rotation: { ...toPoint(rotation), w: rotation[3] } }),
  ...(scale && { scale: toPoint(scale) }),
});

/** @type {(description: Description) => number[]} */
export function worldFromLocal({ entity, world_from_parent }) {
  const { translation, rotation, scale } = fromMessage(entity.transform);
  return mat4.scale(mat4.multiply(mat4.translate(world_from_parent, translation), mat4.fromQuat(rotation)), scale);
}

/** A matrix's rotation and scale. A mirror counts as a negative scale along X. @param {number[]} matrix */
function decompose(matrix) {
  const scale = vec3.getScaling(matrix);
  scale[0] *= Math.sign(mat4.determinant(matrix)) || 1;
  const rotation = scale.includes(0) ? [0, 0, 0, 1] : quat.fromMat(mat4.scale(matrix, vec3.inverse(scale)));
  return { rotation: quat.normalize(rotation), scale };
}

/** How far the parent stretches each of an entity's own axes. @type {(parent: number[], rotation: number[]) => Vector} */
const stretchOf = (parent, rotation) => vec3.getScaling(mat4.multiply(parent, mat4.fromQuat(rotation)));

/** @type {(description: Description) => Placement} */
export function inWorld({ entity, world_from_parent: parent }) {
  const { translation, rotation, scale } = fromMessage(entity.transform);
  return {
    translation: vec3.transformMat4(translation, parent),
    rotation: quat.multiply(decompose(parent).rotation, rotation),
    scale: vec3.multiply(scale, stretchOf(parent, rotation)),
  };
}

/** The reverse of `inWorld`. @type {(placement: Placement, parent: number[]) => Placement} */
export function inParent({ translation, rotation, scale }, parent) {
  if (mat4.determinant(parent) === 0)
    throw new Error("Its parent is scaled to nothing, so it has no place in the world.");
  const own = quat.multiply(quat.conjugate(decompose(parent).rotation), rotation);
  return {
    translation: vec3.transformMat4(translation, mat4.inverse(parent)),
    rotation: own,
    scale: vec3.divide(scale, stretchOf(parent, own)),
  };
}

/** An entity's own axes in the world, at unit length. @type {(description: Description) => Vector[]} */
export function ownAxes({ entity, world_from_parent: parent }) {
  const { rotation } = fromMessage(entity.transform);
  return AXES.map((axis) => vec3.normalize(vec3.transformMat4Upper3x3(vec3.transformQuat(axis, rotation), parent)));
}

/** @type {(description: Description, move: (origin: Vector) => Vector) => Vector} */
function movedOrigin(description, move) {
  const placement = inWorld(description);
  return inParent({ ...placement, translation: move(placement.translation) }, description.world_from_parent)
    .translation;
}

/** @type {(offset: Vector) => Motion} */
export const moving = (offset) => (description) => ({
  translation: movedOrigin(description, (origin) => vec3.add(origin, offset)),
});

/** @type {(pivot: Vector, axis: Vector, angle: number) => Motion} */
export const turning = (pivot, axis, angle) => (description) => {
  const parent = description.world_from_parent;
  const turn = quat.fromAxisAngle(axis, angle);
  const axisInParent = vec3.normalize(vec3.transformMat4Upper3x3(axis, mat4.inverse(parent)));
  // A mirror turns the other way.
  const turnInParent = quat.fromAxisAngle(axisInParent, angle * Math.sign(mat4.determinant(parent)));
  return {
    translation: movedOrigin(description, (at) => vec3.add(pivot, vec3.transformQuat(vec3.subtract(at, pivot), turn))),
    rotation: quat.multiply(turnInParent, fromMessage(description.entity.transform).rotation),
  };
};

/**
 * Scales along an axis, or without one in all directions. A transform holds no shear, so an entity is stretched along
 * whichever of its own axes is nearest.
 * @type {(pivot: Vector, axis: Vector | null, factor: number) => Motion}
 */
export const scaling = (pivot, axis, factor) => (description) => {
  const alignments = ownAxes(description).map((own) => (axis ? Math.abs(vec3.dot(own, axis)) : 0));
  const nearest = alignments.indexOf(Math.max(...alignments));
  const { scale } = fromMessage(description.entity.transform);
  return {
    translation: movedOrigin(description, (origin) => {
      const arm = vec3.subtract(origin, pivot);
      return vec3.addScaled(origin, axis ? vec3.scale(axis, vec3.dot(arm, axis)) : arm, factor - 1);
    }),
    scale: scale.map((value, index) => (!axis || index === nearest ? value * factor : value)),
  };
};

/** Turns about Z, then X, then Y, as Godot does. @type {(degrees: Vector) => number[]} */
export const fromEuler = ([x, y, z]) => quat.fromEuler(x * DEGREE, y * DEGREE, z * DEGREE, "yxz");

/**
 * A rotation in degrees. Many triples mean the same, so `preferred` is the answer if it is one of them.
 * @type {(rotation: number[], preferred?: Vector) => Vector}
 */
export function toEuler(rotation, preferred) {
  if (preferred && Math.abs(quat.dot(rotation, fromEuler(preferred))) > 1 - 1e-12) return preferred;
  const m = mat4.fromQuat(rotation);
  const level = Math.hypot(m[1], m[5]);
  const [y, z] = level > 1e-5 ? [Math.atan2(m[8], m[10]), Math.atan2(m[1], m[5])] : [Math.atan2(-m[2], m[0]), 0];
  return [Math.atan2(-m[9], level), y, z].map((angle) => Number((angle / DEGREE).toFixed(3)));
}
