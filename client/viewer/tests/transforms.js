// The page's geometry against closed forms, under parents that turn, scale and mirror. It needs no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { hullEdges } from "../page/math/hull.js";
import {
  fromEuler,
  fromMessage,
  inParent,
  inWorld,
  moving,
  scaling,
  toEuler,
  toMessage,
  turning,
  worldFromLocal,
} from "../page/math/transform.js";
import { cornersOf, mat4, quat, vec3 } from "../page/math/vector.js";

let seed = 1;
const random = (size = 1) => ((seed = (seed * 48271) % 0x7fffffff) / 0x3fffffff - 1) * size;
const vector = (size) => [random(size), random(size), random(size)];
const assertNear = (a, b) =>
  assert.ok(
    a.every((value, index) => Math.abs(value - b[index]) < 1e-4),
    `${a} is not ${b}`,
  );

function randomEntity() {
  const size = 1.5 + random();
  const turned = mat4.multiply(mat4.translation(vector(9)), mat4.fromQuat(fromEuler(vector(180))));
  const transform = toMessage({ translation: vector(9), rotation: fromEuler(vector(180)), scale: vector(3) });
  return {
    entity: { transform },
    world_from_parent: mat4.scale(
      turned,
      vector().map((sign) => Math.sign(sign) * size),
    ),
  };
}

/** Rodrigues' formula. */
const turned = (arm, axis, angle) =>
  [
    [arm, Math.cos(angle)],
    [vec3.cross(axis, arm), Math.sin(angle)],
    [axis, vec3.dot(axis, arm) * (1 - Math.cos(angle))],
  ].reduce((sum, [part, weight]) => vec3.addScaled(sum, part, weight), [0, 0, 0]);

test("a handle does to every point of an entity what it does in the world", () => {
  for (let round = 0; round < 200; round++) {
    const [before, point, pivot, axis, amount] = [
      randomEntity(),
      vector(),
      vector(5),
      vec3.normalize(vector()),
      random(3),
    ];
    const arm = vec3.subtract(vec3.transformMat4(point, worldFromLocal(before)), pivot);
    for (const [motion, wanted] of [
      [moving(axis), vec3.add(arm, axis)],
      [turning(pivot, axis, amount), turned(arm, axis, amount)],
      [scaling(pivot, null, amount), vec3.scale(arm, amount)],
    ]) {
      const after = { ...before, entity: { transform: { ...before.entity.transform, ...toMessage(motion(before)) } } };
      assertNear(vec3.transformMat4(point, worldFromLocal(after)), vec3.add(pivot, wanted));
    }
    assertNear(
      Object.values(inParent(inWorld(before), before.world_from_parent)).flat(),
      Object.values(fromMessage(before.entity.transform)).flat(),
    );
  }
});

test("angles come back as the same rotation, also straight up and down", () => {
  for (let round = 0; round < 200; round++) {
    const [x, y, z] = vector(180);
    const rotation = fromEuler([[x, 90, -90][round % 3], y, z]);
    assertNear([Math.abs(quat.dot(fromEuler(toEuler(rotation)), rotation))], [1]);
  }
  assertNear(toEuler(fromEuler([20, 170, -100])), [20, 170, -100]);
});

test("a box has twelve edges, whatever is inside it", () => {
  assert.equal(hullEdges([...cornersOf([[0, 0, 0], [1, 2, 3]]), [0.5, 0.4, 1]]).length, 12); // prettier-ignore
});
