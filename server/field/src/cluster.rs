//! Vertex clustering (after Rossignac and Borrel, 1993), the one simplification whose error has a hard bound: no
//! point of the surface moves farther than the radius, thin parts become lines and points instead of vanishing, and
//! a closed surface keeps its winding numbers.

use foldhash::HashMap;
use glam::{I64Vec3, Vec3};

use crate::layout::{CellBox, floor_to_cell};

/// Returns, for each vertex, one within `radius` that stands for it. Vertices early in `order` are the likeliest to
/// stay, and those that it leaves out always do. The time is linear in the length of `order`.
pub(crate) fn representatives(positions: &[Vec3], order: &[u32], radius: f32) -> Vec<u32> {
    const NONE: u32 = u32::MAX;
    let mut chosen: Vec<u32> = (0..positions.len() as u32).collect();
    // The vertices kept in each bucket form a linked list.
    let mut first_in_bucket = HashMap::<I64Vec3, u32>::default();
    let mut next_in_bucket = vec![NONE; positions.len()];
    for &vertex in order {
        let position = positions[vertex as usize];
        let in_buckets = position.as_dvec3() / (2.0 * f64::from(radius));
        let min = floor_to_cell(in_buckets - 0.5);
        let linked = |&kept: &u32| Some(next_in_bucket[kept as usize]).filter(|&next| next != NONE);
        let near = CellBox { min, end: min + 2 }
            .iter()
            .flat_map(|bucket| std::iter::successors(first_in_bucket.get(&bucket).copied(), linked))
            .find(|&kept| positions[kept as usize].distance_squared(position) <= radius * radius);
        match near {
            Some(kept) => chosen[vertex as usize] = kept,
            None => {
                let previous = first_in_bucket.insert(floor_to_cell(in_buckets), vertex);
                next_in_bucket[vertex as usize] = previous.unwrap_or(NONE);
            }
        }
    }
    chosen
}

/// Drops the triangles that add nothing: repeats, and lines and points that lie on something else that is kept.
/// With `keep_winding`, repeats that change a winding number stay.
pub(crate) fn without_repeats(triangles: impl Iterator<Item = [u32; 3]>, keep_winding: bool) -> Vec<[u32; 3]> {
    let (mut faces, mut lines, mut points) = (Vec::new(), Vec::new(), Vec::new());
    for corners @ [a, b, c] in triangles {
        let mut sorted = corners;
        sorted.sort_unstable();
        match sorted {
            [low, _, high] if low == high => points.push(low),
            [low, middle, high] if middle == low || middle == high => lines.push([low, high]),
            _ => faces.push((sorted, if (a < b) ^ (b < c) ^ (c < a) { -1 } else { 1 })),
        }
    }
    faces.sort_unstable();
    let mut kept = Vec::new();
    for repeats in faces.chunk_by(|a, b| a.0 == b.0) {
        let [a, b, c] = repeats[0].0;
        match repeats.iter().map(|face| face.1).sum::<i32>() {
            _ if !keep_winding => kept.push([a, b, c]),
            0 => kept.extend([[a, b, c], [a, c, b]]),
            net => {
                kept.extend(std::iter::repeat_n(if net > 0 { [a, b, c] } else { [a, c, b] }, net.unsigned_abs() as _))
            }
        }
    }
    let edges = kept.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).map(|[a, b]| [a.min(b), a.max(b)]);
    kept.extend(uncovered(lines, edges).map(|[a, b]| [a, b, b]));
    kept.extend(uncovered(points, kept.iter().flatten().copied()).map(|a| [a; 3]));
    kept
}

/// The distinct `items` that are not among `covered`, in order.
fn uncovered<T: Ord>(mut items: Vec<T>, covered: impl Iterator<Item = T>) -> std::vec::IntoIter<T> {
    items.sort_unstable();
    items.dedup();
    let mut is_covered = vec![false; items.len()];
    for found in covered.filter_map(|item| items.binary_search(&item).ok()) {
        is_covered[found] = true;
    }
    let mut is_covered = is_covered.into_iter();
    items.retain(|_| is_covered.next() == Some(false));
    items.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_vertex_moves_past_the_radius_and_no_two_kept_ones_are_within_it() {
        let mut random = fastrand::Rng::with_seed(2);
        let positions: Vec<_> = (0..2000).map(|_| Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5).collect();
        let chosen = representatives(&positions, &Vec::from_iter(0..2000), 0.1);
        let kept: Vec<_> = (0..2000).filter(|&i| chosen[i] == i as u32).collect();
        for (vertex, &stand_in) in chosen.iter().enumerate() {
            assert!(positions[vertex].distance(positions[stand_in as usize]) <= 0.1);
        }
        for (i, &a) in kept.iter().enumerate() {
            assert!(kept[..i].iter().all(|&b| positions[a].distance(positions[b]) > 0.1));
        }
    }

    #[test]
    fn collapsed_parts_stay_unless_something_covers_them() {
        let triangles = [[0, 1, 2], [1, 2, 0], [1, 0, 0], [2, 3, 3], [3, 2, 2], [3, 3, 3], [4, 4, 4]];
        assert_eq!(without_repeats(triangles.into_iter(), false), [[0, 1, 2], [2, 3, 3], [4, 4, 4]]);
    }

    #[test]
    fn a_solid_keeps_the_net_orientation_of_repeated_faces() {
        let triangles = [[1, 2, 0], [2, 1, 0], [5, 4, 3], [3, 5, 4], [7, 8, 6]];
        let expected = [[0, 1, 2], [0, 2, 1], [3, 5, 4], [3, 5, 4], [6, 7, 8]];
        assert_eq!(without_repeats(triangles.into_iter(), true), expected);
    }
}
