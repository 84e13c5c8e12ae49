// Icons in the picture for lamps, cameras and occluders, which draw nothing that could be clicked.

import { computed } from "@preact/signals";
import { project } from "../math/camera.js";
import { inWorld } from "../math/transform.js";
import { vec3 } from "../math/vector.js";
import { ask, changes } from "../state/bridge.js";
import { isMoving, raycast, shown, size } from "../state/picture.js";
import { remote } from "../state/remote.js";
import { select, selection } from "../state/selection.js";
import { html } from "./html.js";

const MOST_SHOWN = 64;
const PAUSE_MS = 300;

const all = remote([changes.world], () => ask("markers", {}), [], PAUSE_MS);
const restingPose = computed(() => (isMoving.value ? null : shown.value?.pose));

/** The nearest markers in the picture that no surface hides. They are chosen again whenever the view comes to rest. */
export const visibleMarkers = remote(
  [all, restingPose],
  /** @returns {Promise<Marker[]>} */
  async () => {
    const pose = restingPose.value;
    if (!pose) return visibleMarkers.value;
    const { width, height } = size.value;
    const inPicture = all.value
      .map((marker) => ({ marker, at: project(pose, marker.position, size.value) }))
      .filter(({ at: [x, y, depth] }) => depth > pose.near && x > 0 && x < width && y > 0 && y < height);
    const nearest = inPicture
      .sort((a, b) => a.at[2] - b.at[2])
      .slice(0, MOST_SHOWN)
      .map(({ marker }) => marker);
    const rays = nearest.map(({ position }) => [pose.eye, vec3.subtract(position, pose.eye)]);
    const hits = rays.length > 0 ? await raycast(rays) : [];
    return nearest.filter((_, index) => (hits[index]?.distance ?? Infinity) > 0.97 * vec3.length(rays[index][1]));
  },
  [],
  PAUSE_MS,
);

export function Markers() {
  const pose = shown.value?.pose;
  const selected = new Map(selection.value?.entities.map((description) => [description.entity.id, description]));
  return visibleMarkers.value.map(({ id, label, kind, position }) => {
    const description = selected.get(id);
    const [x, y, depth] = pose
      ? project(pose, description ? inWorld(description).translation : position, size.value)
      : [];
    if (!pose || depth < pose.near) return null;
    /** @param {PointerEvent} event */
    const onPointerDown = ({ shiftKey, ctrlKey }) => select([id], shiftKey || ctrlKey ? "toggle" : "replace");
    return html`<g
      key=${id}
      class="marker ${kind} ${description ? "selected" : ""}"
      transform="translate(${x} ${y})"
      onPointerDown=${onPointerDown}
    >
      <title>${label}</title><circle r="12" /><use href="icons.svg#${kind}" x="-8" y="-8" />
    </g>`;
  });
}
