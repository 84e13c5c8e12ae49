// The handles that move, turn and scale the selection.

import { computed, signal } from "@preact/signals";
import { axes as cameraAxes, pixelSize, project, projectOutline, ray } from "../math/camera.js";
import { moving, ownAxes, scaling, turning } from "../math/transform.js";
import { AXES, DEGREE, circle, sphereAround, vec3 } from "../math/vector.js";
import { dragSelection } from "../state/arranging.js";
import { previewed } from "../state/bridge.js";
import { keepMoving, shown, size } from "../state/picture.js";
import { boxOfOrigins, selection, topmost } from "../state/selection.js";
import { html } from "./html.js";
import { inPicture, track } from "./pointer.js";
import { isSnapping, snapSteps, tool, usesOwnAxes } from "./workspace.js";

const ARM_PIXELS = 84;
/** An arm that points almost at the camera cannot be dragged with any precision. */
const SHORTEST_ARM_PIXELS = 18;
const SMALLEST_FACTOR = 0.01;

/** @typedef {{pivot: Vector, axes: Vector[]}} Basis */
/** @typedef {{motion: Motion, text: string, offset?: Vector}} Reading What a drag has come to. */
/** @typedef {(at: Pixel, snap: (value: number) => number) => Reading | null} Reader */

/** The handles stand at the origin, unless that is outside the object, as it is in many imported levels. */
const restingBasis = computed(() => {
  if (!selection.value) return null;
  const { entities, box } = selection.value;
  const origin = sphereAround(boxOfOrigins(topmost(entities))).centre;
  const { centre, radius } = sphereAround(box);
  const pivot = vec3.distance(origin, centre) <= 1.1 * radius ? origin : centre;
  return { pivot, axes: usesOwnAxes.value ? ownAxes(entities[entities.length - 1]) : AXES };
});

/** While a handle is held, it follows the pointer at once, and does not wait for the server. */
const dragged = signal(/** @type {(Basis & {text: string, handle: string}) | null} */ (null));

/** @param {number} value */
const rounded = (value) => String(Number(value.toFixed(3)));

/** Where the ray through a pixel meets a plane, unless that is behind the eye. @type {(pose: Pose, at: Pixel, point: Vector, normal: Vector) => Vector | null} */
function onPlane(pose, at, point, normal) {
  const direction = ray(pose, at, size.value);
  const reach = vec3.dot(vec3.subtract(point, pose.eye), normal) / vec3.dot(direction, normal);
  return reach > 0 && reach < Infinity ? vec3.addScaled(pose.eye, direction, reach) : null;
}

/** Moves along one axis or in the plane of two. @type {(pose: Pose, start: Pixel, pivot: Vector, along: Vector[]) => Reader} */
function moveReader(pose, start, pivot, along) {
  const [first, second] = along;
  // One axis is dragged in the plane through it that best faces the camera.
  const normal = vec3.cross(first, second ?? vec3.cross(first, vec3.subtract(pivot, pose.eye)));
  return (at, snap) => {
    const [from, to] = [start, at].map((pixel) => onPlane(pose, pixel, pivot, normal));
    if (!from || !to) return null;
    const metres = along.map((axis) => snap(vec3.dot(vec3.subtract(to, from), axis)));
    const offset = along.reduce((sum, axis, index) => vec3.addScaled(sum, axis, metres[index]), [0, 0, 0]);
    return { motion: moving(offset), offset, text: `${metres.map(rounded).join(", ")} m` };
  };
}

/** The angle is the one that the pointer sweeps about the pivot. @type {(pose: Pose, start: Pixel, pivot: Vector, axis: Vector) => Reader} */
function turnReader(pose, start, pivot, axis) {
  const [x, y] = project(pose, pivot, size.value);
  const bearing = (/** @type {Pixel} */ at) => Math.atan2(y - at.y, at.x - x) / DEGREE;
  const sign = vec3.dot(axis, vec3.subtract(pose.eye, pivot)) < 0 ? -1 : 1;
  let swept = 0;
  return (at, snap) => {
    const turned = bearing(at) - bearing(start);
    swept = turned + 360 * Math.round((swept - turned) / 360);
    const degrees = snap(sign * swept);
    return { motion: turning(pivot, axis, degrees * DEGREE), text: `${Number(degrees.toFixed(1))}°` };
  };
}

/** Pulling a handle out by its own length doubles the size. @type {(pose: Pose, start: Pixel, pivot: Vector, axis: Vector | null) => Reader} */
function scaleReader(pose, start, pivot, axis) {
  const [x, y] = project(pose, pivot, size.value);
  const arm = axis ? [start.x - x, start.y - y] : [ARM_PIXELS, -ARM_PIXELS];
  return (at, snap) => {
    const pulled = ((at.x - start.x) * arm[0] + (at.y - start.y) * arm[1]) / (arm[0] ** 2 + arm[1] ** 2);
    const factor = Math.max(1 + snap(pulled), SMALLEST_FACTOR);
    return { motion: scaling(pivot, axis, factor), text: `× ${rounded(factor)}` };
  };
}

/** @type {(down: PointerEvent, handle: string, basis: Basis, read: Reader, step: number) => void} */
function drag(down, handle, basis, read, step) {
  if (down.button !== 0) return;
  const { update, end, cancel } = dragSelection();
  /** @type {typeof dragged.value} */
  let mine = null;
  const release = async () => {
    await end();
    await selection.refresh();
    if (dragged.value === mine) dragged.value = null;
  };
  track(down, {
    click: release,
    end: release,
    cancel: () => (cancel(), release()),
    move(event) {
      const snaps = isSnapping.value !== (event.ctrlKey || event.metaKey);
      const reading = read(inPicture(event), (value) => (snaps ? Math.round(value / step) * step : value));
      if (!reading) return;
      keepMoving();
      update(reading.motion);
      dragged.value = mine = {
        ...basis,
        pivot: vec3.add(basis.pivot, reading.offset ?? [0, 0, 0]),
        text: reading.text,
        handle,
      };
    },
  });
}

export function Gizmo() {
  const [mode, pose, resting] = [tool.value, shown.value?.pose, restingBasis.value];
  if (mode === "box" || !pose || !resting || previewed.value !== null) return null;
  const basis = dragged.value ?? resting;
  const { pivot, axes } = basis;
  const [x, y, depth] = project(pose, pivot, size.value);
  if (depth < pose.near) return null;
  const length = ARM_PIXELS * pixelSize(pose, depth, size.value.height);
  const toEye = vec3.normalize(vec3.subtract(pose.eye, pivot));

  /** @type {(name: string, reader: (start: Pixel) => Reader, shape: unknown) => unknown} */
  const handle = (name, reader, shape) =>
    html`<g
      key=${name}
      class="handle ${name} ${dragged.value?.handle === name ? "held" : ""}"
      onPointerDown=${(/** @type {PointerEvent} */ down) => drag(down, name, basis, reader(inPicture(down)), snapSteps.value[mode])}
      >${shape}</g
    >`;

  /** @type {(axis: Vector, index: number) => unknown} */
  const arm = (axis, index) => {
    const [tipX, tipY] = project(pose, vec3.addScaled(pivot, axis, length), size.value);
    const pixels = Math.hypot(tipX - x, tipY - y);
    if (pixels < SHORTEST_ARM_PIXELS) return null;
    const tip = mode === "move" ? "M-7-6 10 0-7 6z" : "M-5-5h10v10h-10z";
    return handle(
      `arm ${"xyz"[index]}`,
      (start) => (mode === "move" ? moveReader(pose, start, pivot, [axis]) : scaleReader(pose, start, pivot, axis)),
      html`<g transform="translate(${tipX} ${tipY}) rotate(${Math.atan2(tipY - y, tipX - x) / DEGREE})">
        <path class="reach" d="M${12 - pixels} 0H8" /><path class="line" d="M${10 - pixels} 0H0" /><path
          class="tip"
          d=${tip}
        />
      </g>`,
    );
  };

  /** @type {(normal: Vector, index: number) => unknown} */
  const plane = (normal, index) => {
    if (Math.abs(vec3.dot(normal, toEye)) < 0.15) return null;
    const along = [axes[(index + 1) % 3], axes[(index + 2) % 3]];
    const corner = (/** @type {number[]} */ parts) =>
      along.reduce((sum, axis, at) => vec3.addScaled(sum, axis, parts[at] * length), pivot);
    const square = [[0.25, 0.25], [0.5, 0.25], [0.5, 0.5], [0.25, 0.5]].map(corner); // prettier-ignore
    const shape = html`<polygon points=${projectOutline(pose, square, size.value)} />`;
    return handle(`plane ${"xyz"[index]}`, (start) => moveReader(pose, start, pivot, along), shape);
  };

  /** Only the half of a ring that is nearer to the eye shows, unless the ring faces it. @type {(axis: Vector, index: number) => unknown} */
  const ring = (axis, index) => {
    const isFacing = Math.abs(vec3.dot(axis, toEye)) > 0.9;
    const across = isFacing ? axes[(index + 1) % 3] : vec3.normalize(vec3.cross(toEye, axis));
    const rim = circle(pivot, across, vec3.cross(axis, across), length);
    const points = (isFacing ? [...rim, rim[0]] : rim.slice(0, 33))
      .map((point) => project(pose, point, size.value).slice(0, 2))
      .join(" ");
    const shape = html`<polyline class="reach" points=${points} /><polyline class="line" points=${points} />`;
    return handle(`ring ${"xyz"[index]}`, (start) => turnReader(pose, start, pivot, axis), shape);
  };

  const { right, up } = cameraAxes(pose);
  const centre = handle(
    "centre",
    (start) => (mode === "move" ? moveReader(pose, start, pivot, [right, up]) : scaleReader(pose, start, pivot, null)),
    html`<circle cx=${x} cy=${y} r="7" />`,
  );
  return html`<g id="gizmo">
    ${mode === "turn" ? [html`<circle class="globe" cx=${x} cy=${y} r=${ARM_PIXELS} />`, axes.map(ring)] : [mode === "move" && axes.map(plane), axes.map(arm), centre]}
    ${dragged.value && html`<text id="reading" x=${x + 16} y=${y + 28}>${dragged.value.text}</text>`}
  </g>`;
}
