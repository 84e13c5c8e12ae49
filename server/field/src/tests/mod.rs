//! Tests of whole clipmaps.

mod accuracy;
mod incremental;

use glam::{Affine3A, Vec3};

use crate::{FieldJob, Grid, Layout, Shape, Source, SourceSnapshot};

const DEFAULT_GRID: Grid = Grid { levels: 4, resolution: 64, cell_size: 0.25 };
const SMALL_GRID: Grid = Grid { levels: 3, resolution: 22, cell_size: 0.3 };

fn job(grid: Grid, center: Vec3, meshes: &[(Vec<[Vec3; 3]>, Affine3A)]) -> FieldJob {
    let mut sources = SourceSnapshot::default();
    for (slot, (triangles, transform)) in meshes.iter().enumerate() {
        sources.set(slot, Some(Source::new(Shape::from_triangles(triangles.clone()), *transform)));
    }
    FieldJob { sources, layout: Layout { grid, center, anchor: glam::DVec3::ZERO }, demand: None }
}

fn random_vector(random: &mut fastrand::Rng, half_size: f32) -> Vec3 {
    (Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0) * half_size
}

/// Turned, stretched, sheared and, half of the time, mirrored.
fn random_transform(random: &mut fastrand::Rng, translation: Vec3) -> Affine3A {
    let [first, second] =
        [(); 2].map(|()| Affine3A::from_quat(glam::Quat::from_scaled_axis(random_vector(random, 2.0))));
    let scale = random_vector(random, 1.0).map(|x| x * 1.5 + 0.3f32.copysign(x));
    Affine3A::from_translation(translation) * first * Affine3A::from_scale(scale) * second
}
