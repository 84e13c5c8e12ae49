// Turns the mouse and the keys, over the picture, into camera moves and selections.

import { signal } from "@preact/signals";
import { orbit, pixelSize, project } from "../math/camera.js";
import { vec3 } from "../math/vector.js";
import { pick } from "../state/adding.js";
import { ask } from "../state/bridge.js";
import { look, pose, shown, size } from "../state/picture.js";
import { select } from "../state/selection.js";
import { swing, walk, zoom } from "../state/steering.js";
import { visibleMarkers } from "./markers.js";
import { inPicture, isTyping, track } from "./pointer.js";
import { tool } from "./workspace.js";

const RADIANS_A_PIXEL = 0.005;
const RADIANS_A_SECOND = 1.5;
/** This is the flying speed, in target distances a second. */
const SPEED = 0.7;
/** These go by the keys' places, so that they are the same on every layout. @type {Record<string, Vector>} */
const STEPS = {
  KeyW: [0, 0, 1],
  KeyS: [0, 0, -1],
  KeyA: [-1, 0, 0],
  KeyD: [1, 0, 0],
  KeyE: [0, 1, 0],
  KeyQ: [0, -1, 0],
};
/** @type {Record<string, Vector>} */
const TURNS = { ArrowLeft: [1, 0, 0], ArrowRight: [-1, 0, 0], ArrowUp: [0, 1, 0], ArrowDown: [0, -1, 0] };

/** The corners of the box that is being dragged out. */
export const marquee = signal(/** @type {{min: Pixel, max: Pixel} | null} */ (null));

/** @type {(at: Pixel, event: {shiftKey: boolean, ctrlKey: boolean, metaKey: boolean}) => void} */
function selectAt(at, { shiftKey, ctrlKey, metaKey }) {
  select(
    pick(at).then((hit) => (hit ? [hit.id] : [])),
    shiftKey || ctrlKey || metaKey ? "toggle" : "replace",
  );
}

/** @param {{min: Pixel, max: Pixel}} corners */
async function enclosed({ min, max }) {
  if (!shown.value) return [];
  const { view, pose } = shown.value;
  const marked = visibleMarkers.value.filter(({ position }) => {
    const [x, y] = project(pose, position, size.value);
    return x >= min.x && x <= max.x && y >= min.y && y <= max.y;
  });
  const inView = (/** @type {Pixel} */ { x, y }) =>
    [x, y].map((at) => Math.max(0, Math.round((at * view.width) / size.value.width)));
  return [...marked.map(({ id }) => id), ...(await ask("enclosed", { view, min: inView(min), max: inView(max) }))];
}

/** @param {PointerEvent} down */
export function pressPicture(down) {
  const start = inPicture(down);
  const click = () => down.button === 0 && selectAt(start, down);
  if (down.button === 0 && (down.shiftKey || tool.value === "box"))
    return track(down, {
      click,
      cancel: () => (marquee.value = null),
      move(event) {
        const { x, y } = inPicture(event);
        const corner = (/** @type {typeof Math.min} */ pick) => ({ x: pick(x, start.x), y: pick(y, start.y) });
        marquee.value = { min: corner(Math.min), max: corner(Math.max) };
      },
      end() {
        if (marquee.value) select(enclosed(marquee.value), down.shiftKey ? "add" : "replace");
        marquee.value = null;
      },
    });
  let last = down;
  track(down, {
    click,
    move(event) {
      const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
      last = event;
      const metres = pixelSize(pose.value, pose.value.distance, size.value.height);
      if (down.button === 0) swing(-x * RADIANS_A_PIXEL, -y * RADIANS_A_PIXEL);
      else if (down.button === 1 && !down.shiftKey) look(orbit(pose.value, -x * RADIANS_A_PIXEL, -y * RADIANS_A_PIXEL));
      else walk([-x * metres, y * metres, 0]);
    },
  });
}

/** @param {WheelEvent} event */
export function turnWheel(event) {
  event.preventDefault();
  zoom(event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 0.001 : 0.03));
}

/** @type {Set<string>} */
const held = new Set();
let [isHurried, isStepping] = [false, false];

/** @param {KeyboardEvent} event */
export function steerByKey(event) {
  const { code, key } = event;
  isHurried = event.shiftKey;
  if (event.type === "keyup") return void held.delete(code);
  if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
    return;
  const isOnPicture = event.target === document.body || event.target instanceof HTMLCanvasElement;
  if (code in STEPS || (isOnPicture && code in TURNS)) held.add(code);
  if (isOnPicture && key === "Enter") selectAt({ x: size.value.width / 2, y: size.value.height / 2 }, event);
  if (!isStepping) step(performance.now());
}

export const releaseKeys = () => held.clear();

/** @param {number} before */
function step(before) {
  isStepping = held.size > 0;
  if (!isStepping) return;
  requestAnimationFrame(() => {
    const now = performance.now();
    const seconds = Math.min((now - before) / 1000, 0.1) * (isHurried ? 3 : 1);
    /** @type {(table: Record<string, Vector>, amount: number) => Vector} */
    const sum = (table, amount) =>
      [...held].reduce((sum, code) => vec3.addScaled(sum, table[code] ?? [0, 0, 0], amount), [0, 0, 0]);
    const [yaw, pitch] = sum(TURNS, seconds * RADIANS_A_SECOND);
    swing(yaw, pitch);
    walk(sum(STEPS, seconds * SPEED * pose.value.distance));
    step(now);
  });
}
