import { vec3 } from "./vector.js";

/**
 * The edges of the convex hull of a few points: the pairs that lie on two of its faces. It tries each triple against
 * each point, so its time grows with the fourth power of their number.
 * @type {(points: Vector[]) => Vector[][]}
 */
export function hullEdges(points) {
  const tolerance = 1e-4 * Math.max(...points.map((point) => vec3.distance(point, points[0])));
  /** The outward normal of the plane through three points, if no point is beyond it. @type {(a: Vector, b: Vector, c: Vector) => Vector[]} */
  const face = (a, b, c) => {
    const normal = vec3.normalize(vec3.cross(vec3.subtract(b, a), vec3.subtract(c, a)));
    const heights = points.map((point) => vec3.dot(vec3.subtract(point, a), normal));
    const [above, below] = [Math.max(...heights) > tolerance, Math.min(...heights) < -tolerance];
    return above === below ? [] : [above ? vec3.negate(normal) : normal];
  };
  const pairs = points.flatMap((a, index) => points.slice(index + 1).map((b) => [a, b]));
  return pairs.filter(([a, b]) => {
    const normals = points.flatMap((c) => face(a, b, c));
    return normals.some((normal) => vec3.dot(normal, normals[0]) < 0.999);
  });
}
