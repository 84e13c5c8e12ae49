/** @type {(a: Vector, b: Vector, times?: number) => Vector} */
export const add = (a, b, times = 1) => [a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times];

/** @type {(a: Vector, b: Vector) => Vector} */
export const subtract = (a, b) => add(a, b, -1);

/** @type {(a: Vector, b: Vector) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @type {(a: Vector) => number} */
export const length = (a) => Math.hypot(...a);

/** @type {(box: [Vector, Vector]) => Vector} */
export const middle = ([min, max]) => add(min, subtract(max, min), 0.5);

/** @type {(point: Point | undefined) => Vector} */
export const fromPoint = (point) => [point?.x ?? 0, point?.y ?? 0, point?.z ?? 0];

/** @type {(vector: Vector) => Point} */
export const toPoint = ([x, y, z]) => ({ x, y, z });
