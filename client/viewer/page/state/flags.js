// A view as the flags with which `oriel render` draws the same picture.

import { hexByte, toHex } from "../math/color.js";
import { joinOffset } from "../math/vector.js";
import { hello } from "./bridge.js";
import { rigs, variants } from "./playback.js";
import { isFile } from "./saving.js";

/** The fewest digits that the server's 32-bit floats cannot tell from the value. @param {number} value */
function number(value) {
  const candidates = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return String(candidates.find((short) => Math.fround(short) === Math.fround(value)));
}

/** @type {(point: Point, offset?: Point) => string} */
const triple = (point, offset) =>
  joinOffset(point, offset)
    .map((part) => (offset ? String(part) : number(part)))
    .join(",");

/** As a POSIX shell reads it. @param {string} word */
const quote = (word) => (/^[\w.,/=+:@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** "CULLING_FRUSTUM_ONLY" is "frustum-only". @type {(name: string | undefined, prefix: string) => string | undefined} */
const choice = (name, prefix) => name?.replace(prefix, "").toLowerCase().replaceAll("_", "-");

/** @param {Color} color */
const hex = (color) => toHex(color).slice(1) + hexByte(color.a ?? 1);

/** The flags that a file was imported and lit with, and the clip and the variant that it has now. */
function modelFlags() {
  const opened = (hello.value?.model_flags ?? []).filter((flag) => !/^--(animation|variant)=/.test(flag));
  if (!isFile.value) return opened;
  const clip = rigs.value.find(({ animation }) => animation.clip)?.animation.clip;
  const variant = variants.value.roots.find(({ variant }) => variant)?.variant;
  return [...opened, ...(clip ? [`--animation=${clip}`] : []), ...(variant ? [`--variant=${variant}`] : [])];
}

/** @type {(view: View) => string} */
export function toFlags({ camera: { lookAt, projection }, width, height, time, options }) {
  const unless = (/** @type {string | undefined} */ value, /** @type {string} */ usual) => value !== usual && value;
  const frozen = options.cullingCamera?.lookAt;
  /** @type {[string, string | number | boolean | undefined][]} A switch has true for its value. */
  const flags = [
    ["eye", triple(lookAt.eye, lookAt.eyeOffset)],
    ["target", triple(lookAt.target, lookAt.targetOffset)],
    ["fov", Number(((projection.fovY * 180) / Math.PI).toFixed(4))],
    ["near", projection.zNear],
    ["size", `${width}x${height}`],
    ["no-ambient-occlusion", !options.ambientOcclusion],
    ["ambient-occlusion-radius", options.ambientOcclusion && options.ambientOcclusionRadius],
    ["shadows", options.shadows === "SHADOWS_SHARP"],
    ["soft-shadows", options.shadows === "SHADOWS_DISTANCE_FIELD"],
    ["sun", options.sun && triple(options.sun)],
    ["ground", options.ground],
    ["time", time !== 0 && rigs.value.some(({ animation }) => animation.clip) && String(time)],
    [options.antialias ? "antialias" : "no-antialias", true],
    ["exposure", options.exposure ?? 1],
    ["tone-mapping", unless(choice(options.toneMapping, "TONE_MAPPING_"), "pbr-neutral")],
    ["background", !options.showEnvironment && options.background && hex(options.background)],
    ["show-environment", options.showEnvironment],
    ["pixel-error", options.pixelError],
    ["culling", unless(choice(options.culling, "CULLING_"), "full")],
    ["cull-eye", frozen && triple(frozen.eye)],
    ["cull-target", frozen && triple(frozen.target)],
    ["field-center", options.fieldCenter && triple(options.fieldCenter)],
    ["debug-view", unless(choice(options.debugView, "DEBUG_VIEW_"), "unspecified")],
  ];
  const words = flags.flatMap(([name, value]) => {
    if (value === undefined || value === false) return [];
    return value === true ? [`--${name}`] : [`--${name}`, typeof value === "number" ? number(value) : value];
  });
  const selected = (options.selection ?? []).map((id) => `--select=${id}`);
  return [...words, ...selected, ...modelFlags()].map(quote).join(" ");
}
