// Asks for the view that the camera and the options make, and paints its frames.

import { batch, computed, effect, signal } from "@preact/signals";
import { toMessage } from "../math/camera.js";
import { ask, frame, hello, isLive, send } from "./bridge.js";
import { complain } from "./notices.js";
import { selectedIds } from "./selection.js";

/** While things move, the picture shrinks by one of these until a frame takes about MOVING_MS. */
const SCALES = [1, 0.75, 0.5, 0.35];
const MOVING_MS = 32;
/** This is the pause before a sharp frame, for each scale. The longer that frame takes, the more an early start hurts. */
const SETTLE_MS = [200, 250, 400, 600];
const LONGEST_SIDE = 3840;
const OUTPUTS = [{ kind: "OUTPUT_KIND_COLOR", encoding: "ENCODING_JPEG", quality: 85, restEncoding: "ENCODING_PNG" }];

/** @typedef {{stamp: number, pose: Pose, scale: number, view: View}} ViewRequest */

export const pose = signal(/** @type {Pose} */ ({ eye: [0, 0, 1], yaw: 0, pitch: 0, distance: 1, fovY: 1, near: 0.1 }));
export const options = signal(/** @type {RenderOptions} */ ({}));
/** The moment that the view shows, in seconds. */
export const time = signal(0);
/** The picture's size on the page, in CSS pixels. */
export const size = signal({ width: 1, height: 1 });
/** A sun or a ground brings sharp shadows with it, as it does for `oriel render`. */
export const shadows = computed(() => {
  const { shadows = "SHADOWS_NONE", sun, ground } = options.value;
  return shadows === "SHADOWS_NONE" && (sun || ground) ? "SHADOWS_SHARP" : shadows;
});
export const isMoving = signal(false);
/** What the canvas shows, which is a little behind the camera. */
export const shown = signal(/** @type {ViewRequest | null} */ (null));
/** The frame on the canvas, with the time since its view was asked for if it is that view's first. */
export const painted = signal(/** @type {{header: FrameHeader, latency: number | null} | null} */ (null));

const movingScale = signal(0);
/** Each step of a drag or a clip changes the distance field. Where following it is slow, they are drawn without. */
const skipsField = signal(false);
/** @type {ViewRequest[]} */
const unanswered = [];
let settleTimer = 0;

/** Trades sharpness for speed until nothing has called this for a moment. */
export function keepMoving() {
  isMoving.value = true;
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => (isMoving.value = skipsField.value = false), SETTLE_MS[movingScale.peek()]);
}

/** @param {Pose} next */
export function look(next) {
  // Nobody can see where the camera goes during an outage, so it waits where it was.
  if (!isLive.peek()) return;
  batch(() => {
    pose.value = next;
    keepMoving();
  });
}

/** @param {RenderOptions} change */
export const setOptions = (change) => (options.value = { ...options.value, ...change });

/** Keeps a canvas showing the view, from now on. @param {HTMLCanvasElement} canvas */
export function paintOn(canvas) {
  const measure = () => (size.value = { width: canvas.clientWidth || 1, height: canvas.clientHeight || 1 });
  measure();
  new ResizeObserver(measure).observe(canvas);

  let isScheduled = false;
  effect(() => {
    void [
      hello.value,
      pose.value,
      options.value,
      time.value,
      size.value,
      selectedIds.value,
      skipsField.value,
      isMoving.value && movingScale.value,
    ];
    if (isScheduled) return;
    isScheduled = true;
    queueMicrotask(() => ((isScheduled = false), requestView()));
  });

  let painting = Promise.resolve();
  frame.subscribe((next) => next && (painting = painting.then(() => paint(canvas, next)).catch(complain)));
}

function requestView() {
  const sides = [size.value.width, size.value.height];
  const scale = isMoving.value ? movingScale.value : 0;
  const density = Math.min(devicePixelRatio, LONGEST_SIDE / Math.max(...sides)) * SCALES[scale];
  const [width, height] = sides.map((side) => Math.max(1, Math.round(side * density)));
  const drawn = {
    ...options.value,
    shadows: shadows.value,
    selection: selectedIds.value,
    ...(scale > 0 && { antialias: false }),
  };
  if (skipsField.value) drawn.ambientOcclusion = false;
  if (skipsField.value && drawn.shadows === "SHADOWS_DISTANCE_FIELD") drawn.shadows = "SHADOWS_NONE";
  const view = { camera: toMessage(pose.value), time: time.value, width, height, outputs: OUTPUTS, options: drawn };
  // Some browsers' clocks are coarse, and no two views may share a stamp.
  const stamp = Math.max(performance.now(), (unanswered.at(-1) ?? shown.value ?? { stamp: 0 }).stamp + 0.01);
  if (send({ type: "view", view, stamp })) unanswered.push({ stamp, pose: pose.value, scale, view });
}

/** @type {(canvas: HTMLCanvasElement, frame: {header: FrameHeader, picture: Blob}) => Promise<void>} */
async function paint(canvas, { header, picture }) {
  const bitmap = await createImageBitmap(picture).finally(() => send({ type: "painted" }));
  const { width, height } = bitmap;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(bitmap);
  canvas.dataset.revision = String(header.revision);
  const answered = unanswered
    .splice(0, unanswered.findLastIndex(({ stamp }) => stamp <= header.stamp + 1e-6) + 1)
    .at(-1);
  batch(() => {
    const isChanging = header.revision !== painted.value?.header.revision || header.time !== painted.value.header.time;
    if (answered) shown.value = answered;
    painted.value = { header, latency: answered ? performance.now() - answered.stamp : null };
    const { timings } = header.stats;
    if (isMoving.value && isChanging && (timings?.field_ms ?? 0) > MOVING_MS / 2) skipsField.value = true;
    if (timings?.draw_ms && header.images[0].encoding !== "ENCODING_PNG")
      adapt(shown.value?.scale ?? 0, timings.draw_ms + timings.encode_ms);
  });
}

/** Moves one step at a time, with a gap between the two tests so that the size does not flicker. @type {(scale: number, ms: number) => void} */
function adapt(scale, ms) {
  if (ms > MOVING_MS * 1.5) movingScale.value = Math.max(movingScale.value, Math.min(scale + 1, SCALES.length - 1));
  else if (ms < MOVING_MS / 2) movingScale.value = Math.max(Math.min(movingScale.value, scale - 1), 0);
}

/** Casts rays, each an origin and a direction, through the world as the view poses it. @param {Vector[][]} rays */
export const raycast = (rays) => ask("raycast", { rays, time: time.peek() });
