import { vec3n } from "wgpu-matrix";

// The library's flavour for plain arrays keeps doubles, and makes a new array for each result.
export { mat4n as mat4, quatn as quat, vec3n as vec3 } from "wgpu-matrix";

/** @type {Vector[]} */
export const AXES = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];

export const DEGREE = Math.PI / 180;

/** @type {(point: Point | undefined) => Vector} */
export const fromPoint = (point) => [point?.x ?? 0, point?.y ?? 0, point?.z ?? 0];

/** @type {(vector: Vector) => Point} */
export const toPoint = ([x, y, z]) => ({ x, y, z });

/** @type {(box: Box) => {centre: Vector, radius: number}} */
export const sphereAround = ([min, max]) => ({
  centre: vec3n.midpoint(min, max),
  radius: vec3n.distance(min, max) / 2,
});

/** @type {(box: Box) => Vector[]} */
export const cornersOf = (box) =>
  [0, 1, 2, 3, 4, 5, 6, 7].map((bits) => [0, 1, 2].map((axis) => box[(bits >> axis) & 1][axis]));

/** @type {(centre: Vector, across: Vector, up: Vector, radius: number) => Vector[]} */
export const circle = (centre, across, up, radius) =>
  Array.from({ length: 64 }, (_, step) => {
    const angle = (step / 32) * Math.PI;
    return vec3n.addScaled(vec3n.addScaled(centre, across, radius * Math.cos(angle)), up, radius * Math.sin(angle));
  });

/** Within this many metres of the origin, floats need no offset. The protocol's crate calls it `NEAR_ORIGIN`. */
const NEAR_ORIGIN = 2048;

/** The protocol gives a place as floats, and far from the origin an offset to add. @type {(point?: Point, offset?: Point) => Vector} */
export const joinOffset = (point, offset) => vec3n.add(fromPoint(point).map(Math.fround), fromPoint(offset));

/** @type {(place: Vector) => [point: Point, offset: Point | undefined]} */
export function splitOffset(place) {
  const nearest = place.map(Math.fround);
  const isFar = nearest.some((part) => Math.abs(part) >= NEAR_ORIGIN);
  return [toPoint(nearest), isFar ? toPoint(vec3n.subtract(place, nearest)) : undefined];
}
