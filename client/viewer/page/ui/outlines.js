// Lines over the picture: the shapes of selected entities that draw nothing, and the portals on the way to the active one.

import { computed } from "@preact/signals";
import { project, projectOutline } from "../math/camera.js";
import { hullEdges } from "../math/hull.js";
import { inWorld, ownAxes, worldFromLocal } from "../math/transform.js";
import { AXES, circle, cornersOf, fromPoint, vec3 } from "../math/vector.js";
import { explanation } from "../state/explanation.js";
import { shown, size } from "../state/picture.js";
import { selection } from "../state/selection.js";
import { html } from "./html.js";
import { stateOfPortal } from "./verdict.js";

const MOST_OUTLINED = 32;
/** The server's Rooms view shows a hull of more points than this. */
const MOST_HULL_POINTS = 24;

/** A sphere as three circles. @type {(centre: Vector, radius: number) => Vector[][]} */
const globe = (centre, radius) => AXES.map((axis, index) => circle(centre, axis, AXES[(index + 1) % 3], radius));

/** The closed outlines of an entity's shapes, in its own space. @param {Entity} entity */
function localOutlines({ room, portal, occluder, notifier }) {
  const { polygon, sphereRadius } = occluder ?? {};
  const polygons = [portal, polygon?.outline, ...(polygon?.holes ?? [])].filter((shape) => shape?.points);
  return [
    ...polygons.map(({ points }) => points.map(fromPoint)),
    ...(room?.points?.length <= MOST_HULL_POINTS ? hullEdges(room.points.map(fromPoint)) : []),
    ...(notifier ? hullEdges(cornersOf([fromPoint(notifier.min), fromPoint(notifier.max)])) : []),
    ...(sphereRadius ? globe([0, 0, 0], sphereRadius) : []),
  ];
}

/** Where a light shines or a camera looks. An entity's scale has no effect on these. @param {Description} description */
function aimOutlines(description) {
  const { light, camera } = description.entity;
  const [{ translation: origin }, [right, up, back]] = [inWorld(description), ownAxes(description)];
  /** @type {(length: number, angle: number) => Vector[][]} */
  function cone(length, angle) {
    const rim = circle(vec3.addScaled(origin, back, -length * Math.cos(angle)), right, up, length * Math.sin(angle));
    return [rim, ...[0, 16, 32, 48].map((step) => [origin, rim[step]])];
  }
  if (camera) return cone(0.6, (camera.fovY ?? 1) / 2);
  if (light?.kind === "LIGHT_KIND_SPOT")
    return cone(Math.min(light.range ?? 2, 2), light.outerConeAngle ?? Math.PI / 4);
  if (light?.kind === "LIGHT_KIND_DIRECTIONAL") return cone(1.5, 0.02);
  return light?.range ? globe(origin, light.range) : [];
}

const shapes = computed(() =>
  (selection.value?.entities.slice(-MOST_OUTLINED) ?? []).flatMap((description) => {
    const matrix = worldFromLocal(description);
    const placed = localOutlines(description.entity).map((line) =>
      line.map((/** @type {Vector} */ at) => vec3.transformMat4(at, matrix)),
    );
    return [...placed, ...aimOutlines(description)];
  }),
);

export function Outlines() {
  if (!shown.value) return null;
  const { pose } = shown.value;
  /** @type {(portal: Explanation["way"][0], index: number) => unknown} */
  function portal({ outline }, index) {
    const state = stateOfPortal(explanation.value, index);
    const corners = outline.map((point) => project(pose, point, size.value));
    const [x, y] = corners.reduce((best, corner) => (corner[0] + corner[1] < best[0] + best[1] ? corner : best));
    return html`<g class="doorway ${state}">
      <polygon points=${projectOutline(pose, outline, size.value)} />
      ${
        corners.every(([, , depth]) => depth > pose.near) &&
        html`<text x=${x + 2} y=${y - 5}>${state === "stop" ? `${index + 1} stops the view` : index + 1}</text>`
      }
    </g>`;
  }
  return html`${explanation.value?.way.map(portal).reverse()}
  ${shapes.value.map((line) => html`<polygon class="shape" points=${projectOutline(pose, line, size.value)} />`)}`;
}
