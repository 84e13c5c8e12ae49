// Clips and material variants. Which of them an entity uses is part of the world, and the time is part of the view.

import { computed, effect, signal, untracked } from "@preact/signals";
import { ask, changes, isLive } from "./bridge.js";
import { edit } from "./history.js";
import { keepMoving, time } from "./picture.js";
import { remote } from "./remote.js";

const PAUSE_MS = 100;

export const rigs = remote([changes.rows], () => ask("rigs", {}), [], PAUSE_MS);
export const variants = remote(
  [changes.rows, changes.assets],
  () => ask("variants", {}),
  { names: [], roots: [] },
  PAUSE_MS,
);
const durations = remote([changes.assets], () => ask("durations", {}), {}, PAUSE_MS);

/** When a rig's clip starts, and when it has played once. @type {(rig: Rig) => [number, number]} */
export function spanOf({ animation: { clip = "", start = 0, speed = 1 } }) {
  const duration = clip && Object.hasOwn(durations.value, clip) ? durations.value[clip] : 0;
  return duration && speed ? [start, start + duration / Math.abs(speed)] : [0, 0];
}

/** The time by which every clip has played once. */
export const length = computed(() => rigs.value.reduce((latest, rig) => Math.max(latest, spanOf(rig)[1]), 0));

export const isPlaying = signal(false);

/** @param {number} seconds */
export function seek(seconds) {
  if (!isLive.peek()) return;
  time.value = seconds;
  keepMoving();
}

// The page keeps the clock, so that a pick and the copied flags are of the very moment on screen.
effect(() => {
  if (!isPlaying.value) return;
  const end = length.value;
  if (end === 0) return void untracked(() => queueMicrotask(() => (isPlaying.value = false)));
  let before = performance.now();
  let request = requestAnimationFrame(function tick() {
    const now = performance.now();
    seek(Number(((time.value + (now - before) / 1000) % end).toFixed(4)));
    [before, request] = [now, requestAnimationFrame(tick)];
  });
  return () => cancelAnimationFrame(request);
});

/** @type {(id: string, clip: string) => Promise<unknown>} */
export const setClip = (id, clip) =>
  edit(() => [{ update: { set: { id, animation: { clip } } }, mask: ["animation.clip"] }]).then(rigs.refresh);

/** Gives a variant to every model that has variants. An empty name takes them back to their own materials. @param {string} name */
export const setVariant = (name) =>
  edit(async () =>
    (await ask("variants", {})).roots.map(({ id }) => ({
      update: { set: { id, variant: name || undefined } },
      mask: ["variant"],
    })),
  ).then(variants.refresh);
