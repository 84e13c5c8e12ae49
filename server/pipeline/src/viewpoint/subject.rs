//! Tells what a world is of from its backdrop: the sky, and ground that goes on and on.

use glam::Vec3;
use oriel_geometry::Shell;
use oriel_scene::Aabb;

use crate::extraction::Part;
use crate::raycast::Target;

/// A sheet or a sky that is this many times as large as all that is smaller is a backdrop.
const BACKDROP: f32 = 3.0;
/// A lit shell must be this many times as large to be a backdrop, since it may be a room with something in it.
const SURROUNDINGS: f32 = 12.0;

/// Each part with the box that it fills as it is posed.
pub(super) fn parts(target: &Target) -> impl Iterator<Item = (&Part, Aabb)> {
    let world_from_local = target.world_from_mesh.as_affine3a();
    let boxed = target.model.levels[0].iter();
    boxed
        .map(move |part| (part, part.shape.geometry.bounds.transformed(&world_from_local)))
        .filter(|(_, bounds)| !bounds.is_empty())
}

/// The box around all but the backdrop.
pub(super) fn bounds(targets: &[Target]) -> Aabb {
    let mut parts: Vec<_> = targets.iter().flat_map(parts).collect();
    parts.sort_by(|a, b| b.1.size().total_cmp(&a.1.size()));
    // The box around each part and all that are smaller.
    let mut from: Vec<Aabb> = parts.iter().map(|(_, bounds)| *bounds).collect();
    for index in (1..from.len()).rev() {
        from[index - 1] = from[index - 1].union(&from[index]);
    }
    // A backdrop may be of several like parts, so it ends with the last that dwarfs the rest.
    let mut subject = from.first().copied().unwrap_or(Aabb::new(Vec3::NEG_ONE, Vec3::ONE));
    for ((part, bounds), rest) in parts.iter().zip(from.iter().skip(1)) {
        let least_ratio = if bounds.is_level_sheet() {
            BACKDROP
        } else if !bounds.contains(rest.center()) {
            break;
        } else if part.is_sky() {
            BACKDROP
        } else if part.shape.shell().is_some_and(|shell| shell == Shell::Inward || part.surface.material.double_sided) {
            SURROUNDINGS
        } else {
            break;
        };
        if bounds.size() > least_ratio * rest.size() {
            subject = *rest;
        }
    }
    subject
}

/// The subject with all the places that its parts go to. `motions` has the box of each at rest, and that of its way.
pub(super) fn in_motion(subject: Aabb, motions: &[[Aabb; 2]]) -> Aabb {
    // A sky that turns is still the backdrop.
    let parts = motions.iter().filter(|[at_rest, _]| at_rest.size() <= BACKDROP * subject.size());
    parts.fold(subject, |all, [_, way]| all.union(way))
}
