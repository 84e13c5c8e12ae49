// The camera's geometry, as functions from one pose to the next.

import { sphereAround, splitOffset, vec3 } from "./vector.js";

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

/** @type {(pose: Pose) => Vector} */
export const target = (pose) => vec3.addScaled(pose.eye, axes(pose).forward, pose.distance);

/** @type {(eye: Vector, target: Vector, fovY: number, near: number) => Pose} */
export function lookingAt(eye, target, fovY, near) {
  const [x, y, z] = vec3.subtract(target, eye);
  const [yaw, pitch] = [Math.atan2(-x, -z), Math.atan2(y, Math.hypot(x, z))];
  return turn({ eye, yaw, pitch, distance: Math.hypot(x, y, z), fovY, near }, 0, 0);
}

/** Turns on the spot. @type {(pose: Pose, yaw: number, pitch: number) => Pose} */
export function turn(pose, yaw, pitch) {
  return { ...pose, yaw: pose.yaw + yaw, pitch: Math.max(-STEEPEST, Math.min(STEEPEST, pose.pitch + pitch)) };
}

/** @type {(pose: Pose, point: Vector, distance: number) => Pose} */
export const aimAt = (pose, point, distance) => ({
  ...pose,
  distance,
  eye: vec3.addScaled(point, axes(pose).forward, -distance),
});

/** Turns about the target. @type {(pose: Pose, yaw: number, pitch: number) => Pose} */
export const orbit = (pose, yaw, pitch) => aimAt(turn(pose, yaw, pitch), target(pose), pose.distance);

/** Steps right, up and forward. @type {(pose: Pose, step: Vector) => Pose} */
export function move(pose, step) {
  const { right, up, forward } = axes(pose);
  const eye = [right, up, forward].reduce((sum, axis, index) => vec3.addScaled(sum, axis, step[index]), pose.eye);
  return { ...pose, eye };
}

/** Backs away from a box until it fits a picture of this width over height. @type {(pose: Pose, box: Box, aspect: number) => Pose} */
export function frame(pose, box, aspect) {
  const { centre, radius } = sphereAround(box);
  const halfAngle = Math.atan(Math.tan(pose.fovY / 2) * Math.min(aspect, 1));
  return aimAt(pose, centre, radius ? Math.max((1.2 * radius) / Math.sin(halfAngle), pose.near * 4) : pose.distance);
}

/** The metres that a pixel covers at this depth. @type {(pose: Pose, depth: number, height: number) => number} */
export const pixelSize = (pose, depth, height) => (2 * depth * Math.tan(pose.fovY / 2)) / height;

/** Where a point is in a picture, and its depth. @type {(pose: Pose, point: Vector, size: Size) => Vector} */
export function project(pose, point, { width, height }) {
  const { right, up, forward } = axes(pose);
  const offset = vec3.subtract(point, pose.eye);
  const depth = vec3.dot(offset, forward);
  const metres = pixelSize(pose, depth, height);
  return [width / 2 + vec3.dot(offset, right) / metres, height / 2 - vec3.dot(offset, up) / metres, depth];
}

/** What is in front of the camera of a closed outline, as SVG points. @type {(pose: Pose, outline: Vector[], size: Size) => string} */
export function projectOutline(pose, outline, size) {
  const { forward } = axes(pose);
  const gaps = outline.map((point) => vec3.dot(vec3.subtract(point, pose.eye), forward) - pose.near);
  const clipped = outline.flatMap((point, index) => {
    const next = (index + 1) % outline.length;
    const crosses = gaps[index] < 0 !== gaps[next] < 0;
    const crossing = crosses ? [vec3.lerp(point, outline[next], gaps[index] / (gaps[index] - gaps[next]))] : [];
    return gaps[index] < 0 ? crossing : [point, ...crossing];
  });
  return clipped.map((point) => project(pose, point, size).slice(0, 2).join()).join(" ");
}

/** The direction through a point of a picture. @type {(pose: Pose, at: Pixel, size: Size) => Vector} */
export function ray(pose, { x, y }, { width, height }) {
  const metres = pixelSize(pose, 1, height);
  return move({ ...pose, eye: [0, 0, 0] }, [(x - width / 2) * metres, (height / 2 - y) * metres, 1]).eye;
}

/** The protocol's Camera. @type {(pose: Pose) => Camera} */
export function toMessage(pose) {
  // Turning leaves dust such as 2e-16, which would clutter the flags.
  const clean = (/** @type {Vector} */ point) => splitOffset(point.map((x) => Number(x.toFixed(9))));
  const [[eye, eyeOffset], [aim, targetOffset]] = [pose.eye, target(pose)].map(clean);
  const lookAt = { eye, eyeOffset, target: aim, targetOffset };
  return { lookAt, projection: { fovY: pose.fovY, zNear: pose.near } };
}
