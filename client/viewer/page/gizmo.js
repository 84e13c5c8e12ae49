/** @import { Editor } from "./editor.js" */
/** @import { Picture } from "./picture.js" */
/** @import { Selection } from "./selection.js" */
import { pixelSize, project, ray } from "./camera.js";
import { find, shape } from "./dom.js";
import { add, dot, middle, subtract } from "./vector.js";

const ARM_PIXELS = 84;
/** An arm that points almost at the camera cannot be dragged with any precision. */
const SHORTEST_ARM_PIXELS = 18;
const SNAP_METRES = 0.25;
/** @type {[string, Vector][]} */
const AXES = [
  ["x", [1, 0, 0]],
  ["y", [0, 1, 0]],
  ["z", [0, 0, 1]],
];

/** Shows three handles on the selection, which drag it along the world's axes. */
export function addGizmo(
  /** @type {Picture} */ picture,
  /** @type {Selection} */ selection,
  /** @type {Editor} */ editor,
) {
  const overlay = find("gizmo", SVGSVGElement);
  const arms = AXES.map(([name, axis], index) => {
    const [line, grip] = [shape("line", {}), shape("circle", { r: 9 })];
    const letter = shape("text", {}, new Text(name.toUpperCase()));
    const group = shape("g", { class: `arm ${name}`, display: "none" }, line, grip, letter);
    group.addEventListener("pointerdown", (event) => drag(event, group, index));
    overlay.append(group);
    return { axis, group, line, grip, letter };
  });

  function draw() {
    const [pose, size] = [picture.shown?.pose, overlay.getBoundingClientRect()];
    const pivot = selection.current && middle(selection.current.box);
    for (const { axis, group, line, grip, letter } of arms) {
      group.setAttribute("display", "none");
      if (!pose || !pivot) continue;
      const [x1, y1, depth] = project(pose, pivot, size);
      const [x2, y2] = project(pose, add(pivot, axis, ARM_PIXELS * pixelSize(pose, depth, size.height)), size);
      if (depth < pose.near || Math.hypot(x2 - x1, y2 - y1) < SHORTEST_ARM_PIXELS) continue;
      for (const [name, value] of Object.entries({ x1, y1, x2, y2 })) line.setAttribute(name, String(value));
      for (const tip of [grip, letter]) tip.setAttribute("transform", `translate(${x2} ${y2})`);
      group.removeAttribute("display");
    }
  }

  /** @type {(down: PointerEvent, handle: SVGElement, index: number) => void} */
  function drag(down, handle, index) {
    if (!selection.current || !picture.shown) return;
    const { entity, box, parent_from_world } = selection.current;
    const [pose, size] = [picture.shown.pose, overlay.getBoundingClientRect()];
    const along = (/** @type {PointerEvent} */ { clientX, clientY }) =>
      nearestAlong(middle(box), AXES[index][1], pose.eye, ray(pose, clientX - size.left, clientY - size.top, size));
    const { moveBy, end } = editor.drag(entity.id);
    handle.setPointerCapture(down.pointerId);
    handle.onpointermove = (event) => {
      let metres = along(event) - along(down);
      if (event.ctrlKey || event.metaKey) metres = Math.round(metres / SNAP_METRES) * SNAP_METRES;
      if (!Number.isFinite(metres)) return;
      picture.keepMoving();
      moveBy(add([0, 0, 0], parent_from_world[index], metres));
    };
    // The handle can vanish in mid-drag, so the end is heard from the window. Later edits wait for it.
    const listening = new AbortController();
    const release = () => {
      listening.abort();
      handle.onpointermove = null;
      end();
    };
    for (const type of ["pointerup", "pointercancel", "blur"])
      addEventListener(type, release, { signal: listening.signal });
  }

  picture.painted.listen(draw);
  selection.changed.listen(draw);
}

/**
 * How far from `origin` a unit axis comes nearest to a ray. Not a number if that is behind the eye.
 * @type {(origin: Vector, axis: Vector, eye: Vector, direction: Vector) => number}
 */
function nearestAlong(origin, axis, eye, direction) {
  const offset = subtract(eye, origin);
  const slant = dot(axis, direction);
  const reach = (slant * dot(offset, axis) - dot(offset, direction)) / (dot(direction, direction) - slant * slant);
  return reach > 0 ? dot(offset, axis) + reach * slant : NaN;
}
