// The camera's geometry, as functions from one pose to the next.

import { add, dot, length, middle, subtract, toPoint } from "./vector.js";

const STEEPEST = Math.PI / 2 - 0.01;

/** @type {(pose: Pose) => {forward: Vector, right: Vector, up: Vector}} */
export function axes({ yaw, pitch }) {
  const [sinYaw, cosYaw, sinPitch, cosPitch] = [Math.sin(yaw), Math.cos(yaw), Math.sin(pitch), Math.cos(pitch)];
  return {
    forward: [-sinYaw * cosPitch, sinPitch, -cosYaw * cosPitch],
    right: [cosYaw, 0, -sinYaw],
    up: [sinYaw * sinPitch, cosPitch, cosYaw * sinPitch],
  };
}

/** @param {Pose} pose */
export const target = (pose) => add(pose.eye, axes(pose).forward, pose.distance);

/** @type {(start: Hello["start"]) => Pose} */
export function startingPose({ eye, target, fov_y, near }) {
  const ahead = subtract(target, eye);
  const pitch = Math.atan2(ahead[1], Math.hypot(ahead[0], ahead[2]));
  return turn({ eye, yaw: Math.atan2(-ahead[0], -ahead[2]), pitch, distance: length(ahead), fovY: fov_y, near }, 0, 0);
}

/** Turns on the spot. @type {(pose: Pose, yaw: number, pitch: number) => Pose} */
export function turn(pose, yaw, pitch) {
  return { ...pose, yaw: pose.yaw + yaw, pitch: Math.max(-STEEPEST, Math.min(STEEPEST, pose.pitch + pitch)) };
}

/** @type {(pose: Pose, point: Vector, distance: number) => Pose} */
const aimAt = (pose, point, distance) => ({ ...pose, distance, eye: add(point, axes(pose).forward, -distance) });

/** Turns about the target. @type {(pose: Pose, yaw: number, pitch: number) => Pose} */
export const orbit = (pose, yaw, pitch) => aimAt(turn(pose, yaw, pitch), target(pose), pose.distance);

/** @type {(pose: Pose, factor: number) => Pose} */
export const zoom = (pose, factor) => aimAt(pose, target(pose), Math.max(pose.distance * factor, pose.near * 2));

/** @type {(pose: Pose, step: Vector) => Pose} Steps right, up and forward. */
export function move(pose, step) {
  const { right, up, forward } = axes(pose);
  return { ...pose, eye: add(add(add(pose.eye, right, step[0]), up, step[1]), forward, step[2]) };
}

/** Backs away from a box until it fits. @type {(pose: Pose, box: [Vector, Vector]) => Pose} */
export function frame(pose, box) {
  const radius = length(subtract(box[1], box[0])) / 2;
  return aimAt(pose, middle(box), radius ? Math.max(radius / Math.sin(pose.fovY / 2), pose.near * 4) : pose.distance);
}

/** Metres a pixel at this depth. @type {(pose: Pose, depth: number, height: number) => number} */
export const pixelSize = (pose, depth, height) => (2 * depth * Math.tan(pose.fovY / 2)) / height;

/** Where a point is in a picture, and its depth. @type {(pose: Pose, point: Vector, size: DOMRect) => Vector} */
export function project(pose, point, { width, height }) {
  const { right, up, forward } = axes(pose);
  const offset = subtract(point, pose.eye);
  const depth = dot(offset, forward);
  const metres = pixelSize(pose, depth, height);
  return [width / 2 + dot(offset, right) / metres, height / 2 - dot(offset, up) / metres, depth];
}

/** The direction through a point of a picture. @type {(pose: Pose, x: number, y: number, size: DOMRect) => Vector} */
export function ray(pose, x, y, { width, height }) {
  const metres = pixelSize(pose, 1, height);
  return subtract(move(pose, [(x - width / 2) * metres, (height / 2 - y) * metres, 1]).eye, pose.eye);
}

/** The protocol's Camera. @type {(pose: Pose) => Camera} */
export function toMessage(pose) {
  // Turning leaves dust such as 2e-16, which would clutter the flags.
  const clean = (/** @type {Vector} */ point) =>
    toPoint(/** @type {Vector} */ (point.map((x) => Number(x.toFixed(9)))));
  const lookAt = { eye: clean(pose.eye), target: clean(target(pose)) };
  return { lookAt, projection: { fovY: pose.fovY, zNear: pose.near } };
}
