// Where the camera may go, and how it gets to things.

import { signal } from "@preact/signals";
import { aimAt, axes, frame, lookingAt, move, orbit, target, turn } from "../math/camera.js";
import { inWorld, ownAxes } from "../math/transform.js";
import { DEGREE, cornersOf, fromPoint, sphereAround, vec3 } from "../math/vector.js";
import { ask, hello } from "./bridge.js";
import { complain } from "./notices.js";
import { look, pose, raycast, size } from "./picture.js";
import { boxOfOrigins, captureSelection } from "./selection.js";
import { summary } from "./world.js";

/** From this many of the world's radii away, it still fills a tenth of the picture's height. */
const FARTHEST_RADII = 16;

/** Whether a drag turns the camera on the spot, and not about its target. */
export const isFlying = signal(false);

/** @param {Hello} hello */
export const startingPose = ({ start }) => lookingAt(start.eye, start.target, start.fov_y, start.near);

export const goHome = () => hello.value && look(startingPose(hello.value));

/** @type {(yaw: number, pitch: number) => void} */
export const swing = (yaw, pitch) => look((isFlying.value ? turn : orbit)(pose.value, yaw, pitch));

/** Steps right, up and forward, in metres. @param {Vector} step */
export const walk = (step) => goIfNear(move(pose.value, step));

/** Refuses a move that goes further beyond the limit, from where the world would be a speck. @param {Pose} next */
function goIfNear(next) {
  const bounds = summary.value?.world.bounds;
  if (!bounds) return look(next);
  const { centre, radius } = sphereAround([fromPoint(bounds.min), fromPoint(bounds.max)]);
  const limit = Math.max(FARTHEST_RADII * radius, vec3.distance(pose.value.eye, centre));
  if (vec3.distance(next.eye, centre) <= limit) look(next);
}

/** The line of sight that was last probed for a surface, and how near to the target the camera may come along it. */
let probe = { line: "", nearest: 0 };

/** Goes in for a negative amount. While orbiting, it stops in front of the first surface. @param {number} amount */
export function zoom(amount) {
  const from = pose.value;
  if (isFlying.value) return walk([0, 0, -amount * from.distance]);
  const line = lineOfSight(from);
  if (amount < 0 && line !== probe.line) void probeAhead(from, line).catch(complain);
  const nearest = Math.min(Math.max(from.near * 4, line === probe.line ? probe.nearest : 0), from.distance);
  goIfNear(aimAt(from, target(from), Math.max(from.distance * Math.exp(amount), nearest)));
}

/** @param {Pose} at */
const lineOfSight = (at) => [...target(at), at.yaw, at.pitch].map((value) => value.toFixed(5)).join();

/** @type {(from: Pose, line: string) => Promise<void>} */
async function probeAhead(from, line) {
  const mine = (probe = { line, nearest: 0 });
  const [hit] = await raycast([[from.eye, axes(from).forward]]);
  if (!hit) return;
  mine.nearest = Math.min(from.distance - hit.distance + from.near * 4, from.distance);
  const now = pose.value;
  if (lineOfSight(now) === line && now.distance < mine.nearest) look(aimAt(now, target(now), mine.nearest));
}

/** @param {Description} camera */
export function lookThrough(camera) {
  const { translation } = inWorld(camera);
  const ahead = vec3.addScaled(translation, ownAxes(camera)[2], -pose.value.distance);
  look(lookingAt(translation, ahead, camera.entity.camera?.fovY ?? 60 * DEGREE, pose.value.near));
}

/** Moves the camera to where the selection is in sight. */
export async function focus() {
  const entities = await captureSelection()();
  if (entities.length === 0) return;
  const ids = entities.map(({ entity }) => entity.id);
  const box = (await ask("extent", { ids })) ?? boxOfOrigins(entities);
  look(await clearestPose(frame(pose.value, box, size.value.width / size.value.height), box, new Set(ids)));
}

/**
 * Tries 125 poses around a box with five rays each, and takes the one that best trades a clear view against turning away
 * from `ideal` and coming nearer.
 * @type {(ideal: Pose, box: Box, ids: Set<string>) => Promise<Pose>}
 */
async function clearestPose(ideal, box, ids) {
  const { centre } = sphereAround(box);
  const corners = cornersOf(box);
  const samples = [centre, ...[0, 3, 5, 6].map((index) => vec3.midpoint(centre, corners[index]))];
  const yaws = [0, 45, -45, 90, -90, 135, -135, 180].map((degrees) => ideal.yaw + degrees * DEGREE);
  const directions = [
    ideal,
    ...[-15, -50, 25].flatMap((up) => yaws.map((yaw) => ({ ...ideal, yaw, pitch: up * DEGREE }))),
  ];
  const poses = directions.flatMap((turned) =>
    [1, 0.75, 0.5, 0.3, 0.15].map((part) => aimAt(turned, centre, ideal.distance * part)),
  );
  const rays = poses.flatMap(({ eye }) => samples.map((sample) => [eye, vec3.subtract(sample, eye)]));
  const hits = await raycast(rays);
  const struck = await ask("entities", { ids: [...new Set(hits.flatMap((hit) => (hit ? [hit.id] : [])))] });
  const own = new Set(
    struck.filter(({ ancestors }) => ancestors.some((id) => ids.has(id))).map(({ entity }) => entity.id),
  );
  const isBlocked = hits.map(
    (hit, index) => hit && !ids.has(hit.id) && !own.has(hit.id) && hit.distance < 0.999 * vec3.length(rays[index][1]),
  );
  const [x, y, z] = vec3.subtract(box[1], box[0]);
  const faces = vec3.normalize([y * z, x * z, x * y]);
  const costs = poses.map((candidate, index) => {
    const blocked = isBlocked.slice(index * samples.length, (index + 1) * samples.length).filter(Boolean).length;
    const turned = vec3.angle(axes(candidate).forward, axes(ideal).forward) || 0;
    // Something flat, such as a picture, is not in sight from its edge.
    const breadth = vec3.dot(faces, axes(candidate).forward.map(Math.abs));
    return 2 * blocked + 8 * Math.max(0.55 - breadth, 0) + 0.5 * turned + 4 * (1 - candidate.distance / ideal.distance);
  });
  return poses[costs.indexOf(Math.min(...costs))];
}
